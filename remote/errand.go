package remote

import (
	"context"
	"errors"

	"peon/internal/ipc"
	"peon/internal/push"
	"peon/remote/internal/phone"
	"peon/transport"
)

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
		case err != nil && !settings.Direct: // asking again at once would be turned down again
			return afterFailure, "not sent: " + err.Error()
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

// sendByRelay reports whether the relay tried to send it. If it did not, err is its reason, or nil if it was silent.
func (e errand) sendByRelay(ctx context.Context, message push.Message) (answered bool, err error) {
	asking, cancel := context.WithTimeout(ctx, requestDeadline)
	defer cancel()
	if err := e.link.CallExpiring(asking, requestExpiry, transport.MethodPush, message, nil); err != nil {
		if refusal, refused := errors.AsType[ipc.Refusal](err); refused && refusal != transport.ErrExpired {
			return false, refusal
		}
		return false, nil
	}
	sending, cancel := context.WithTimeout(ctx, sendDeadline)
	defer cancel()
	err = e.link.Call(sending, transport.MethodPushResult, message.ID, nil)
	if _, refused := errors.AsType[ipc.Refusal](err); err != nil && !refused {
		return false, nil
	}
	return true, err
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
