package changes

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// follow returns when a follower of f looked, while act ran.
func follow(f *Feed, again func() time.Duration, act func()) (looks []time.Time) {
	ctx, stop := context.WithCancel(context.Background())
	over := make(chan struct{})
	go func() {
		defer close(over)
		f.Follow(ctx, func() time.Duration {
			looks = append(looks, time.Now())
			return again()
		})
	}()
	act()
	stop()
	<-over
	return looks
}

func TestARunOfChangesIsTakenInBatchesAndItsLastIsNotMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := NewFeed()
		var last time.Time
		looks := follow(f, func() time.Duration { return 0 }, func() {
			for range 1000 {
				time.Sleep(time.Millisecond)
				last = time.Now()
				f.Announce()
			}
			time.Sleep(time.Minute)
		})
		if len(looks) < unbatchedChanges || len(looks) > 40 {
			t.Errorf("it looked %d times at a second of changes", len(looks))
		}
		if lag := looks[len(looks)-1].Sub(last); lag < 0 || lag > batchInterval {
			t.Errorf("its last look came %s after the last change", lag)
		}
	})
}

func TestRechecksSettleOnTheBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(300 * time.Millisecond)
		f, began := NewFeed(), time.Now()
		f.Announce()
		looks := follow(f, f.Recheck, func() { time.Sleep(time.Minute) })
		if first := looks[1].Sub(began); first != quickRecheck {
			t.Errorf("the first recheck came after %s", first)
		}
		if last := looks[len(looks)-1]; !last.Equal(last.Truncate(idleRecheck)) || len(looks) > 35 {
			t.Errorf("it looked %d times in a minute, last at %s", len(looks), last)
		}
	})
}
