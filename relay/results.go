package relay

import (
	"context"
	"errors"
	"sync"

	"peon/internal/event"
	"peon/relay/history"
	"peon/transport"
)

const maxResults = 16

// resultsState follows the outputs of test events, so that "peon test" can say what really happened.
type resultsState struct {
	mu     sync.Mutex
	recent []*outcome
}

type outcome struct {
	ref  history.Ref
	over chan struct{}

	mu      sync.Mutex
	pending int
	result  transport.Result
}

// track returns nil, which finish accepts, for any event but a test.
func (s *resultsState) track(a arrival, p plan, showing bool) *outcome {
	if a.event.Kind != event.Test {
		return nil
	}
	row := p.entry.Row
	o := &outcome{ref: a.ref(), over: make(chan struct{}), pending: 1}
	o.result = transport.Result{Host: row.Host, Sound: row.Sound, Banner: row.Notified, Reason: row.Reason}
	for _, started := range []bool{p.parts != nil, showing} {
		if started {
			o.pending++
		}
	}
	o.finish(history.Amendment{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = append(s.recent[max(0, len(s.recent)+1-maxResults):], o)
	return o
}

func (o *outcome) finish(amendment history.Amendment) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if amendment.Error != "" {
		o.result.Errors = append(o.result.Errors, amendment.Error)
	}
	o.result.Reason = event.Join("; ", o.result.Reason, amendment.Reason)
	if o.pending--; o.pending == 0 {
		close(o.over)
	}
}

func (c caller) result(ctx context.Context, id string) (transport.Result, error) {
	var found *outcome
	c.results.mu.Lock()
	for _, o := range c.results.recent {
		if o.ref == (history.Ref{Key: string(c.key), ID: id}) {
			found = o
		}
	}
	c.results.mu.Unlock()
	if found == nil {
		return transport.Result{}, errors.New("the relay does not know that test; it may have restarted")
	}
	select {
	case <-found.over:
		return found.result, nil
	case <-ctx.Done():
		return transport.Result{}, ctx.Err()
	}
}
