package transport

import (
	"slices"
	"strings"
	"time"

	"peon/internal/config"
)

const maxPauses = 64

// A ScopedPause is the laptop's pause of one host, or of one session there.
type ScopedPause struct {
	config.Pause
	Host string `json:"host"`
	// Session is an id in the list of sessions, which ends in a slash and the session's key on its host.
	Session string `json:"session,omitempty"`
	// Label is what the session is called.
	Label string `json:"label,omitempty"`
}

// SetPause starts, changes or ends the pause of one host or session.
func (r *Roster) SetPause(pause ScopedPause, now time.Time) {
	r.Pauses = slices.DeleteFunc(r.Pauses, func(p ScopedPause) bool {
		return !p.Active(now) || strings.EqualFold(p.Host, pause.Host) && p.Session == pause.Session
	})
	if pause.On {
		r.Pauses = append(r.Pauses[max(0, len(r.Pauses)+1-maxPauses):], pause)
	}
}

// PauseOf returns the pause in force for a host or, if session is not empty, for that session alone.
func (r *Roster) PauseOf(host, session string, now time.Time) config.Pause {
	for _, p := range r.Pauses {
		if p.Active(now) && strings.EqualFold(p.Host, host) && p.Session == session {
			return p.Pause
		}
	}
	return config.Pause{}
}

// PausedSessions returns Settings.PausedSessions for a host.
func (r *Roster) PausedSessions(host string, now time.Time) (left map[string]time.Duration) {
	for _, p := range r.Pauses {
		if _, key, ok := strings.Cut(p.Session, "/"); ok && p.Active(now) && strings.EqualFold(p.Host, host) {
			if left == nil {
				left = map[string]time.Duration{}
			}
			left[key] = p.Left(now)
		}
	}
	return left
}
