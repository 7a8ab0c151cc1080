package push

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"peon/internal/config"
	"peon/ntfy"
)

const (
	// mergeWindow is the least time between two pushes. What arrives meanwhile goes out as one.
	mergeWindow = 2 * time.Second
	// outcomeDeadline bounds a Send or Clear, queueing and retries included.
	outcomeDeadline = 28 * time.Second
	maxQueued       = 256
)

// ErrAnswered is the outcome of a message that was cleared while it still waited its turn.
var ErrAnswered = errors.New("answered before it was sent")

var errStopped = errors.New("peon stopped before it was sent")

// A Sender delivers pushes one at a time. It is safe for concurrent use, and does nothing until Run is called.
type Sender struct {
	courier courier // Run's alone
	wake    chan struct{}

	mu      sync.Mutex
	queue   []*job
	stopped bool
}

// A job is one caller's Send or Clear. It is abandoned once ctx ends.
type job struct {
	ctx      context.Context
	mobile   config.Mobile
	message  Message
	clearing bool
	caught   bool // the message to clear was taken out of the queue
	outcome  chan error
}

// NewSender returns a sender that keeps its counts and back-off in the file at ledgerPath.
func NewSender(ledgerPath string) *Sender {
	return &Sender{wake: make(chan struct{}, 1), courier: courier{ledgerPath: ledgerPath, client: &http.Client{
		// A kept connection would be dead after the laptop sleeps.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// A redirect turns a POST into a GET, whose success means nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}}
}

// Send returns once the service has taken m, alone or merged with others, or with the reason that it has not.
// No request for m starts after ctx has ended.
func (s *Sender) Send(ctx context.Context, mobile config.Mobile, m Message) error {
	if err := Check(mobile); err != nil {
		return err
	}
	if m = m.Bounded(); m.ID == "" {
		m.ID = rand.Text() // so that a retry replaces its first copy
	}
	return s.await(&job{ctx: ctx, mobile: mobile, message: m})
}

// Clear takes a message off the phone, unless the service cannot or it was merged with others that still stand.
func (s *Sender) Clear(ctx context.Context, mobile config.Mobile, id string) error {
	if Check(mobile) != nil || !ntfy.ValidName(id) {
		return nil
	}
	unsent := s.take(func(j *job) bool { return !j.clearing && j.message.ID == id })
	for _, j := range unsent {
		j.outcome <- ErrAnswered
	}
	return s.await(&job{ctx: ctx, mobile: mobile, message: Message{ID: id}, clearing: true, caught: len(unsent) > 0})
}

func (s *Sender) await(j *job) error {
	ctx, cancel := context.WithTimeout(j.ctx, outcomeDeadline)
	defer cancel()
	j.ctx, j.outcome = ctx, make(chan error, 1)
	if err := s.enqueue(j); err != nil {
		return err
	}
	select {
	case err := <-j.outcome:
		return err
	case <-ctx.Done():
		s.take(func(queued *job) bool { return queued == j })
		return explain(j.mobile, ctx.Err())
	}
}

func (s *Sender) enqueue(j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stopped:
		return errStopped
	case len(s.queue) >= maxQueued:
		return errors.New("held back: too many pushes are waiting")
	}
	s.queue = append(s.queue, j)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

// take removes the jobs that match from the queue, and returns them in order.
func (s *Sender) take(match func(*job) bool) (taken []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.DeleteFunc(s.queue, func(j *job) bool {
		if !match(j) {
			return false
		}
		taken = append(taken, j)
		return true
	})
	return taken
}

func (s *Sender) next() *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		return nil
	}
	return s.queue[0]
}

// Run sends until ctx ends. It is called once.
func (s *Sender) Run(ctx context.Context) {
	defer s.stop()
	for ctx.Err() == nil {
		if first := s.next(); first != nil {
			s.serve(ctx, first)
			continue
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// serve carries out first, along with every message that can be merged with it.
func (s *Sender) serve(ctx context.Context, first *job) {
	// A hold that ends soon enough is waited out, so that what arrives during it is late and not lost.
	deadline, _ := first.ctx.Deadline()
	if until := s.courier.read(first.mobile).HeldUntil; until.Add(attemptDeadline).Before(deadline) && !sleep(ctx, time.Until(until)) {
		return
	}
	if first.clearing {
		for _, j := range s.take(func(j *job) bool { return j == first }) {
			j.outcome <- s.courier.clear(ctx, j)
		}
		return
	}
	batch := s.take(func(j *job) bool { return !j.clearing && j.mobile == first.mobile })
	if len(batch) == 0 {
		return
	}
	err := s.courier.send(ctx, batch)
	for _, j := range batch {
		j.outcome <- err
	}
	sleep(ctx, mergeWindow)
}

func (s *Sender) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.queue {
		j.outcome <- errStopped
	}
	s.queue, s.stopped = nil, true
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
