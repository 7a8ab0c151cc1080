package remote

import (
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/wait"
	"peon/remote/internal/outbox"
	"peon/remote/internal/phone"
	"peon/remote/internal/rules"
	"peon/transport"
)

const (
	maxAlerts  = 500
	maxSending = 48
	// unattendedExit is how soon after its last turn a session ends if nobody is there to end it.
	unattendedExit = 2 * time.Second
)

// phonePairing is the pairing in force or, if that laptop has no phone, one that has.
func (f *Forwarder) phonePairing() transport.Pairing {
	pairing := f.pairing()
	for _, p := range f.peers {
		if !pairing.Settings.Phone.On() && p.Settings.Phone.On() {
			pairing = p.Pairing
		}
	}
	return pairing
}

// alertsAfterEvent returns the changes that an event makes to the pending pushes.
func (f *Forwarder) alertsAfterEvent(entry *outbox.Entry, out rules.Outcome, o observation) map[string]*phone.Alert {
	e, key := entry.Event, wait.KeyOfEvent(entry.Event)
	wanted := e.Notify && (e.Quiet == "" || e.Paused && e.Opens) && e.Kind != event.Test && o.pairing.Settings.Rules.SwitchedOff(e) == ""
	changes := f.answeredAlerts(out.Ended, func(a *phone.Alert) bool {
		outdated := wanted && e.Kind == a.Event.Kind || e.Kind == event.Ended && entry.At.Sub(a.At) > unattendedExit
		return isNewsOf(a, key) && (out.Typed || a.Stage == phone.Held && outdated)
	})
	if wanted && f.phonePairing().Settings.Phone.On() && !o.overrides.NoPhone() && (e.Opens || len(f.box.Alerts) < maxAlerts) {
		paused := e.Paused || f.phonePairing().SessionPauses[key].Active(f.Now())
		changes[e.ID] = &phone.Alert{Event: e, At: entry.At, Stage: phone.Fresh, Request: e.Opens, Paused: paused}
	}
	return changes
}

func isNewsOf(a *phone.Alert, key string) bool { return !a.Request && wait.KeyOfEvent(a.Event) == key }

// answeredAlerts marks the alerts of the waits that have ended, and any that seen picks out.
func (f *Forwarder) answeredAlerts(ended []wait.Ending, seen func(*phone.Alert) bool) map[string]*phone.Alert {
	changes := map[string]*phone.Alert{}
	answer := func(known *phone.Alert) {
		if known != nil && !known.Answered {
			alert := *known
			alert.Answered, alert.Failures, alert.RetryAt = true, 0, time.Time{}
			changes[alert.Event.ID] = &alert
		}
	}
	for _, ending := range ended {
		answer(f.box.Alerts[ending.ID])
	}
	for _, alert := range f.box.Alerts {
		if seen != nil && seen(alert) {
			answer(alert)
		}
	}
	return changes
}

func (f *Forwarder) alertsAfterAck(acked []outbox.Entry, ack transport.Ack) map[string]*phone.Alert {
	changes := map[string]*phone.Alert{}
	for _, entry := range acked {
		if known := f.box.Alerts[entry.Event.ID]; known != nil && known.Stage == phone.Fresh {
			alert := *known
			alert.Acks, alert.Present, alert.Paused = alert.Acks+1, alert.Present || !ack.Away, alert.Paused || ack.Paused
			changes[entry.Event.ID] = &alert
		}
	}
	return changes
}

// phoneFacts also returns the link on which to ask for a push, if there is one.
func (f *Forwarder) phoneFacts(pairing transport.Pairing) (facts phone.Facts, link *transport.Link) {
	now := f.Now()
	facts = phone.Facts{
		Now: now, Listening: f.started, Always: pairing.Settings.Phone.When == "always", Direct: pairing.Settings.Direct,
		Paused:     pairing.Pause.Active(now) || config.ReadPause(f.Paths).Active(now) || f.paused != "",
		Unanswered: pairing.Settings.Rules.UnansweredAfter.Duration(), Away: true,
	}
	for _, p := range f.peers {
		if p.link != nil {
			facts.Linked++
			if p.Settings.Phone.On() && (link == nil || p.Relay == pairing.Relay) {
				link = p.link
			}
		}
		facts.Away = facts.Away && (p.Revoked || p.presence.likelyAway())
		if active := now.Add(-time.Since(p.presence.active)); !p.presence.active.IsZero() && active.After(facts.Active) {
			facts.Active = active
		}
	}
	if link == nil {
		facts.Linked = 0
	}
	return facts, link
}

// mendPhone acts on every pending push, and returns how soon to look again.
func (f *Forwarder) mendPhone() (next time.Duration) {
	if len(f.box.Alerts) == 0 {
		return never
	}
	pairing := f.phonePairing()
	facts, link := f.phoneFacts(pairing)
	next = never
	for id, alert := range f.box.Alerts {
		if f.sending[id] {
			continue
		}
		if !pairing.Settings.Phone.On() || facts.Now.Sub(alert.At) > outbox.MaxAge && !f.stillOpen(alert) {
			note := heldBack("the phone was switched off, or a day went by")
			if alert.Stage == phone.Sent {
				note = ""
			}
			f.storeAlert(id, nil, note)
			continue
		}
		ofSession := facts
		ofSession.Paused = facts.Paused || pairing.SessionPauses[wait.KeyOfEvent(alert.Event)].Active(facts.Now)
		switch decision := phone.Decide(*alert, ofSession); decision.Action {
		case phone.Wait:
			if !decision.Until.IsZero() {
				next = min(next, decision.Until.Sub(facts.Now))
			}
		case phone.Hold:
			held := *alert
			held.Stage, next = phone.Held, 0
			f.storeAlert(id, &held, heldBack(decision.Reason))
		case phone.Drop:
			f.storeAlert(id, nil, heldBack(decision.Reason))
		default:
			open, _ := f.waitOf(alert.Event)
			if due := f.offerDue(wait.KeyOfEvent(alert.Event), open, pushGrace); due > 0 && f.answers.allowed.Phone != "" {
				next = min(next, due)
			} else if len(f.sending) < maxSending && (!alert.Request || !f.catchingUp()) {
				f.startPush(*alert, decision, link, pairing)
			}
		}
	}
	return next
}

// stillOpen reports whether an alert's wait is in the ledger, or has only just left it and is yet to be cleared.
func (f *Forwarder) stillOpen(alert *phone.Alert) bool {
	_, open := f.waitOf(alert.Event)
	return open || alert.Request && alert.Answered && alert.Failures == 0
}

func heldBack(reason string) string {
	if reason == "" {
		return ""
	}
	return "held back: " + reason
}

// storeAlert changes an alert or, with nil, forgets it. A note goes to the event's row in the history.
func (f *Forwarder) storeAlert(id string, alert *phone.Alert, note string) {
	change := outbox.Change{Alerts: map[string]*phone.Alert{id: alert}}
	if note != "" {
		change.Entry = f.nextEntry(f.Now())
		change.Entry.Event.Amends, change.Entry.Event.Phone = id, event.Line(note, event.MaxText)
	}
	f.apply(change)
}
