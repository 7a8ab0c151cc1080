package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"peon/internal/config"
	"peon/internal/disk"
	"peon/internal/event"
	"peon/internal/process"
	"peon/internal/push"
	"peon/internal/taps"
	"peon/remote/agents"
	"peon/remote/internal/outbox"
	"peon/remote/internal/phone"
	"peon/transport"
)

// patrolInterval is how often the forwarder looks for what no hook will tell it, such as an agent that was killed.
const patrolInterval = 2 * time.Second

// Options are a forwarder's surroundings.
type Options struct {
	Paths config.Paths
	Log   zerolog.Logger
	Phone push.Publisher
	// Own is set when the forwarder runs inside a relay, which then hears this machine unless it is paired.
	Own *OwnRelay
	// Now is the clock and Dial the network. Nil means the real ones.
	Now  func() time.Time
	Dial func(context.Context, *transport.Identity, transport.Fingerprint, iter.Seq[transport.Address]) (*transport.Link, transport.Address, error)
	// OnSettings, if set, is told of settings from a relay.
	OnSettings func(transport.Settings)
}

// An OwnRelay is the relay that a forwarder runs inside.
type OwnRelay struct {
	Connect  func() net.Conn
	Settings func() transport.Settings
	// Identity, if set, is the relay's key, which may not be the stored one.
	Identity *transport.Identity
}

// A Forwarder owns one origin's state. The caller makes sure that there is only one; Serve does.
type Forwarder struct {
	Options
	identity *transport.Identity
	keyless  bool   // identity is a temporary one
	machine  string // the folder of this machine's files, which stays the same if the machine is renamed
	stream   string // begins the id of every event that this run makes
	workers  sync.WaitGroup
	intake   intake
	bell     chan struct{}
	taps     *taps.Listener

	mu       sync.Mutex
	ctx      context.Context
	started  time.Time
	box      *outbox.Box
	peers    []*peer
	stated   string // the relay's address, from the newest hook's environment
	sending  map[string]bool
	watchers map[string]*watcher // by session
	paused   string              // the reason that this machine is silent for now
	behind   bool                // the spool is being worked through, and holds calls from some time ago
	answers  answers
	changed  chan struct{} // closed and replaced whenever an ack or a link comes
	timer    *time.Timer
	active   time.Time
	problem  error               // with the disk
	kept     map[string]keptCall // by the call's id
	stuck    map[string]string   // why each file in the spool cannot be taken

	pairingsUnread bool
	spoolFailed    atomic.Bool // a hook has had to hand its call over
}

func outboxFile(paths config.Paths) string { return paths.OnThisMachine("outbox.jsonl") }

// NewForwarder reads the origin's state.
func NewForwarder(options Options) (*Forwarder, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Dial == nil {
		options.Dial = transport.Dial
	}
	f := &Forwarder{
		Options: options, machine: options.Paths.OnThisMachine(), stream: strings.ToLower(rand.Text()[:10]), started: options.Now(), active: time.Now(),
		bell: make(chan struct{}, 1), sending: map[string]bool{}, watchers: map[string]*watcher{}, changed: make(chan struct{}),
		timer: time.NewTimer(patrolInterval), intake: newIntake(), kept: map[string]keptCall{}, answers: newAnswers(),
	}
	var err error
	f.identity, err = f.loadIdentity()
	if err != nil {
		return nil, err
	}
	if _, err := transport.LoadPairings(f.Paths); err != nil && !errors.Is(err, disk.ErrDamaged) {
		return nil, err
	}
	f.box, err = outbox.Open(outboxFile(f.Paths))
	if err != nil {
		return nil, err
	}
	if f.box.Damaged > 0 {
		f.Log.Error().Int("lines", f.box.Damaged).Int("dropped_in_all", f.box.Dropped).Msg("the spool's journal was damaged, and has been rebuilt")
	}
	f.anchorTimes(f.started)
	f.taps = f.newListener()
	f.behind = f.untaken() > 0
	return f, nil
}

// anchorTimes puts stored times on the monotonic clock, so that from here on a change of date ages nothing, and brings
// back any that lie in the future, whose timers would otherwise wait for it.
func (f *Forwarder) anchorTimes(now time.Time) {
	anchor := func(at *time.Time) { *at = now.Add(-max(0, now.Sub(*at))) }
	anchor(&f.started)
	for i := range f.box.Entries {
		anchor(&f.box.Entries[i].At)
	}
	for _, alert := range f.box.Alerts {
		anchor(&alert.At)
		for _, due := range []*time.Time{&alert.RetryAt, &alert.RelayUntil} {
			if !due.IsZero() {
				*due = now.Add(min(due.Sub(now), phone.LongestPause(*alert)))
			}
		}
	}
}

// Ring tells the forwarder that the spool has changed. It never waits.
func (f *Forwarder) Ring() { nudge(f.bell) }

