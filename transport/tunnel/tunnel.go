// Package tunnel lets a relay reach a host by itself, so that the host is heard with no terminal open.
//
// The relay runs "peon tunnel" on the host, which names a fresh Unix socket in the user's private folder. Over the
// built-in SSH client, sshd listens there. Over any other command, "peon tunnel" does, and carries the connections on
// its own input and output. Either way the forwarder dials that socket, and the usual link runs on top.
package tunnel

import (
	"context"
	"errors"
	"net"
	"time"

	"peon/internal/event"
	"peon/transport"
)

// The carriers.
const (
	CarrierSSH       = "ssh"
	CarrierSystemSSH = "system ssh"
	CarrierCommand   = "command"
)

const (
	// A tunnel is checked this often, and given up if the check takes longer than aliveDeadline. Waiting for TCP instead
	// would leave a host unheard for as long again as any outage lasted.
	aliveInterval = 2 * time.Second
	aliveDeadline = 4 * time.Second
	setupDeadline = 45 * time.Second

	firstRetry = 100 * time.Millisecond
	// An outage is retried eagerly at first, so that delivery resumes within seconds.
	eagerFor   = 5 * time.Minute
	eagerRetry = time.Second
	lazyRetry  = 15 * time.Second
	// A host that refuses the login may ban an address that keeps trying.
	firstRefusalRetry = time.Minute
	lastRefusalRetry  = 30 * time.Minute
)

// A refusal is a failure that trying again soon will not mend.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// State is how things stand with one tunnel.
type State struct {
	Up        bool
	Carrier   string
	RoundTrip time.Duration
	Problem   string
}

func (s State) String() string {
	switch {
	case s.Up:
		return "connected"
	case s.Problem == "":
		return "connecting"
	default:
		return "unreachable: " + s.Problem
	}
}

// An Observer is the relay's side of a tunnel. Report is never called twice at once.
type Observer struct {
	Serve  func(ctx context.Context, conn net.Conn, carrier string)
	Report func(State)
	// Settings returns a number that changes when the hosts' settings do. A forwarder that has gone idle is then woken to
	// fetch them, since it will need them just when the laptop cannot be asked.
	Settings func() uint64
}

// Keep holds a tunnel to a host open until ctx ends.
func Keep(ctx context.Context, route transport.Route, relay transport.Fingerprint, observer Observer) {
	state := State{Carrier: CarrierOf(route)}
	observer.Report(state)
	var retry backoff
	for {
		var upSince time.Time
		told := observer.Settings()
		err := open(ctx, route, relay, observer.Serve, func(carrier string, roundTrip time.Duration) (wake bool) {
			if upSince.IsZero() {
				upSince = time.Now()
			}
			state = State{Up: true, Carrier: carrier, RoundTrip: roundTrip}
			observer.Report(state)
			before := told
			told = observer.Settings()
			return told != before
		})
		if ctx.Err() != nil {
			return
		}
		state = State{Carrier: state.Carrier, Problem: event.Line(err.Error(), event.MaxText)}
		observer.Report(state)
		_, refused := errors.AsType[refusal](err)
		if !sleep(ctx, retry.next(refused, upSince, time.Now()), &retry, route) {
			return
		}
	}
}

// CarrierOf names the carrier that a route tries first.
func CarrierOf(route transport.Route) string {
	switch {
	case route.Command != nil:
		return CarrierCommand
	case route.SystemSSH:
		return CarrierSystemSSH
	default:
		return CarrierSSH
	}
}

// open serves one tunnel until it ends, calling alive each time that it is seen to work.
func open(ctx context.Context, route transport.Route, relay transport.Fingerprint, serve serveFunc, alive aliveFunc) error {
	if CarrierOf(route) == CarrierSSH {
		err := forward(ctx, route, relay, serve, alive)
		if !errors.Is(err, errNeedsSystemSSH) {
			return err
		}
		route.SystemSSH = true
	}
	return bridge(ctx, route, relay, serve, alive)
}

type (
	// A checkFunc makes one round trip, first waking the forwarder if asked.
	checkFunc func(wake bool) error
	serveFunc func(ctx context.Context, conn net.Conn, carrier string)
	// An aliveFunc reports whether the host's forwarder should be woken.
	aliveFunc func(carrier string, roundTrip time.Duration) (wake bool)
)

// backoff says how long to wait before the next try. Its zero value is a fresh start.
type backoff struct {
	delay, refusedDelay time.Duration
	failingSince        time.Time
}

func (b *backoff) next(refused bool, upSince, now time.Time) time.Duration {
	if !upSince.IsZero() && now.Sub(upSince) > eagerRetry || b.failingSince.IsZero() {
		*b = backoff{failingSince: now, refusedDelay: b.refusedDelay}
	}
	if !upSince.IsZero() {
		b.refusedDelay = 0
	}
	if refused {
		b.refusedDelay = min(max(2*b.refusedDelay, firstRefusalRetry), lastRefusalRetry)
		return b.refusedDelay
	}
	if b.delay = min(max(2*b.delay, firstRetry), eagerRetry); now.Sub(b.failingSince) > eagerFor {
		return lazyRetry
	}
	return b.delay
}

// sleep waits for delay, but less if the laptop wakes, changes network or gains a key. It reports false if ctx ended.
func sleep(ctx context.Context, delay time.Duration, retry *backoff, route transport.Route) bool {
	deadline := time.Now().Add(delay)
	var before string
	if delay > eagerRetry {
		before = circumstances(route)
	}
	for time.Now().Before(deadline) {
		began := time.Now().Round(0) // the wall clock runs on while the laptop sleeps
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(time.Until(deadline), aliveInterval)):
		}
		if delay > eagerRetry && (time.Since(began) > 5*aliveInterval || circumstances(route) != before) {
			retry.delay, retry.failingSince = 0, time.Time{}
			break
		}
	}
	return true
}

// watch calls check until it fails, is late, or ctx ends.
func watch(ctx context.Context, carrier string, check checkFunc, alive aliveFunc) error {
	for wake := false; ; {
		began, done, waking := time.Now(), make(chan error, 1), wake
		go func() { done <- check(waking) }() // it ends when the caller closes the connection
		select {
		case err := <-done:
			if err != nil {
				return err
			}
			if wake = alive(carrier, time.Since(began)); wake {
				continue
			}
		case <-time.After(aliveDeadline):
			return errors.New("the host stopped answering")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		select {
		case <-time.After(aliveInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
