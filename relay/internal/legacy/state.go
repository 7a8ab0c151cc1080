package legacy

import (
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"time"

	"peon/internal/event"
)

const (
	legacyStateLife   = 600 * time.Second
	maxLegacySessions = 200
)

type sharedState struct {
	mu       sync.Mutex
	sessions map[string]legacySession
}

// A legacySession is what peon-ping's remotes store in /state for one another.
type legacySession struct {
	Session   string  `json:"session_id"`
	Pack      string  `json:"pack"`
	Timestamp float64 `json:"timestamp"`
	Event     string  `json:"event"`
	Dir       string  `json:"cwd"`

	posted, prompted time.Time
}

func (l *sharedState) readState(*http.Request) (status int, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sessions) == 0 {
		return http.StatusOK, "{}"
	}
	encoded, _ := json.Marshal(map[string]any{"sessions": l.sessions})
	return http.StatusOK, string(encoded)
}

func (l *sharedState) writeState(r *http.Request) (status int, text string) {
	var state struct {
		Last legacySession `json:"last_active"`
	}
	status, text = readLegacyBody(r, &state)
	if status != http.StatusOK {
		return status, text
	}
	if state.Last.Session == "" || state.Last.Timestamp == 0 {
		return http.StatusBadRequest, "last_active needs session_id and timestamp"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessions = withLegacySession(l.sessions, state.Last, time.Now())
	return status, text
}

func withLegacySession(sessions map[string]legacySession, posted legacySession, now time.Time) map[string]legacySession {
	next := map[string]legacySession{}
	maps.Copy(next, sessions)
	for _, text := range []*string{&posted.Session, &posted.Pack, &posted.Event, &posted.Dir} {
		*text = event.Cut(*text, event.MaxText)
	}
	posted.posted, posted.prompted = now, next[posted.Session].prompted
	switch posted.Event {
	case "UserPromptSubmit":
		posted.prompted = now
	case "Stop":
		posted.prompted = time.Time{}
	}
	if _, known := next[posted.Session]; known || len(next) < maxLegacySessions {
		next[posted.Session] = posted
	}
	for id, session := range next {
		switch seconds := float64(now.Unix()); {
		case id == posted.Session && posted.Event == "SessionEnd":
			delete(next, id)
		case id == posted.Session:
		case now.Sub(session.prompted) < legacyStateLife: // still at work
			session.Timestamp, session.posted = seconds, now
			next[id] = session
		case now.Sub(session.posted) > legacyStateLife || seconds-session.Timestamp > legacyStateLife.Seconds():
			delete(next, id)
		}
	}
	return next
}
