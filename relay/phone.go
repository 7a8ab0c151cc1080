package relay

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"peon/internal/config"
	"peon/internal/disk"
	"peon/internal/event"
	"peon/internal/ipc"
	"peon/internal/push"
	"peon/relay/history"
	"peon/relay/internal/decide"
)

const (
	pushDeadline = 35 * time.Second
	// pushMemory is how long the outcome of a push is kept for its origin to collect.
	pushMemory = time.Minute
	maxPushes  = 250 // for each host

	sensesLife     = time.Second
	sensesDeadline = time.Second
)

type pushesState struct {
	mu     sync.Mutex
	recent map[history.Ref]*pushOutcome
	byHost map[string]int
}

type pushOutcome struct {
	over chan struct{}
	err  error
}

// push takes on a message that an origin has decided to send. The relay decides nothing, except that pause holds.
func (c caller) push(_ context.Context, message push.Message) (ipc.None, error) {
	message = message.Bounded()
	ref, p := history.Ref{Key: string(c.key), ID: message.ID}, &c.pushes
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.recent[ref]; known != nil && !known.failed() || c.history.Pushed(ref) {
		return ipc.None{}, nil
	}
	if p.byHost[ref.Key] >= maxPushes {
		return ipc.None{}, errors.New("too many pushes at once")
	}
	if p.recent == nil {
		p.recent, p.byHost = map[history.Ref]*pushOutcome{}, map[string]int{}
	}
	outcome := &pushOutcome{over: make(chan struct{})}
	p.recent[ref] = outcome
	p.byHost[ref.Key]++
	c.workers.Go(func() {
		outcome.err = c.sendPush(ref, message)
		close(outcome.over)
		select {
		case <-c.ctx.Done():
		case <-time.After(pushMemory):
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.byHost[ref.Key]--; p.recent[ref] == outcome {
			delete(p.recent, ref)
		}
	})
	return ipc.None{}, nil
}

func (o *pushOutcome) failed() bool {
	select {
	case <-o.over:
		return o.err != nil
	default:
		return false
	}
}

func (r *Relay) sendPush(ref history.Ref, message push.Message) error {
	settings, paused := r.current()
	if paused || !settings.Mobile.On() {
		r.notePhone(ref, "held back: paused or switched off")
		return errors.New("paused or switched off")
	}
	ctx, cancel := context.WithTimeout(r.ctx, pushDeadline)
	defer cancel()
	err := r.Phone.Send(ctx, settings.Mobile, message)
	switch {
	case err == nil:
		r.notePhone(ref, history.PhoneSent)
	case errors.Is(err, push.ErrAnswered):
		r.notePhone(ref, "held back: "+err.Error())
	case r.ctx.Err() == nil:
		r.notePhone(ref, history.PhoneFailed+err.Error())
	}
	return err
}

func (r *Relay) notePhone(ref history.Ref, outcome string) {
	amendment := history.Amendment{Ref: ref, Phone: event.Line(outcome, event.MaxText)}
	if reason, failed := strings.CutPrefix(amendment.Phone, history.PhoneFailed); failed {
		amendment.Error = "phone: " + reason
	}
	r.amend(amendment)
}

func (c caller) pushResult(ctx context.Context, id string) (ipc.None, error) {
	ref := history.Ref{Key: string(c.key), ID: id}
	c.pushes.mu.Lock()
	outcome := c.pushes.recent[ref]
	c.pushes.mu.Unlock()
	if outcome == nil {
		if c.history.Pushed(ref) {
			return ipc.None{}, nil
		}
		return ipc.None{}, errors.New("no such push")
	}
	select {
	case <-outcome.over:
		return ipc.None{}, outcome.err
	case <-ctx.Done():
		return ipc.None{}, ctx.Err()
	}
}

// clearPush clears only what this host sent.
func (c caller) clearPush(ctx context.Context, id string) (ipc.None, error) {
	settings, _ := c.current()
	if !settings.Mobile.On() || !c.history.Seen(history.Ref{Key: string(c.key), ID: id}) {
		return ipc.None{}, errors.New("no such push")
	}
	return ipc.None{}, c.Phone.Clear(ctx, settings.Mobile, id)
}

type presenceState struct {
	mu     sync.Mutex
	senses decide.Senses
	sensed time.Time
}

func presenceFile(paths config.Paths) string { return paths.Stored("presence.json") }

// SetPresence records that the person said that they are away, or back. Nil leaves it to the system again.
func SetPresence(paths config.Paths, away *bool) error {
	return disk.Update(presenceFile(paths), func(override *decide.Override) error {
		if *override = (decide.Override{}); away != nil {
			*override = decide.Override{Away: *away, At: time.Now()}
		}
		return nil
	})
}

// away asks the system at most once a second, and only when there is an alert to decide.
func (r *Relay) away(ctx context.Context, settings *config.Settings) (away bool, why string) {
	p := &r.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Now().Round(0).Sub(p.sensed).Abs() > sensesLife {
		ctx, cancel := context.WithTimeout(ctx, sensesDeadline)
		defer cancel()
		idle, locked, err := r.Desk.Idle(ctx)
		p.senses, p.sensed = decide.Senses{Known: err == nil, Idle: idle, Locked: locked}, r.Now()
	}
	override, _ := disk.Load[decide.Override](presenceFile(r.Paths))
	return decide.Away(override, p.senses, settings.AwayAfter.Duration(), r.Now())
}
