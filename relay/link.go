package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"peon/internal/event"
	"peon/internal/ipc"
	"peon/internal/version"
	"peon/transport"
)

// unackedLimit is how far a link's reading may run ahead of the disk.
const unackedLimit = 256

// ServeLink serves whoever is at the other end of conn, until either side or ctx ends. carrier names the route.
func (r *Relay) ServeLink(ctx context.Context, conn net.Conn, carrier string) {
	link, hello, err := transport.Accept(ctx, conn, r.identity, r.Now)
	if err != nil {
		r.Log.Debug().Err(err).Str("carrier", carrier).Msg("a peer did not authenticate")
		return
	}
	defer link.Close()
	host, err := r.admit(link.Peer, hello)
	var o *origin
	if err == nil {
		r.current()
		o, err = r.welcome(link, host, hello, carrier)
	}
	if err == nil && o == nil {
		link.Finish()
		return
	}
	if err == nil {
		defer r.detach(o)
		r.Log.Info().Str("host", host.Name).Str("carrier", carrier).Msg("linked")
		err = r.serveOrigin(ctx, link, o)
		r.Log.Info().Err(err).Str("host", host.Name).Msg("unlinked")
	} else if refusal, ok := errors.AsType[transport.Refusal](err); ok {
		link.Refuse(refusal)
	} else {
		link.Refuse(transport.Refusal(err.Error()))
	}
	if _, refused := errors.AsType[transport.Refusal](err); refused || errors.Is(err, transport.ErrFrameTooLarge) {
		who := event.Line(hello.Name, 48)
		if r.problems.note(problemRefusal, fmt.Errorf("%q (key %s) was refused: %w", who, link.Peer.Short(), err), r.Now()) {
			r.Log.Warn().Err(err).Str("name", who).Str("key", link.Peer.Short()).Msg("refused")
		}
	}
}

// welcome returns the link's origin, or nil for a probe.
func (r *Relay) welcome(link *transport.Link, host transport.Host, hello transport.Hello, carrier string) (o *origin, err error) {
	r.hosts.sending.Lock() // no change of settings falls between these and the first that are sent later
	defer r.hosts.sending.Unlock()
	if !hello.Probe {
		if o, err = r.attach(originID{host.Key, event.Line(hello.Machine, 32)}, link, carrier); err != nil {
			return nil, err
		}
	}
	_ = link.Send(transport.Frame{Type: transport.TypeWelcome, Welcome: &transport.Welcome{
		Name: host.Name, RelayName: transport.MachineName(), Release: version.Number, Settings: r.settingsFor(host),
	}})
	return o, nil
}

func (r *Relay) serveOrigin(ctx context.Context, link *transport.Link, o *origin) error {
	recorded := make(chan receipt, unackedLimit)
	var acking sync.WaitGroup
	defer acking.Wait()
	defer close(recorded)
	acking.Go(func() { r.acknowledge(ctx, link, recorded) })

	return link.Serve(ctx, r.methodsFor(link.Peer), func(frame transport.Frame, transit time.Duration) error {
		switch frame.Type {
		case transport.TypeEvent:
			e, err := link.OpenEvent(frame)
			if err != nil {
				return err
			}
			host, err := r.lookUp(link.Peer)
			if err != nil {
				return err
			}
			const longest = 365 * 24 * time.Hour / time.Millisecond
			age := transit + min(max(time.Duration(frame.Age), 0), longest)*time.Millisecond
			r.take(ctx, arrival{event: e, host: host, age: age, origin: o.ID})
			recorded <- receipt{e.ID, e.Notify}
		case transport.TypeSession:
			r.noteSession(o, frame.Key, frame.Session, transit)
		}
		return nil
	})
}

// A receipt is an event that has been recorded, and is owed its ack.
type receipt struct {
	id     string
	alerts bool
}

// acknowledge sends one ack for all that has been recorded since the last, once it is safe on the disk.
func (r *Relay) acknowledge(ctx context.Context, link *transport.Link, recorded <-chan receipt) {
	for last := range recorded {
		alerts := last.alerts
		for range len(recorded) {
			last = <-recorded
			alerts = alerts || last.alerts
		}
		if err := r.history.Sync(); err != nil {
			r.problems.set(problemHistory, err)
		}
		settings, paused := r.current()
		ack := transport.Ack{ID: last.id, Paused: paused, Away: true}
		if alerts && settings.Mobile.On() {
			ack.Away, _ = r.away(ctx, settings)
		}
		_ = link.Send(transport.Frame{Type: transport.TypeAck, Ack: &ack})
		r.Log.Debug().Str("id", ack.ID).Msg("acknowledged")
	}
}

// methodsFor is all that a host may ask of the laptop.
func (r *Relay) methodsFor(key transport.Fingerprint) ipc.Methods {
	caller := caller{r, key}
	return ipc.Methods{
		transport.MethodPush:       ipc.Handle(caller.push),
		transport.MethodPushResult: ipc.Handle(caller.pushResult),
		transport.MethodPushClear:  ipc.Handle(caller.clearPush),
		transport.MethodResult:     ipc.Handle(caller.result),
		transport.MethodCheck:      ipc.Handle(r.checkOutputs),
		transport.MethodCatalog:    ipc.Handle(r.catalog),
		transport.MethodPlay:       ipc.Handle(caller.play),
	}
}

// A caller is a host that asks something of the relay.
type caller struct {
	*Relay
	key transport.Fingerprint
}
