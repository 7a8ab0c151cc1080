package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"peon/internal/event"
)

// headStart is how long one address is given before the next is tried beside it.
const headStart = 100 * time.Millisecond

// The ways in which an address can fail, besides ErrWrongRelay.
var (
	ErrNothingListens = errors.New("nothing listens")
	ErrNoAnswer       = errors.New("something accepts but never answers")
	ErrHangsUp        = errors.New("something accepts and then hangs up")
	ErrNotARelay      = errors.New("something that is not a peon relay answers")
)

// An Address is a place where a relay may be: http://HOST:PORT, https://HOST/PATH or unix:PATH.
type Address struct {
	URL string
	// Stated says that the user gave it, so the proxy variables apply.
	Stated bool
}

// A DialError says how the most promising address failed.
type DialError struct {
	Address string
	Cause   error
}

func (e *DialError) Unwrap() error { return e.Cause }

func (e *DialError) Error() string {
	if known, ok := errors.AsType[*obstacle](e.Cause); ok {
		return fmt.Sprintf("%s cannot be reached: %v; %s", e.Address, known, known.advice)
	}
	advice := map[error]string{
		ErrNothingListens: `connect with the lines from "peon hosts ssh-config", or run "peon hosts add" on the laptop`,
		ErrNoAnswer:       `the laptop may be asleep, or an old SSH session may hold the port; "peon hosts add" on the laptop avoids the port`,
		ErrHangsUp:        `the forward is up but no relay is behind it; run "peon relay --daemon" on the laptop`,
		ErrNotARelay:      `stop it if it is peon-ping's relay, or run "peon hosts add" on the laptop, which needs no port`,
		ErrWrongRelay:     `run "peon hosts add" on the laptop, which needs no port, or forward another port and set PEON_RELAY_URL`,
	}
	return fmt.Sprintf("%v at %s; %s", e.Cause, e.Address, advice[e.Cause])
}

// Explain rewords Dial's error for a host with a tunnel, to which the advice about ports does not apply.
func (p Pairing) Explain(err error) error {
	failed, isDial := errors.AsType[*DialError](err)
	if _, isExact := errors.AsType[*obstacle](err); !p.Tunnelled || !isDial || isExact {
		return err
	}
	return &DialError{event.Line(p.RelayName, event.MaxName), &obstacle{
		kind: failed.Cause, what: "the laptop's tunnel to this host is down",
		advice: `the laptop opens it by itself while it is awake and its relay runs, and "peon doctor" there says why it has not`,
	}}
}

// telling ranks failures by how much they say about what is wrong.
func (e *DialError) telling() int {
	ranks := []error{ErrNothingListens, ErrNotARelay, ErrHangsUp, ErrNoAnswer, ErrWrongRelay}
	if _, ok := errors.AsType[*obstacle](e.Cause); ok {
		return len(ranks)
	}
	return slices.Index(ranks, e.Cause)
}

// An obstacle is a failure whose exact cause is known, such as a proxy's refusal.
type obstacle struct {
	kind         error // the nearest of the general ways to fail
	what, advice string
}

func (o *obstacle) Error() string { return event.Line(o.what, event.MaxText) }
func (o *obstacle) Unwrap() error { return o.kind }

// Dial returns a secured link to the first address at which the pinned relay answers. Addresses are only suggestions.
// They are tried in order, but one that hangs holds up the next only for a moment. A failure is a *DialError.
func Dial(ctx context.Context, self *Identity, relay Fingerprint, addresses iter.Seq[Address]) (*Link, Address, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeDeadline)
	defer cancel()
	var (
		attempts sync.WaitGroup
		mu       sync.Mutex
		winner   *Link
		found    Address
		failure  = &DialError{Cause: ErrNothingListens}
	)
	for address := range addresses {
		over := make(chan struct{})
		attempts.Go(func() {
			defer close(over)
			link, err := dialOne(ctx, self, relay, address)
			mu.Lock()
			defer mu.Unlock()
			switch failed := (&DialError{address.URL, err}); {
			case err == nil && winner == nil:
				winner, found = link, address
				cancel()
			case err == nil:
				link.Close()
			case failure.Address == "" || failed.telling() > failure.telling():
				failure = failed
			}
		})
		select {
		case <-over:
		case <-ctx.Done():
		case <-time.After(headStart):
		}
		if ctx.Err() != nil {
			break
		}
	}
	attempts.Wait()
	if winner == nil {
		failure.Address = cmp.Or(failure.Address, "any address")
		return nil, Address{}, failure
	}
	return winner, found, nil
}

// dialCarrier also reports whether a connection was made.
func dialCarrier(ctx context.Context, address Address) (carrier net.Conn, connected bool, err error) {
	if path, isSocket := strings.CutPrefix(address.URL, "unix:"); isSocket {
		carrier, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return carrier, err == nil, err
	}
	return dialWebSocket(ctx, address.URL, address.Stated)
}

func dialOne(ctx context.Context, self *Identity, relay Fingerprint, address Address) (link *Link, err error) {
	carrier, connected, err := dialCarrier(ctx, address)
	if err == nil {
		link, err = Secure(ctx, carrier, self, relay)
	}
	known, isKnown := errors.AsType[*obstacle](err)
	network, failedInNetwork := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return link, nil
	case isKnown:
		return nil, known
	case !connected:
		return nil, ErrNothingListens
	case errors.Is(err, ErrWrongRelay):
		return nil, ErrWrongRelay
	case ctx.Err() != nil || errors.Is(err, errSilent) || failedInNetwork && network.Timeout():
		return nil, ErrNoAnswer
	case failedInNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrHangsUp
	default:
		return nil, ErrNotARelay
	}
}
