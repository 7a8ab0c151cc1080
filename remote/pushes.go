package remote

import (
	"context"
	"errors"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/ipc"
	"peon/internal/push"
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

// alertsAfterEvent returns the changes that an event makes to the pending pushes.
func (f *Forwarder) alertsAfterEvent(entry *outbox.Entry, out rules.Outcome, o observation) map[string]*phone.Alert {
	changes, e, settings := f.answerAlerts(out), entry.Event, o.pairing.Settings
	wanted := e.Notify && e.Quiet == "" && e.Kind != event.Test && settings.Rules.SwitchedOff(e) == ""
	if wanted && settings.Phone.On() && !o.overrides.NoPhone() && (out.Opened || len(f.box.Alerts) < maxAlerts) {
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
	pairing, now := f.pairing(), f.Now()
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
			f.moveAlert(id, "", "")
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

// An errand is one trip to the phone's service, through a relay or directly.
type errand struct {
	alert    phone.Alert
	decision phone.Decision
	link     *transport.Link // nil if no relay is linked
	pairing  transport.Pairing
	direct   push.Publisher
}

func (f *Forwarder) runErrand(e errand) {
	ctx, cancel := context.WithTimeout(f.ctx, 2*sendDeadline)
	defer cancel()
	var stage phone.Stage
	var note string
	if e.decision.Action == phone.Clear {
		if err := e.clear(ctx); err != nil {
			f.Log.Warn().Err(err).Msg("an answered request could not be cleared from the phone")
		}
	} else {
		stage, note = e.send(ctx)
	}
	f.update(func() {
		// An errand that was cut short is made again by the next forwarder.
		if delete(f.sending, e.alert.Event.ID); f.running() {
			f.moveAlert(e.alert.Event.ID, stage, note)
		}
	})
}

// send returns the alert's next stage and, unless the relay has recorded it itself, the outcome.
func (e errand) send(ctx context.Context) (stage phone.Stage, note string) {
	settings, host := e.pairing.Settings, e.pairing.Name
	if host == transport.LocalName {
		host = transport.MachineName()
	}
	message := push.Compose(e.alert.Event, host, settings.Phone.Detail, e.decision.Late)
	afterFailure := phone.Held // it gets another chance when it is overdue
	if e.decision.Late {
		afterFailure = ""
	}
	if e.decision.Action == phone.AskRelay && e.link != nil {
		switch answered, err := e.sendByRelay(ctx, message); {
		case answered && err == nil:
			return phone.Sent, ""
		case answered:
			return afterFailure, ""
		}
	}
	if !settings.Direct {
		return phone.Stranded, "not sent: the laptop did not answer, and this host was denied the phone's settings"
	}
	if err := e.direct.Send(ctx, settings.Phone, message); err != nil {
		if e.decision.Late && e.link != nil {
			return "", "failed: " + err.Error()
		}
		return phone.Stranded, "failed: " + err.Error()
	}
	return phone.Sent, "sent by the host, as the laptop did not answer"
}

func (e errand) sendByRelay(ctx context.Context, message push.Message) (answered bool, err error) {
	asking, cancel := context.WithTimeout(ctx, requestDeadline)
	defer cancel()
	if e.link.CallExpiring(asking, requestExpiry, transport.MethodPush, message, nil) != nil {
		return false, nil
	}
	sending, cancel := context.WithTimeout(ctx, sendDeadline)
	defer cancel()
	err = e.link.Call(sending, transport.MethodPushResult, message.ID, nil)
	_, refused := errors.AsType[ipc.Refusal](err)
	return err == nil || refused, err
}

func (e errand) clear(ctx context.Context) (err error) {
	id, settings := e.alert.Event.ID, e.pairing.Settings
	if e.link != nil {
		asking, cancel := context.WithTimeout(ctx, requestDeadline)
		defer cancel()
		if err = e.link.Call(asking, transport.MethodPushClear, id, nil); err == nil {
			return nil
		}
	}
	if settings.Direct {
		return e.direct.Clear(ctx, settings.Phone, id)
	}
	return err
}
