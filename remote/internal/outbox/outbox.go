// Package outbox is the origin's state: events that are not yet acknowledged, live sessions, and pending pushes.
//
// Every change is one line of a journal, so a crash between any two steps leaves a state that the origin was really in.
package outbox

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"peon/internal/event"
	"peon/internal/journal"
	"peon/remote/internal/phone"
	"peon/remote/internal/rules"
	"peon/transport"
)

// The limits of the spool.
const (
	MaxEvents = 10_000
	MaxAge    = 24 * time.Hour
)

// compactionSlack is how many dead lines are always tolerated.
const compactionSlack = 500

// An Entry is an event on its way.
type Entry struct {
	Number uint64      `json:"number"`
	At     time.Time   `json:"at"`
	Event  event.Event `json:"event"`
}

// A Change is one step. In its maps, nil removes.
type Change struct {
	Entry    *Entry                           `json:"entry,omitempty"`
	Call     string                           `json:"call,omitempty"` // the spool file that this step used up
	Shared   *rules.Shared                    `json:"shared,omitempty"`
	Sessions map[string]*rules.Session        `json:"sessions,omitempty"`
	Alerts   map[string]*phone.Alert          `json:"alerts,omitempty"`
	Acked    map[transport.Fingerprint]uint64 `json:"acked,omitempty"`
	Fired    map[string]time.Time             `json:"fired,omitempty"`
	Unsure   map[string]*string               `json:"unsure,omitempty"`
	// Floor is the number up to which entries are done with, and Dropped how many in all were never delivered.
	Floor   uint64 `json:"floor,omitempty"`
	Dropped int    `json:"dropped,omitempty"`
}

// State is the sum of the changes. Callers read it, and change it only through Box.Apply.
type State struct {
	Entries  []Entry // by number
	Last     uint64  // the highest number given out
	LastCall string
	Shared   rules.Shared
	Sessions map[string]*rules.Session
	Alerts   map[string]*phone.Alert
	Acked    map[transport.Fingerprint]uint64
	Fired    map[string]time.Time // when each agent last called its hook
	Unsure   map[string]*string   // why an agent's own state could not be read
	Floor    uint64
	Dropped  int
}

// Read returns the state stored at path. It is safe beside a running forwarder.
func Read(path string) (State, error) {
	state, _, err := read(path)
	return state, err
}

func read(path string) (state State, lines int, err error) {
	state = State{
		Sessions: map[string]*rules.Session{}, Alerts: map[string]*phone.Alert{},
		Acked: map[transport.Fingerprint]uint64{}, Fired: map[string]time.Time{}, Unsure: map[string]*string{},
	}
	err = journal.Read(path, func(c Change) {
		state.apply(c)
		lines++
	})
	return state, lines, err
}

func (s *State) apply(c Change) {
	if c.Entry != nil {
		s.Entries, s.Last = append(s.Entries, *c.Entry), c.Entry.Number
	}
	if c.Shared != nil {
		s.Shared = *c.Shared
	}
	merge(s.Sessions, c.Sessions)
	merge(s.Alerts, c.Alerts)
	merge(s.Unsure, c.Unsure)
	maps.Copy(s.Acked, c.Acked)
	maps.Copy(s.Fired, c.Fired)
	s.LastCall, s.Dropped = cmp.Or(c.Call, s.LastCall), max(s.Dropped, c.Dropped)
	s.Floor, s.Last = max(s.Floor, c.Floor), max(s.Last, c.Floor)
	s.Entries = s.After(s.Floor)
	if len(s.Entries) == 0 {
		s.Entries = nil // lets a long backlog's memory go
	}
}

func merge[T any](into, changes map[string]*T) {
	for key, value := range changes {
		if value == nil {
			delete(into, key)
		} else {
			into[key] = value
		}
	}
}

// After returns the entries whose numbers are above number.
func (s *State) After(number uint64) []Entry {
	first, _ := slices.BinarySearchFunc(s.Entries, number+1, func(e Entry, n uint64) int { return cmp.Compare(e.Number, n) })
	return s.Entries[first:]
}

// Overflow returns the change that drops what is past the limits, if anything is.
func (s *State) Overflow(now time.Time) (Change, bool) {
	over := max(0, len(s.Entries)-MaxEvents)
	for over < len(s.Entries) && now.Sub(s.Entries[over].At) > MaxAge {
		over++
	}
	if over == 0 {
		return Change{}, false
	}
	return Change{Floor: s.Entries[over-1].Number, Dropped: s.Dropped + over}, true
}

// A Box is the state with its journal. It has one owner.
type Box struct {
	State
	path  string
	file  *journal.Writer[Change]
	lines int
	// behind says that a change could not be written, so the file must be written whole.
	behind bool
}

// Open reads the journal at path, and prepares to add to it.
func Open(path string) (*Box, error) {
	state, lines, err := read(path)
	if err != nil {
		return nil, err
	}
	box := &Box{State: state, path: path, lines: lines}
	box.file, err = journal.Open[Change](path)
	return box, err
}

// Apply makes a change. If the disk is full the change still holds in memory, and is written when there is room.
func (b *Box) Apply(c Change) error {
	b.apply(c)
	b.lines++
	var err error
	if !b.behind {
		err = b.file.Append(c)
	}
	b.behind = b.behind || err != nil
	if b.behind || b.lines > 2*(len(b.Entries)+len(b.Sessions))+compactionSlack {
		err = b.compact()
	}
	return err
}

func (b *Box) compact() error {
	changes := []Change{{
		Call: b.LastCall, Shared: &b.Shared, Sessions: b.Sessions, Alerts: b.Alerts, Acked: b.Acked, Fired: b.Fired,
		Unsure: b.Unsure, Floor: b.Floor, Dropped: b.Dropped,
	}}
	for i := range b.Entries {
		changes = append(changes, Change{Entry: &b.Entries[i]})
	}
	_ = b.file.Close() // Windows replaces no open file
	replaceErr := journal.Replace(b.path, changes)
	file, openErr := journal.Open[Change](b.path)
	if openErr == nil {
		b.file = file
	}
	err := errors.Join(replaceErr, openErr)
	b.lines, b.behind = len(changes), openErr != nil || b.behind && replaceErr != nil
	return err
}

// Close closes the journal.
func (b *Box) Close() error { return b.file.Close() }
