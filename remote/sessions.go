package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"peon/internal/event"
	"peon/remote/internal/outbox"
	"peon/remote/internal/place"
	"peon/remote/internal/rules"
	"peon/transport"
)

const (
	// A session whose process is not known is taken to be over after this long without a word.
	sessionLife = 8 * time.Hour
	// One whose process is known gets longer, but not for ever, since ids are reused.
	watchedSessionLife = 7 * 24 * time.Hour
	// maxSessions keeps them all within one link's queue.
	maxSessions = 500
)

func (f *Forwarder) sendSessions(p *peer, now time.Time) {
	for key := range p.stale {
		frame := transport.Frame{Type: transport.TypeSession, Key: key}
		if session := f.box.Sessions[key]; session != nil && session.Listed() {
			view := session.View(now)
			frame.Session = &view
		}
		_ = p.link.Send(frame) // bounded text always fits
	}
	clear(p.stale)
}

// endDeadSessions ends the sessions whose agents will never say so.
func (f *Forwarder) endDeadSessions() {
	now := f.Now()
	keys := slices.SortedFunc(maps.Keys(f.box.Sessions), func(a, b string) int {
		return f.box.Sessions[b].Seen.Compare(f.box.Sessions[a].Seen)
	})
	for rank, key := range keys {
		session, life := f.box.Sessions[key], sessionLife
		if session.Seat.PID != 0 {
			life = watchedSessionLife
		}
		switch {
		case place.Vacated(session.Seat) && now.Sub(session.Seen) > time.Second && spooled(f.Paths) == 0:
			f.endSession(key, "the agent's process ended")
		case rank >= maxSessions || now.Sub(session.Seen) > life:
			f.endSession(key, "the session was not heard from again")
		}
	}
}

// endSession sends an event only if there is a request's banner to withdraw.
func (f *Forwarder) endSession(key, reason string) {
	session := f.box.Sessions[key]
	change := outbox.Change{Sessions: map[string]*rules.Session{key: nil}}
	if len(session.Waits) > 0 {
		change.Entry = f.nextEntry(f.Now())
		out := rules.Step(rules.Input{
			Session: *session, EventID: change.Entry.Event.ID, Now: f.Now(),
			Report: event.Report{Kind: event.Ended, Agent: session.Agent, Session: session.ID, Quiet: reason},
		})
		out.Event.Project = session.Project
		change.Entry.Event, change.Alerts = out.Event.Bounded(), f.answerAlerts(out)
	}
	f.apply(change)
}

func (f *Forwarder) focus(ctx context.Context, key string) (event.Terminal, error) {
	f.mu.Lock()
	session := f.box.Sessions[key]
	f.mu.Unlock()
	if session == nil {
		return event.Terminal{}, errors.New("the session is over")
	}
	return place.Select(ctx, session.Seat)
}
