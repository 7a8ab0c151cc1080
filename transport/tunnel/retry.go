package tunnel

import (
	"context"
	"time"

	"peon/transport"
)

const (
	firstRetry = 100 * time.Millisecond
	// An outage is retried eagerly at first, so that delivery resumes within seconds.
	eagerFor   = 5 * time.Minute
	eagerRetry = time.Second
	lazyRetry  = 15 * time.Second
	// Tries that a server counts are spread out, so that they leave room under its limit for the user's own ssh.
	firstCountedRetry = 2 * time.Second
	countedRetry      = 8 * time.Second
	// A host that refuses the login may ban an address that keeps trying, and an agent asks its person each time.
	firstRefusalRetry = time.Minute
	lastRefusalRetry  = 30 * time.Minute
)

// An outcome is how a try ended.
type outcome int

const (
	dropped   outcome = iota // it had been up
	uncounted                // it reached no SSH server
	counted                  // it reached one, or its firewall
	refused
)

// backoff says how long to wait before the next try. Its zero value is a fresh start.
type backoff struct {
	delay, countedDelay, refusedDelay time.Duration
	failingSince, lastDrop            time.Time
}

func (b *backoff) next(ending outcome, now time.Time) time.Duration {
	if b.failingSince.IsZero() {
		b.failingSince = now
	}
	switch {
	case ending == dropped:
		delay := firstRetry
		if now.Sub(b.lastDrop) < 2*eagerRetry { // a tunnel that dies as it opens must not spin
			delay = min(2*b.delay, eagerRetry)
		}
		*b = backoff{delay: delay, failingSince: now, lastDrop: now}
		return delay
	case ending == refused:
		b.refusedDelay = min(max(2*b.refusedDelay, firstRefusalRetry), lastRefusalRetry)
		return b.refusedDelay
	case now.Sub(b.failingSince) > eagerFor:
		return lazyRetry
	case ending == counted:
		b.countedDelay = min(max(4*b.countedDelay, firstCountedRetry), countedRetry)
		return b.countedDelay
	default:
		b.delay = min(max(2*b.delay, firstRetry), eagerRetry)
		return b.delay
	}
}

// sleep waits for delay or the end of ctx, but less if the laptop wakes, changes network or gains a key, which it reports.
func sleep(ctx context.Context, delay time.Duration, route transport.Route) (changed bool) {
	deadline, long := time.Now().Add(delay), delay > aliveInterval
	var before string
	if long {
		before = circumstances(route)
	}
	for time.Now().Before(deadline) {
		began := time.Now().Round(0) // the wall clock runs on while the laptop sleeps
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(time.Until(deadline), aliveInterval)):
		}
		if long && (time.Since(began) > 5*aliveInterval || circumstances(route) != before) {
			return true
		}
	}
	return false
}
