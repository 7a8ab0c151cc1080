package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"peon/internal/disk"
	"peon/internal/event"
	"peon/local"
	"peon/transport"
)

const (
	maxSessionsPerOrigin = 1000
	focusDeadline        = 5 * time.Second
)

type liveSession struct {
	event.Session
	Since time.Time `json:"since"`
}

// A Session is one live session on any host. Its JSON is that of "peon sessions --json".
type Session struct {
	// ID names the session to Focus.
	ID        string      `json:"id"`
	Host      string      `json:"host"`
	Project   string      `json:"project"`
	Agent     string      `json:"agent"`
	Session   string      `json:"session"`
	Chat      string      `json:"chat"`
	State     event.State `json:"state"`
	Wants     string      `json:"wants"`
	Waiting   bool        `json:"waiting"`
	Since     time.Time   `json:"since"`
	Seconds   int         `json:"seconds"`
	Reachable bool        `json:"reachable"`
}

func (id originID) sessionID(key string) string { return id.Key.Short() + "." + id.Machine + "/" + key }

func (r *Relay) sessionsFile() string { return r.Paths.Stored("sessions.json") }

func (r *Relay) noteSession(o *origin, key string, session *event.Session, transit time.Duration) {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	key = event.Line(key, event.MaxText)
	if _, known := o.Sessions[key]; session == nil {
		delete(o.Sessions, key)
	} else if known || len(o.Sessions) < maxSessionsPerOrigin {
		live := liveSession{Session: session.Bounded()}
		live.Since = r.Now().Add(-transit - live.For).Round(time.Millisecond)
		if o.ID.Key != r.identity.Fingerprint {
			live.Terminal = live.Terminal.Portable()
		}
		o.Sessions[key] = live
	}
	r.sessionsChanged()
}

// sessionsChanged is called with the hosts' lock held.
func (r *Relay) sessionsChanged() {
	r.hosts.unsaved = true
	r.saveSoon()
	r.changes.announce()
}

// saveSessions keeps the sessions of hosts that may not be back when the next relay starts.
func (r *Relay) saveSessions() error {
	r.hosts.mu.Lock()
	var kept []*origin
	for id, o := range r.hosts.origins {
		if len(o.Sessions) > 0 && id.Key != r.identity.Fingerprint {
			kept = append(kept, o)
		}
	}
	encoded, err := json.Marshal(kept)
	unsaved := r.hosts.unsaved
	r.hosts.unsaved = false
	r.hosts.mu.Unlock()
	if !unsaved || err != nil || kept == nil && !disk.Exists(r.sessionsFile()) {
		return err
	}
	return disk.Save(r.sessionsFile(), json.RawMessage(encoded))
}

// Sessions lists every live session: requests first, then finished turns, then the rest, each with the longest first.
func (r *Relay) Sessions() []Session {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	sessions, now := []Session{}, r.Now()
	for id, o := range r.hosts.origins {
		host, _ := r.host(id.Key)
		for key, s := range o.Sessions {
			sessions = append(sessions, Session{
				ID: id.sessionID(key), Host: host.Name, Project: s.Project, Agent: s.Agent, Session: s.ID, Chat: s.Chat,
				State: s.State, Wants: s.Wants, Waiting: s.State.Waiting(), Since: s.Since,
				Seconds: max(0, int(now.Sub(s.Since).Seconds())), Reachable: o.link != nil,
			})
		}
	}
	slices.SortFunc(sessions, func(a, b Session) int {
		return cmp.Or(a.rank()-b.rank(), a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
	})
	return sessions
}

func (s Session) rank() int {
	switch {
	case s.Waiting:
		return 0
	case s.State == event.Done || s.State == event.Errored:
		return 1
	default:
		return 2
	}
}

// focus brings a session's pane and window forward. An empty id means the one that has waited longest.
func (r *Relay) focus(ctx context.Context, id string) (Session, error) {
	ctx, cancel := context.WithTimeout(ctx, focusDeadline)
	defer cancel()
	sessions := r.Sessions()
	i := slices.IndexFunc(sessions, func(s Session) bool { return s.ID == id || id == "" && s.rank() < 2 && s.Reachable })
	if i < 0 && id == "" {
		return Session{}, errors.New("no session is waiting")
	} else if i < 0 {
		return Session{}, errors.New("that session is over")
	}
	session := sessions[i]
	link, key, terminal := r.seatOf(session.ID)
	var paneErr error
	if link != nil {
		var current event.Terminal
		if paneErr = link.Call(ctx, transport.MethodFocus, key, &current); paneErr == nil {
			if terminal = current.Bounded(); link.Peer != r.identity.Fingerprint {
				terminal = terminal.Portable()
			}
		}
	}
	if err := errors.Join(paneErr, local.Focus(ctx, terminal)); err != nil {
		return session, fmt.Errorf("%s on %s: %s", session.Project, session.Host, event.Line(err.Error(), event.MaxText))
	}
	return session, nil
}

func (r *Relay) seatOf(id string) (link *transport.Link, key string, terminal event.Terminal) {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	for _, o := range r.hosts.origins {
		for key, session := range o.Sessions {
			if o.ID.sessionID(key) == id {
				return o.link, key, session.Terminal
			}
		}
	}
	return nil, "", event.Terminal{}
}

// Clicked focuses the session whose banner has that key.
func (r *Relay) Clicked(key string) {
	if key == summaryKey {
		key = ""
	}
	if _, err := r.focus(r.ctx, key); err != nil {
		r.Log.Info().Err(err).Msg("a click focused nothing")
	}
}
