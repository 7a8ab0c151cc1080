package local

import (
	"context"
	"sync"
	"time"
)

// A recent keeps the answer to a slow question for a while. The search outlives a caller who gives up, so the next
// caller has the answer at once.
type recent[T any] struct {
	find  func(context.Context) (T, error)
	lasts time.Duration

	mu     sync.Mutex
	latest *search[T]
}

type search[T any] struct {
	began  time.Time
	done   chan struct{}
	answer T
	err    error
}

func (r *recent[T]) get(ctx context.Context) (none T, err error) {
	r.mu.Lock()
	if r.latest == nil || time.Since(r.latest.began).Abs() > r.lasts {
		s := &search[T]{began: time.Now().Round(0), done: make(chan struct{})} // by the wall clock, which counts sleep
		r.latest = s
		go func() {
			defer close(s.done)
			ctx, cancel := context.WithTimeout(context.Background(), r.lasts)
			defer cancel()
			s.answer, s.err = r.find(ctx)
		}()
	}
	s := r.latest
	r.mu.Unlock()
	select {
	case <-s.done:
		return s.answer, s.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
