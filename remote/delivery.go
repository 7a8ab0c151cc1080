package remote

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"peon/internal/wait"
	"peon/remote/internal/ledger"
	"peon/remote/internal/outbox"
	"peon/transport"
)

// feed sends the peer what it is owed, and returns how soon to look at it again.
func (f *Forwarder) feed(p *peer) time.Duration {
	if p.link == nil {
		return never
	}
	now, owed := f.Now(), f.box.After(f.box.Acked[p.Relay])
	unsent := f.box.After(p.sent)
	inFlight := len(owed) - len(unsent)
	if inFlight <= 0 {
		p.heard = time.Now()
	}
	for _, entry := range unsent[:max(0, min(len(unsent), window-inFlight))] {
		e, request := entry.Event, entry.Event.Opens || entry.Event.Kind.Waits() && entry.Event.Quiet == ""
		_, e.Opens = f.waitOf(e)
		if e.Opens && f.catchingUp() {
			break
		}
		if request && !e.Opens {
			e.Quiet, e.Paused = cmp.Or(e.Quiet, "it was answered before it could be announced"), false
		}
		if err := p.link.SendEvent(e, now.Sub(entry.At)); err != nil {
			f.Log.Error().Err(err).Str("id", e.ID).Msg("an event cannot be sent")
		}
		if e.Settles {
			p.sessionChanged(wait.KeyOfEvent(e)) // an old event must not have the last word
		}
		p.sent = entry.Number
	}
	f.sendSessions(p, now)
	next := never
	if len(p.stale) > 0 {
		next = bannerGrace / 8
	}
	if len(owed) == len(f.box.After(p.sent)) {
		return next
	}
	if left := p.patience - time.Since(p.heard); left > 0 {
		return min(left, next)
	}
	p.patience = min(2*p.patience, transport.SilenceDeadline)
	p.link.Close()
	p.link = nil
	return never
}

// catchingUp reports whether requests from some time ago may turn out to be answered: by a later call in the spool, or by
// a first look at their agent's own state.
func (f *Forwarder) catchingUp() bool {
	for key, w := range f.watchers {
		if session := f.box.Sessions[key]; !w.looked && session != nil && len(session.Waits) > 0 && f.Now().Sub(session.Waits[0].Since) > oldCall {
			return true
		}
	}
	return f.behind
}

// sendSessions tells of each session that has changed, once the events that opened its waits have gone before.
func (f *Forwarder) sendSessions(p *peer, now time.Time) {
	for key := range p.stale {
		frame := transport.Frame{Type: transport.TypeSession, Key: key}
		if session := f.box.Sessions[key]; session != nil && session.Listed() {
			if slices.ContainsFunc(session.Waits, func(w ledger.Wait) bool { return f.isUnsent(p, w) || f.offerDue(key, w, bannerGrace) > 0 }) {
				continue
			}
			view := session.View(now)
			frame.Session = &view
			for _, w := range session.Waits {
				frame.Waits = append(frame.Waits, f.viewWait(p.Relay, key, w, now))
			}
		}
		if errors.Is(p.link.Send(frame), transport.ErrFrameTooLarge) {
			for i := range frame.Waits {
				frame.Waits[i] = frame.Waits[i].Brief()
			}
			_ = p.link.Send(frame)
		}
		delete(p.stale, key)
	}
	if !p.listed && len(p.stale) == 0 && !f.catchingUp() {
		p.listed = true
		_ = p.link.Send(transport.Frame{Type: transport.TypeListed})
	}
}

// isUnsent is false for a wait whose event is gone from the spool, or its session would be held back for ever.
func (f *Forwarder) isUnsent(p *peer, w ledger.Wait) bool {
	unsent := f.box.After(p.sent)
	return len(unsent) > 0 && unsent[0].Number <= w.Entry
}

func (f *Forwarder) acknowledged(p *peer, ack transport.Ack) {
	owed := f.box.After(f.box.Acked[p.Relay])
	last := slices.IndexFunc(owed[:min(len(owed), window)], func(e outbox.Entry) bool { return e.Event.ID == ack.ID })
	p.heard, p.patience = time.Now(), firstPatience
	p.presence.heard = p.heard
	p.presence.said.Away = p.presence.said.Away && ack.Away // an ack says "away" also when nobody was asked
	if last < 0 {
		return
	}
	f.apply(outbox.Change{
		Acked:  map[transport.Fingerprint]uint64{p.Relay: owed[last].Number},
		Alerts: f.alertsAfterAck(owed[:last+1], ack),
	})
	f.release()
	f.announceChange()
}

// release lets go of the events that every relay has.
func (f *Forwarder) release() {
	floor := f.box.Last
	for _, p := range f.peers {
		if !p.Revoked {
			floor = min(floor, f.box.Acked[p.Relay])
		}
	}
	if f.primary() != nil && floor > f.box.Floor {
		f.apply(outbox.Change{Floor: floor})
	}
}
