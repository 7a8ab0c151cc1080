package legacy

import (
	"testing"
	"time"
)

func TestLegacySessionsExpireUnlessAtWork(t *testing.T) {
	start := time.Unix(1e9, 0)
	post := func(sessions map[string]legacySession, id, name string, after time.Duration) map[string]legacySession {
		now := start.Add(after)
		return withLegacySession(sessions, legacySession{Session: id, Event: name, Timestamp: float64(now.Unix())}, now)
	}
	sessions := post(post(nil, "working", "UserPromptSubmit", 0), "done", "Stop", 0)
	sessions = post(post(sessions, "other", "Stop", 599*time.Second), "other", "Stop", 601*time.Second)
	if _, kept := sessions["done"]; kept || sessions["working"].Timestamp != 1e9+599 {
		t.Errorf("%+v", sessions)
	}
}
