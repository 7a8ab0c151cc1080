// Package rules judges what a hook saw. [Step] is a pure function of state, report, settings and time.
package rules

import (
	"slices"
	"time"

	"peon/internal/event"
)

// Shared is what the rules remember across one machine's sessions.
type Shared struct {
	LastGreeting time.Time `json:"last_greeting,omitzero"`
	LastSubagent time.Time `json:"last_subagent,omitzero"`
	// Cleared is the name of the session that ended last, for the one that /clear starts in its place.
	Cleared NamedPlace `json:"cleared,omitzero"`
}

// A NamedPlace is a name that the user gave to a directory in one terminal.
type NamedPlace struct {
	TTY  string `json:"tty"`
	Dir  string `json:"dir"`
	Name string `json:"name"`
}

// A Session is what the rules remember of one conversation. The zero value is one that has not been seen.
type Session struct {
	ID    string      `json:"id"`
	Agent string      `json:"agent"`
	State event.State `json:"state"`
	Since time.Time   `json:"since"` // when State began
	Seen  time.Time   `json:"seen"`
	Said  string      `json:"said,omitempty"` // how the last turn ended
	Waits []Wait      `json:"waits,omitempty"`

	Started      time.Time   `json:"started,omitzero"` // until the first prompt
	Prompts      []time.Time `json:"prompts,omitempty"`
	Turn         *Turn       `json:"turn,omitempty"`
	LastStop     time.Time   `json:"last_stop,omitzero"`
	LastComplete time.Time   `json:"last_complete,omitzero"`
	Died         time.Time   `json:"died,omitzero"` // when the last turn failed or was interrupted
	Background   bool        `json:"background,omitempty"`
	Echo         Echo        `json:"echo,omitzero"`

	// Heard is false while every event has been muted, as in a headless run or an agent's hidden request.
	Heard    bool `json:"heard,omitempty"`
	Delegate bool `json:"delegate,omitempty"`
	Child    bool `json:"child,omitempty"`       // the agent said that this session is a subagent
	Suspect  bool `json:"maybe_child,omitempty"` // it started just after a subagent did

	// The rest is kept here for the forwarder. The rules carry it along.
	Name    string `json:"name,omitempty"` // from /peon-ping-rename
	Pack    string `json:"pack,omitempty"` // from /peon-ping-use
	Project string `json:"project,omitempty"`
	Chat    string `json:"chat,omitempty"`
	Seat    Seat   `json:"seat,omitzero"`
}

// A Seat is where a session runs.
type Seat struct {
	// PID is the agent's, when that is certain.
	PID      int            `json:"pid,omitempty"`
	Tmux     string         `json:"tmux,omitempty"` // the server's socket
	Pane     string         `json:"pane,omitempty"`
	Terminal event.Terminal `json:"terminal,omitzero"`
}

// A Wait is a request that has not been answered.
type Wait struct {
	EventID  string      `json:"event_id"`
	State    event.State `json:"state"`
	Since    time.Time   `json:"since"`
	Tool     string      `json:"tool,omitempty"`
	Call     string      `json:"call,omitempty"`
	Subagent string      `json:"subagent,omitempty"`
	Detail   string      `json:"detail,omitempty"`
}

// A Turn runs from a prompt to the stop that ends it.
type Turn struct {
	Began    time.Time `json:"began,omitzero"` // zero if the prompt was not seen
	Edited   []uint32  `json:"edited,omitempty"`
	Commands int       `json:"commands,omitempty"`
}

// An Echo is the last report, which another hook of the same agent may be about to repeat.
type Echo struct {
	Kind     event.Kind `json:"kind"`
	Name     string     `json:"name"`
	Borrowed bool       `json:"borrowed,omitempty"`
	At       time.Time  `json:"at"`
}

// Key names a report's session on this machine.
func Key(r event.Report) string { return event.SessionKey(r.Agent, r.Session, r.Dir) }

// Listed reports whether people should see the session. A subagent's shows only while it waits.
func (s Session) Listed() bool { return s.Heard && (!s.Child || len(s.Waits) > 0) }

// View returns what the relay is told of the session.
func (s Session) View(now time.Time) event.Session {
	view := event.Session{
		ID: s.ID, Agent: s.Agent, Project: s.Project, Chat: s.Chat, State: s.State, Wants: s.Said,
		For: max(0, now.Sub(s.Since)), Terminal: s.Seat.Terminal,
	}
	if len(s.Waits) > 0 {
		view.Wants = event.Wants(s.Waits[0].State, s.Waits[0].Tool, s.Waits[0].Detail)
	}
	return view.Bounded()
}

// clone returns a copy that shares nothing with s.
func (s Session) clone() Session {
	s.Waits, s.Prompts = slices.Clone(s.Waits), slices.Clone(s.Prompts)
	if s.Turn != nil {
		turn := *s.Turn
		turn.Edited = slices.Clone(turn.Edited)
		s.Turn = &turn
	}
	return s
}
