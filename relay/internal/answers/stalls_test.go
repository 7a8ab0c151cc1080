package answers

import (
	"testing"
	"time"
)

func TestAPressIsDoubtedOnlyJustAfterAStall(t *testing.T) {
	var stalls Stalls
	expect := func(when string, second int64, want bool) {
		t.Helper()
		if got := stalls.Lately(time.Unix(second, 0)); got != want {
			t.Errorf("%s: %v", when, got)
		}
	}
	stalls.check(time.Unix(0, 0), true)
	expect("in good time", 1, false)
	expect("read before the check that follows the stall", 60, true)
	stalls.check(time.Unix(60, 0), true)
	expect("read after it", 60, true)
	expect("pressed again", 62, false)
	stalls.check(time.Unix(62, 0), false)
	stalls.check(time.Unix(600, 0), true)
	expect("after a time with nothing to answer", 600, false)
}
