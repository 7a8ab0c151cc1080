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
	recent []*outcome // guarded by the relay's deciding lock, so that a test is known as soon as it is recorded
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

// result takes no id to mean the host's newest test: a forwarder does not know the ids that the one before it gave out.
func (c caller) result(ctx context.Context, id string) (transport.Result, error) {
	var found *outcome
	c.deciding.Lock()
	for _, o := range c.results.recent {
		if o.ref.Key == string(c.key) && (o.ref.ID == id || id == "") {
			found = o
		}
	}
	c.deciding.Unlock()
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
