package remote

import (
	"slices"
	"time"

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
		if err := p.link.SendEvent(entry.Event, now.Sub(entry.At)); err != nil {
			f.Log.Error().Err(err).Str("id", entry.Event.ID).Msg("an event cannot be sent")
		}
		p.sent = entry.Number
	}
	f.sendSessions(p, now)
	if len(owed) == 0 {
		return never
	}
	if left := p.patience - time.Since(p.heard); left > 0 {
		return left
	}
	p.patience = min(2*p.patience, transport.SilenceDeadline)
	p.link.Close()
	p.link = nil
	return never
}

func (f *Forwarder) acknowledged(p *peer, ack transport.Ack) {
	owed := f.box.After(f.box.Acked[p.Relay])
	last := slices.IndexFunc(owed[:min(len(owed), window)], func(e outbox.Entry) bool { return e.Event.ID == ack.ID })
	p.heard, p.patience = time.Now(), firstPatience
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
