package transport

import "time"

// trustedRoundTrip is the longest round trip whose pong is taken as a fresh measure.
const trustedRoundTrip = 2 * time.Second

// A peerClock tells how long frames spent on their way, without trusting either machine's date.
//
// It holds the moment, on our clock, at which the peer's link clock read zero. A frame that was held up makes that
// moment look later, never earlier, so the earliest one seen is the best. Our side is the wall clock, since only that
// one runs while a laptop sleeps.
type peerClock struct {
	zero time.Time
}

// transit returns how much longer than the quickest frame this one took.
func (c *peerClock) transit(stamp int64, now time.Time) time.Duration {
	zero := now.Round(0).Add(-time.Duration(stamp) * time.Millisecond)
	if c.zero.IsZero() || zero.Before(c.zero) {
		c.zero = zero
	}
	return zero.Sub(c.zero)
}

// measure starts afresh from a prompt pong, so that drift between the clocks does not add up.
func (c *peerClock) measure(stamp int64, now time.Time, roundTrip time.Duration) {
	if roundTrip < trustedRoundTrip {
		c.zero = time.Time{}
		c.transit(stamp, now)
	}
}
