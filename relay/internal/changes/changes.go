// Package changes lets one part wait for another to change, without either knowing of the other.
package changes

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"peon/internal/process"
)

const (
	// A follower looks at everything each time, so after a run of changes it takes the rest in batches.
	unbatchedChanges = 16
	batchInterval    = 50 * time.Millisecond

	// What a change sets off, such as a first retry, is over within settleTime.
	settleTime   = 5 * time.Second
	quickRecheck = time.Second
	idleRecheck  = 2 * time.Second
)

// A Feed counts changes.
type Feed struct {
	mu      sync.Mutex
	serial  uint64
	changed chan struct{}
	last    time.Time
}

// NewFeed returns a feed with no changes yet.
func NewFeed() *Feed { return &Feed{changed: make(chan struct{})} }

// Announce wakes all who wait.
func (f *Feed) Announce() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.serial, f.changed, f.last = f.serial+1, make(chan struct{}), time.Now()
}

// Current returns the count so far, and a channel that closes at the next change.
func (f *Feed) Current() (serial uint64, next <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.serial, f.changed
}

// After returns the count once it differs from seen, or when ctx ends.
func (f *Feed) After(ctx context.Context, seen uint64) uint64 {
	for {
		serial, next := f.Current()
		if serial != seen || ctx.Err() != nil {
			return serial
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}

// Recheck returns how soon a follower should compare things with the clock. Once they have settled, that falls together
// with the process's other chores.
func (f *Feed) Recheck() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.last) < settleTime {
		return quickRecheck
	}
	return max(time.Until(process.NextBeat(idleRecheck)), time.Nanosecond)
}

// Follow calls mend at once and after every change, until ctx ends. mend returns how soon to call it even with no change,
// or 0 for never.
func (f *Feed) Follow(ctx context.Context, mend func() time.Duration) {
	pace := rate.NewLimiter(rate.Every(batchInterval), unbatchedChanges)
	for ctx.Err() == nil {
		_, next := f.Current()
		var due <-chan time.Time
		if delay := mend(); delay > 0 {
			due = time.After(delay)
		}
		select {
		case <-ctx.Done():
		case <-next:
			_ = pace.Wait(ctx)
		case <-due:
		}
	}
}
