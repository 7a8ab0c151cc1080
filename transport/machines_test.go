package transport

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

func join(t *testing.T, r *Roster, key Fingerprint, machine string, terms Terms) {
	t.Helper()
	if err := r.Redeem(key, Hello{Name: machine, Machine: "id", Secret: r.Invite(terms, time.Now())}, time.Now()); err != nil {
		t.Fatal(err)
	}
}

func TestMachinesThatShareAKeyKeepTheirOwnNames(t *testing.T) {
	r := Roster{Routes: []Route{{Name: "first"}, {Name: "second"}}}
	join(t, &r, "home", "node1", Terms{Name: "first", NoPhone: true})
	join(t, &r, "home", "node2", Terms{Name: "second"})
	join(t, &r, "other", "node4", Terms{})
	for _, c := range []struct {
		hello       Hello
		route, want string
	}{
		{Hello{Name: "node1", Machine: "id"}, "", "first true"},
		{Hello{Name: "node2", Machine: "id"}, "", "second true"},
		{Hello{Name: "node2", Machine: "id"}, "first", "second true"},
		{Hello{Name: "node3", Machine: "id"}, "", "node3 false"},
		{Hello{Name: "node3", Machine: "id"}, "second", "second true"},
		{Hello{Name: "node4", Machine: "id"}, "", "node4-2 false"},
		{Hello{Name: "local", Machine: "id"}, "", "local-2 false"},
		{Hello{Name: "node3", Machine: "id"}, "node4", "node3 false"},
		{Hello{Name: "cafe-wifi-17", Machine: "this"}, "", "first true"},
		{Hello{Name: "0123456789ab", Machine: "id"}, "second", "second true"},
	} {
		host, listed, err := r.Identify("home", c.hello, c.route)
		if got := fmt.Sprint(host.Name, " ", listed); got != c.want || err != nil || !host.NoPhone {
			t.Errorf("%+v by %q: got %+v, %v, %v; want %s, with no phone", c.hello, c.route, host, listed, err, c.want)
		}
	}

	join(t, &r, "home", "node2", Terms{Name: "renamed"})
	r.Remove("first")
	if got := fmt.Sprint(len(r.Hosts), r.Named("renamed") != nil, r.Revoked, r.Routes); got != "2 true [] []" {
		t.Errorf("after a renaming and a removal: %s", got)
	}
	r.Remove("renamed")
	if _, _, err := r.Identify("home", Hello{Name: "node3", Machine: "id"}, ""); !errors.Is(err, ErrRevoked) {
		t.Errorf("with its last host gone, the key gets %v", err)
	}
}
