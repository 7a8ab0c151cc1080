package transport

import "time"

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

// correct keeps drift between the clocks from adding up: a pong was on its way for no longer than its round trip.
func (c *peerClock) correct(stamp int64, now time.Time, roundTrip time.Duration) {
	if excess := c.transit(stamp, now) - roundTrip; excess > 0 {
		c.zero = c.zero.Add(excess)
	}
}
