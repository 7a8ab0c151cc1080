package transport

import (
	"testing"
	"time"
)

func TestAPongCorrectsDriftAndHidesNoDelay(t *testing.T) {
	const stamp = 10_000
	for name, c := range map[string]struct{ late, roundTrip, transit time.Duration }{
		"a pong held up with the frames behind it": {1500 * time.Millisecond, 1500 * time.Millisecond, 1500 * time.Millisecond},
		"our clock has gained":                     {3 * time.Second, time.Millisecond, time.Millisecond},
		"our clock has lost":                       {-3 * time.Second, time.Millisecond, 0},
		"a ping held up":                           {0, 20 * time.Second, 0},
	} {
		var clock peerClock
		opened := time.Unix(1e9, 0)
		clock.transit(0, opened)
		now := opened.Add(stamp*time.Millisecond + c.late)
		clock.correct(stamp, now, c.roundTrip)
		if got := clock.transit(stamp, now); got != c.transit {
			t.Errorf("%s: the next frame took %v, want %v", name, got, c.transit)
		}
	}
}
