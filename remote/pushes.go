package remote

import (
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/remote/internal/outbox"
	"peon/remote/internal/phone"
	"peon/remote/internal/rules"
	"peon/transport"
)

const (
	// A request to the relay expires before the origin gives up on it, so that both do not send.
	requestExpiry   = 3 * time.Second
	requestDeadline = 4 * time.Second
	sendDeadline    = 40 * time.Second

	maxAlerts  = 500
	maxSending = 48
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
	changes, e, settings := f.answerAlerts(out), entry.Event, o.pairing.Settings
	wanted := e.Notify && e.Quiet == "" && e.Kind != event.Test && settings.Rules.SwitchedOff(e) == ""
	if wanted && f.phonePairing().Settings.Phone.On() && !o.overrides.NoPhone() && (out.Opened || len(f.box.Alerts) < maxAlerts) {
		changes[e.ID] = &phone.Alert{Event: e, At: entry.At, Stage: phone.Fresh, Request: out.Opened}
	}
	return changes
}

// answerAlerts marks the requests that were answered. A prompt also answers the news that the session had finished.
func (f *Forwarder) answerAlerts(out rules.Outcome) map[string]*phone.Alert {
	changes := map[string]*phone.Alert{}
	answer := func(id string) {
		if known := f.box.Alerts[id]; known != nil {
			alert := *known
			alert.Answered, changes[id] = true, &alert
		}
	}
	for _, id := range out.Answered {
		answer(id)
	}
	for id, alert := range f.box.Alerts {
		if out.Typed && alert.Event.Session == out.Event.Session && alert.Event.Agent == out.Event.Agent {
			answer(id)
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

// decidePushes acts on every pending push, and returns how soon to look again.
func (f *Forwarder) decidePushes() (next time.Duration) {
	if len(f.box.Alerts) == 0 {
		return never
	}
	pairing, now := f.phonePairing(), f.Now()
	facts := phone.Facts{
		Now: now, Listening: f.started, Always: pairing.Settings.Phone.When == "always",
		Paused:     pairing.Pause.Active(now) || config.ReadPause(f.Paths).Active(now),
		Unanswered: pairing.Settings.Rules.UnansweredAfter.Duration(),
	}
	var link *transport.Link
	for _, p := range f.peers {
		if p.link != nil {
			facts.Linked++
			if p.Settings.Phone.On() && (link == nil || p.Relay == pairing.Relay) {
				link = p.link
			}
		}
	}
	if link == nil {
		facts.Linked = 0
	}
	next = never
	for id, alert := range f.box.Alerts {
		if f.sending[id] {
			continue
		}
		if !pairing.Settings.Phone.On() || now.Sub(alert.At) > outbox.MaxAge {
			note := heldBack("the phone was switched off, or a day went by")
			if alert.Stage == phone.Sent {
				note = ""
			}
			f.moveAlert(id, "", note)
			continue
		}
		switch decision := phone.Decide(*alert, facts); decision.Action {
		case phone.Wait:
			if !decision.Until.IsZero() {
				next = min(next, decision.Until.Sub(now))
			}
		case phone.Hold:
			f.moveAlert(id, phone.Held, heldBack(decision.Reason))
			next = 0
		case phone.Drop:
			f.moveAlert(id, "", heldBack(decision.Reason))
		default:
			if len(f.sending) < maxSending {
				f.sending[id] = true
				errand := errand{*alert, decision, link, pairing, f.Phone}
				f.workers.Go(func() { f.runErrand(errand) })
			}
		}
	}
	return next
}

func heldBack(reason string) string {
	if reason == "" {
		return ""
	}
	return "held back: " + reason
}

// moveAlert puts a request in a new stage, and forgets any other alert. A note goes to the event's row in the history.
func (f *Forwarder) moveAlert(id string, stage phone.Stage, note string) {
	change := outbox.Change{Alerts: map[string]*phone.Alert{id: nil}}
	if alert := *f.box.Alerts[id]; alert.Request && stage != "" {
		alert.Stage, change.Alerts[id] = stage, &alert
	}
	if note != "" {
		change.Entry = f.nextEntry(f.Now())
		change.Entry.Event.Amends, change.Entry.Event.Phone = id, event.Line(note, event.MaxText)
	}
	f.apply(change)
}
