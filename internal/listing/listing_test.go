package listing

import (
	"strings"
	"testing"
	"time"

	"peon/internal/event"
)

func TestWhich(t *testing.T) {
	sessions := []Session{
		{ID: "k/claude/s1", Session: "s1", Number: 1, Project: "api", Host: "devbox", Waits: []Wait{{ID: "w-1"}, {ID: "w-2"}}},
		{ID: "k/claude/s2", Session: "s2", Number: 2, Project: "api", Host: "gpu"},
		{ID: "k/codex@/3", Number: 4, Project: "3", Host: "gpu"},
		{ID: "k/codex/s4", Session: "s4", Number: 3, Project: "Web", Host: "local"},
	}
	for which, want := range map[string]string{
		"w-2": "s1 w-2", "k/claude/s2": "s2", "s2": "s2", "2": "s2", "#3": "s4", "web": "s4", "api@gpu": "s2", "devbox": "s1",
		"api": "fits 2 sessions", "gpu": "fits 2 sessions", "3": "fits 2 sessions", "ap": "no session", "": "no session",
	} {
		match, err := Find(sessions, which)
		got := match.Session.Session
		if match.Wait != nil {
			got += " " + match.Wait.ID
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && got != want {
			t.Errorf("%q: got %q and %v, want %q", which, got, err, want)
		}
	}
}

func TestTheShortLineSaysWhatIsInDoubt(t *testing.T) {
	now := time.Now()
	waiting := func(sure, reachable bool) Session {
		return Session{Project: "#app", Host: "gpu", Waiting: true, Since: now, Reachable: reachable, Waits: []Wait{{Sure: sure}}}
	}
	for want, sessions := range map[string][]Session{
		"":                           nil,
		"1 waiting (＃app@gpu 0s)":    {waiting(true, true)},
		"1 working [stale] · 1 idle": {{State: event.Working}, {State: event.Ready, Reachable: true}},
		"1 waiting (＃app@gpu 0s, may be waiting) · 1 done":            {waiting(false, true), {State: event.Done, Reachable: true}},
		"2 waiting (＃app@gpu 0s; 1 of them may be waiting) [1 stale]": {waiting(true, true), waiting(false, false)},
	} {
		if got := Short(sessions, now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNumbersWrapAroundThoseInUse(t *testing.T) {
	if got := NextNumber(maxNumber, map[int]bool{1: true, 2: true}); got != 3 {
		t.Error(got)
	}
}
