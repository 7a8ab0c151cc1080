package audio

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestEveryJobIsDoneOnce(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	queue := NewQueue()
	var work, jobs sync.WaitGroup
	var callers sync.Mutex // Done may take a lock that Add's caller holds
	var done [2000]atomic.Int32
	work.Go(func() { queue.Run(ctx) })
	jobs.Add(len(done))
	for i := range done {
		work.Go(func() {
			callers.Lock()
			defer callers.Unlock()
			queue.Add(Job{Urgency: i % 5, Done: func(err error) {
				callers.Lock()
				defer callers.Unlock()
				if err != nil && !errors.Is(err, ErrMerged) && !errors.Is(err, ErrStopped) {
					t.Error(err)
				}
				if done[i].Add(1) == 1 {
					jobs.Done()
				}
			}})
			if i == len(done)/2 {
				stop()
			}
		})
	}
	work.Wait()
	jobs.Wait()
	stop()
	for i := range done {
		if count := done[i].Load(); count != 1 {
			t.Errorf("job %d was done %d times", i, count)
		}
	}
	if queue.Admits(9) {
		t.Error("a stopped queue admits jobs")
	}
}