func nudge(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// Run forwards until ctx ends. It is called once.
func (f *Forwarder) Run(ctx context.Context) {
	defer f.update(func() { f.box.Close() }) // a held hook may still be being served
	defer f.workers.Wait()
	f.update(func() {
		f.ctx = ctx
		f.followSwitch()
		f.followPairings()
		f.followPause(f.pauseReason(f.Paths.Home))
		f.finishCutAnswers()
		for key := range f.box.Sessions {
			f.watch(key)
		}
		f.announceChange()
	})
	f.workers.Go(func() { f.takeCalls(ctx) })
	f.workers.Go(func() { f.taps.Run(ctx) })
	patrol := time.NewTimer(time.Until(process.NextBeat(patrolInterval)))
	defer patrol.Stop()
	for {
		select {
		case <-ctx.Done():
			f.update(func() {}) // after this, nothing starts a worker
			return
		case <-f.timer.C:
			f.update(func() {})
		case <-patrol.C:
			patrol.Reset(time.Until(process.NextBeat(patrolInterval)))
			f.Ring() // in case one was missed
			f.update(func() {
				f.anchorTimes(f.Now())
				f.catchUp()
				if f.pairingsUnread {
					f.followPairings()
				}
				f.endDeadSessions()
				f.followSwitch()
				f.followPause(f.pauseReason(f.Paths.Home))
			})
		}
	}
}

// update makes a change under the lock, and then does whatever has become due.
func (f *Forwarder) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	if !f.running() {
		return
	}
	if overflow, over := f.box.Overflow(f.Now()); over {
		f.Log.Debug().Int("in_all", overflow.Dropped).Msg("the spool is past its limits, so its least important events were dropped")
		f.apply(overflow)
	}
	f.keepButtons()
	next := min(f.mendPhone(), f.askPresence())
	for _, p := range f.peers {
		next = min(next, f.feed(p))
	}
	f.timer.Reset(next)
}

// pauseReason says why this machine is silent for now, if it is. A laptop's own pause is its relay's to apply.
func (f *Forwarder) pauseReason(home string) string {
	switch p := f.primary(); {
	case agents.Muted(home):
		return "claude-notifier's mute file exists"
	case (p == nil || !p.own) && config.ReadPause(f.Paths).Active(f.Now()):
		return "paused on this host"
	}
	return ""
}

// followPause tells the relays when a pause on this machine begins or ends over open waits.
func (f *Forwarder) followPause(reason string) {
	if reason == f.paused {
		return
	}
	f.paused = reason
	for key, session := range f.box.Sessions {
		if len(session.Waits) > 0 {
			f.sessionChanged(key)
		}
	}
}

func (f *Forwarder) running() bool { return f.ctx != nil && f.ctx.Err() == nil }

// never is the delay of something that is not due at all.
const never = 24 * time.Hour

func (f *Forwarder) apply(change outbox.Change) {
	err := f.box.Apply(change)
	if err != nil && f.problem == nil {
		f.Log.Error().Err(err).Msg("the spool cannot be written, so events are held in memory")
	}
	f.problem = err
	if change.Call == "" && change.Entry != nil && change.Entry.MustLast() {
		f.Ring() // the intake flushes
	}
	for key := range change.Sessions {
		f.sessionChanged(key)
	}
	f.Log.Debug().Uint64("last", f.box.Last).Uint64("delivered", f.box.Floor).Msg("state stored")
}

func (f *Forwarder) sessionChanged(key string) {
	for _, p := range f.peers {
		p.sessionChanged(key)
	}
	f.pruneOffers(key)
	f.watch(key)
}

// catchUp writes what a full disk refused, once there is room. If the home has been deleted, it is not made again.
func (f *Forwarder) catchUp() {
	if disk.Exists(f.machine) {
		f.problem = f.box.CatchUp()
	}
}

// holdsUnwritten reports whether any event would be lost with this process.
func (f *Forwarder) holdsUnwritten() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.problem != nil && len(f.box.Entries) > 0 || len(f.intake.handed.waiting()) > 0
}

// nextEntry makes the entry that the next change must hold.
func (f *Forwarder) nextEntry(at time.Time) *outbox.Entry {
	number := f.box.Last + 1
	return &outbox.Entry{Number: number, At: at, Event: event.Event{ID: f.stream + "-" + strconv.FormatUint(number, 10)}}
}

func (f *Forwarder) announceChange() {
	close(f.changed)
	f.changed = make(chan struct{})
}

// await returns once ready, which runs under the lock, holds.
func (f *Forwarder) await(ctx context.Context, ready func() bool) error {
	for {
		f.mu.Lock()
		done, changed := ready(), f.changed
		f.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// idleFor returns how long there has been no live session, timer or event to deliver.
func (f *Forwarder) idleFor() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	hasRelay := f.primary() != nil
	if hasRelay && len(f.box.Entries)+len(f.box.Sessions) > 0 || len(f.box.Alerts) > 0 {
		f.active = time.Now()
	}
	return time.Since(f.active)
}
