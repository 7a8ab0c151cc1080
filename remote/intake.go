package remote

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/remote/agents"
	"peon/remote/hook"
	"peon/remote/internal/outbox"
	"peon/remote/internal/place"
)

const (
	// settingsGrace is how long a new forwarder waits for current settings before it judges by the stored ones.
	settingsGrace = time.Second
	maxReceipts   = 2048
	// oldCall is the age past which a request may well have been answered since its hook ran.
	oldCall = 2 * time.Second
)

// intake is what taking calls needs. It does slow things, such as running git, so it has a lock of its own.
type intake struct {
	mu        sync.Mutex
	projects  place.Projects
	chats     agents.ChatNames
	config    config.Cache
	receipts  map[string]receipt
	order     []string
	handed    handedCalls
	graceEnds time.Time
	// newer is told the path of a later release whose hook has called.
	newer chan string
}

// A receipt says what became of a call.
type receipt struct {
	id     string
	number uint64
	err    error
}

func newIntake() intake {
	return intake{receipts: map[string]receipt{}, newer: make(chan string, 1), graceEnds: time.Now().Add(settingsGrace)}
}

func (in *intake) remember(callID string, r receipt) {
	if len(in.order) == maxReceipts {
		delete(in.receipts, in.order[0])
		in.order = in.order[1:]
	}
	in.receipts[callID], in.order = r, append(in.order, callID)
}

func (f *Forwarder) takeCalls(ctx context.Context) {
	for {
		f.drain(ctx)
		select {
		case <-ctx.Done():
			return
		case <-f.bell:
		}
	}
}

// drain takes every call in the spool, oldest first.
func (f *Forwarder) drain(ctx context.Context) {
	grace, cancel := context.WithDeadline(ctx, f.intake.graceEnds)
	defer cancel()
	_ = f.await(grace, func() bool {
		return f.ctx != nil && !slices.ContainsFunc(f.peers, func(p *peer) bool { return !p.tried })
	})

	f.intake.mu.Lock()
	defer f.intake.mu.Unlock()
	f.takeSpool(ctx)
	if ctx.Err() != nil {
		return
	}
	f.mu.Lock()
	behind := f.behind
	f.mu.Unlock()
	if behind {
		f.update(func() { f.behind = false })
	}
}

// take turns one call into one event. The intake's lock is held.
func (f *Forwarder) take(ctx context.Context, call hook.Call, file spoolFile) {
	if call.FromNewerRelease() {
		select {
		case f.intake.newer <- call.Binary:
		default:
		}
	}
	parsed, err := parse(call)
	if err != nil {
		f.Log.Error().Err(err).Strs("args", call.Args).Msg("a hook's payload cannot be used")
		f.intake.remember(call.ID, receipt{err: err})
		if !json.Valid(call.Payload) {
			f.countLoss(call.ID, err)
		}
		return
	}
	parsed.file = file
	parsed.Report = agents.Consult(parsed.Report, call.Env, call.Time)
	if parsed.Report.Kind == event.Ended {
		f.takeLastFailure(ctx, parsed.Report, call.Time)
		defer f.intake.chats.Forget(parsed.Report.Session)
	}
	entry := f.takeParsed(ctx, call, parsed)
	f.intake.remember(call.ID, receipt{id: entry.Event.ID, number: entry.Number})
}

// takeParsed is take for a report. One that no hook made has a call with no id. The intake's lock is held.
func (f *Forwarder) takeParsed(ctx context.Context, call hook.Call, parsed parsedCall) *outbox.Entry {
	seen := f.observe(ctx, call, parsed)
	var entry *outbox.Entry
	var tab string
	f.update(func() {
		entry, tab = f.judge(seen)
		f.keepIfUnwritten(call.ID, parsed.file, entry)
	})
	if tty := seen.location.Terminal.TTY; tty != "" && tab != "" {
		if err := place.WriteTab(tty, tab); err != nil {
			f.Log.Debug().Err(err).Msg("the tab's title cannot be set")
		}
	}
	return entry
}

func (f *Forwarder) wakePeers() {
	for _, p := range f.peers {
		if p.link == nil {
			nudge(p.wake)
		}
	}
}
