package tunnel

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestOutagesAreRetriedEagerlyAndRefusalsRarely(t *testing.T) {
	var retry backoff
	now := time.Now()
	later := now.Add(time.Hour)
	got := []time.Duration{
		retry.next(uncounted, now), retry.next(uncounted, now), retry.next(counted, now), retry.next(counted, now),
		retry.next(uncounted, now.Add(eagerFor+1)), retry.next(refused, now), retry.next(refused, now),
		retry.next(dropped, later), retry.next(dropped, later), retry.next(refused, later),
	}
	want := []time.Duration{
		firstRetry, 2 * firstRetry, firstCountedRetry, countedRetry,
		lazyRetry, time.Minute, 2 * time.Minute,
		firstRetry, 2 * firstRetry, time.Minute,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoRunOfFailuresMakesSixConnectionsInThirtySeconds(t *testing.T) {
	for seed := range uint64(200) {
		random, now := rand.New(rand.NewPCG(seed, 0)), time.Unix(0, 0)
		var log connectionLog
		var retry backoff
		var made []time.Time
		for hurry := urgent; len(made) < 50; {
			if wait := log.addOrWait(connection{"server", "devbox", now}, hurry); wait > 0 {
				now = now.Add(wait)
				continue
			}
			made = append(made, now)
			ending := []outcome{dropped, dropped, counted}[random.IntN(3)]
			hurry = map[outcome]haste{dropped: first, counted: again}[ending]
			now = now.Add(time.Duration(random.IntN(3000)) * time.Millisecond)
			now = now.Add(retry.next(ending, now))
		}
		for i := range made[5:] {
			if span := made[i+5].Sub(made[i]); span <= 30*time.Second {
				t.Fatalf("seed %d: six connections in %v", seed, span)
			}
		}
	}
}

func TestAFleetBehindOneJumpHostComesBackAtOnceAndThenSharesTheLimit(t *testing.T) {
	now := time.Now()
	var recent []connection
	for _, route := range []string{"a", "b", "c", "d", "e"} {
		recent = append(recent, connection{"jump", route, now})
	}
	got := []time.Duration{
		waitBefore(connection{"jump", "f", now}, first, recent),
		waitBefore(connection{"jump", "a", now}, again, recent),
		waitBefore(connection{"other", "g", now}, again, recent),
	}
	if want := []time.Duration{0, limitWindow, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
