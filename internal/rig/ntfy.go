package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// ntfyPasswordHash is what "ntfy user hash" makes of the rig's password.
const ntfyPasswordHash = "$2a$10$zF1M0uwoqFANDjh10Mbwaey2sTctipuMKk8xD8INEbT8/GJY/1Y1C"

// An Ntfy is a real ntfy server on loopback that refuses everyone but one user, on one topic.
type Ntfy struct {
	URL, Topic            string
	Token, User, Password string

	t testing.TB
}

// A Push is one thing that a subscriber receives. Event is "message" or "message_clear".
type Push struct {
	Event      string `json:"event"`
	SequenceID string `json:"sequence_id"`
	Title      string `json:"title"`
	Message    string `json:"message"`
	Priority   int    `json:"priority"`
}

// StartNtfy starts a server. Each of settings is a line of its server.yml.
func StartNtfy(t testing.TB, settings ...string) *Ntfy {
	t.Helper()
	Need(t, "ntfy")
	dir, address := Dir(t), fmt.Sprintf("127.0.0.1:%d", Port(t))
	n := &Ntfy{
		URL: "http://" + address, Topic: "rig-topic-7f3a", t: t,
		Token: "tk_rigrigrigrigrigrigrigrigrig00", User: "dev", Password: "rig-password",
	}
	file := filepath.Join(dir, "server.yml")
	const burst = "visitor-request-limit-burst"
	if !strings.Contains(strings.Join(settings, "\n"), burst) {
		settings = append(settings, burst+": 100000") // reading counts too
	}
	WriteFile(t, file, strings.Join(append([]string{
		"listen-http: " + address,
		"auth-file: " + filepath.Join(dir, "auth.db"),
		"auth-default-access: deny-all",
		fmt.Sprintf("auth-users: ['%s:%s:user']", n.User, ntfyPasswordHash),
		fmt.Sprintf("auth-access: ['%s:%s:rw']", n.User, n.Topic),
		fmt.Sprintf("auth-tokens: ['%s:%s']", n.User, n.Token),
	}, settings...), "\n")+"\n")
	Start(t, Env(dir), "ntfy", "serve", "-c", file)
	Eventually(t, "ntfy to serve", func() bool {
		response, err := http.Get(n.URL + "/v1/health")
		return err == nil && response.Body.Close() == nil
	})
	return n
}

// Config returns the value of mobile_notify that publishes to this server.
func (n *Ntfy) Config() string {
	return fmt.Sprintf(`{"service": "ntfy", "server": %q, "topic": %q, "token": %q}`, n.URL, n.Topic, n.Token)
}

// Received returns all that a subscriber would have received so far, oldest first.
func (n *Ntfy) Received() []Push {
	n.t.Helper()
	request, err := http.NewRequest(http.MethodGet, n.URL+"/"+n.Topic+"/json?poll=1", nil)
	Check(n.t, err)
	request.Header.Set("Authorization", "Bearer "+n.Token)
	response, err := http.DefaultClient.Do(request)
	Check(n.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		n.t.Fatalf("subscribing to ntfy: %s", response.Status)
	}
	var pushes []Push
	for decoder := json.NewDecoder(response.Body); decoder.More(); {
		var push Push
		Check(n.t, decoder.Decode(&push))
		pushes = append(pushes, push)
	}
	return pushes
}

// Await returns what a subscriber has received, once that is at least count things.
func (n *Ntfy) Await(count int) (pushes []Push) {
	n.t.Helper()
	Eventually(n.t, fmt.Sprintf("%d pushes", count), func() bool {
		pushes = n.Received()
		return len(pushes) >= count
	})
	return pushes
}
