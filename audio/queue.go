package audio

import (
	"context"
	"errors"
	"slices"
	"sync"
)

const mostWaiting = 3

var (
	// ErrMerged ends a job that was not played, because others at least as urgent had filled the queue.
	ErrMerged = errors.New("merged with the sounds already waiting")
	// ErrStopped ends a job that was not played, because the queue had stopped.
	ErrStopped = errors.New("the sound queue has stopped")
)

// A Queue plays jobs one at a time. At most three wait, the most urgent first. It is safe for concurrent use.
type Queue struct {
	wake    chan struct{}
	merging sync.WaitGroup

	mu      sync.Mutex
	jobs    []Job // the first is playing, or about to
	stopped bool
}

// NewQueue returns a queue that plays once Run is called.
func NewQueue() *Queue { return &Queue{wake: make(chan struct{}, 1)} }

// Admits reports whether a job of this urgency would find a place now.
func (q *Queue) Admits(urgency int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.stopped && q.place(urgency) <= mostWaiting
}

// Add queues a job without blocking. If that makes too many, the newest of the least urgent ends with ErrMerged.
func (q *Queue) Add(job Job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		go job.end(ErrStopped)
		return
	}
	q.jobs = slices.Insert(q.jobs, q.place(job.Urgency), job)
	if last := len(q.jobs) - 1; last > mostWaiting {
		merged := q.jobs[last]
		q.jobs = slices.Delete(q.jobs, last, last+1)
		q.merging.Go(func() { merged.end(ErrMerged) })
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// place returns where a job belongs: behind the one that plays, and behind all that are as urgent.
func (q *Queue) place(urgency int) int {
	i := len(q.jobs)
	for i > 1 && q.jobs[i-1].Urgency < urgency {
		i--
	}
	return i
}

// Run plays until ctx ends. By the time it returns, every job added before then is done.
func (q *Queue) Run(ctx context.Context) {
	ready := newStandby(ctx)
	for ctx.Err() == nil {
		job, ok := q.first()
		if !ok {
			select {
			case <-q.wake:
			case <-ctx.Done():
			}
			continue
		}
		err := job.play(ctx, ready)
		q.mu.Lock()
		q.jobs = slices.Delete(q.jobs, 0, 1)
		q.mu.Unlock()
		job.end(err)
	}
	q.mu.Lock()
	unplayed := q.jobs
	q.jobs, q.stopped = nil, true
	q.mu.Unlock()
	for _, job := range unplayed {
		job.end(ErrStopped)
	}
	q.merging.Wait()
}

func (q *Queue) first() (Job, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.jobs) == 0 {
		return Job{}, false
	}
	return q.jobs[0], true
}
