package answers

import (
	"context"
	"slices"
	"sync"
	"time"

	"peon/relay/internal/changes"
	"peon/relay/internal/inbox"
)

const (
	checkInterval = time.Second
	// longStall is how late a check must be to count.
	longStall = 2 * time.Second
)

// Stalls notices when this process has been frozen. A banner's press carries no time, and is queued for as long as the
// relay does not read it, so one that is read just after a stall may be of any age. The zero value is ready for use.
type Stalls struct {
	mu         sync.Mutex
	due, ended time.Time
}

// Watch checks on this process for as long as any request can be answered, until ctx ends.
func (s *Stalls) Watch(ctx context.Context, waitsChanged *changes.Feed, waits *inbox.Inbox) {
	waitsChanged.Follow(ctx, func() time.Duration {
		return s.check(time.Now(), slices.ContainsFunc(waits.Open(), func(w inbox.OpenWait) bool { return w.Answerable }))
	})
}

func (s *Stalls) check(now time.Time, again bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overdue(now) {
		s.ended = now
	}
	if !again {
		s.due = time.Time{}
		return 0
	}
	s.due = now.Round(0).Add(checkInterval) // by the wall clock, which also counts sleep
	return checkInterval
}

func (s *Stalls) overdue(now time.Time) bool { return !s.due.IsZero() && now.Sub(s.due) > longStall }

// Lately reports whether a stall has only just ended.
func (s *Stalls) Lately(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.overdue(now) || now.Sub(s.ended) < checkInterval
}
