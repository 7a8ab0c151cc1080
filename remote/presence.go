package remote

import (
	"context"
	"errors"
	"time"

	"peon/internal/ipc"
	"peon/remote/internal/phone"
	"peon/transport"
)

const (
	presenceInterval = 3 * time.Second
	presenceDeadline = 2 * time.Second
	// asleepAfter is how long a relay may fail to answer before its person counts as away. A restart takes less.
	asleepAfter = 10 * time.Second
)

// presence is what one relay has said of its person.
type presence struct {
	said   transport.Presence
	heard  time.Time
	active time.Time
	asked  time.Time
	asking bool
}

func (p presence) likelyAway() bool { return p.said.Away || time.Since(p.heard) >= asleepAfter }

// askPresence keeps each relay's word fresh for as long as a push is held back, and returns how soon to look again.
func (f *Forwarder) askPresence() time.Duration {
	held := false
	for _, alert := range f.box.Alerts {
		held = held || alert.Stage == phone.Held
	}
	if !held {
		return never
	}
	next := presenceInterval
	for _, p := range f.peers {
		if p.link == nil || p.presence.asking {
			continue
		}
		if left := presenceInterval - time.Since(p.presence.asked); left > 0 {
			next = min(next, left)
			continue
		}
		p.presence.asking, p.presence.asked = true, time.Now()
		link := p.link
		f.workers.Go(func() { f.hearPresence(p, link) })
	}
	return next
}

func (f *Forwarder) hearPresence(p *peer, link *transport.Link) {
	ctx, cancel := context.WithTimeout(f.ctx, presenceDeadline)
	defer cancel()
	var said transport.Presence
	err := link.Call(ctx, transport.MethodPresence, nil, &said)
	_, tooOld := errors.AsType[ipc.Refusal](err) // such a relay is awake, and that is all that is known
	f.update(func() {
		p.presence.asking = false
		if err != nil && !tooOld {
			return
		}
		p.presence.said, p.presence.heard = said, time.Now()
		if said.Known && said.Idle > 0 || !said.Away {
			p.presence.active = time.Now().Add(-said.Idle)
		}
	})
}
