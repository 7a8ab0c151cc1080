// Package relay is the laptop's daemon. It accepts links, records each event once, decides what it deserves, and hands
// that to the outputs.
//
// An event is recorded, with its decision, before it is acknowledged. Outputs never hold up the record or each other.
// The relay's port serves only links and /health, since every remote can reach it; control is on a private socket.
package relay

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"peon/audio"
	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/push"
	"peon/relay/history"
	"peon/transport"
)

// saveDelay gathers changes to what is only worth keeping, such as the list of sessions, into one write.
const saveDelay = time.Second

// Options are a relay's surroundings.
type Options struct {
	Paths config.Paths
	Log   zerolog.Logger
	Desk  Desk
	Phone push.Publisher
	// Now is the wall clock. Nil means the real one.
	Now func() time.Time
	// OnSettings, if set, is told of the settings at the start and whenever they change.
	OnSettings func(config.Settings)
}

// A Relay is the part of the daemon that has no listener. Serve adds those.
type Relay struct {
	Options
	identity *transport.Identity
	history  *history.Log
	library  *packs.Library
	clips    audio.Cache
	config   config.Cache

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	settings settingsState
	hosts    hostsState
	voice    voiceState
	banners  bannerState
	results  resultsState
	pushes   pushesState
	presence presenceState
	problems problemsState
	changes  changeFeed
	unsaved  chan struct{}

	// deciding makes the check for a repeat, the decision and its record one step.
	deciding sync.Mutex
}

// Start reads what earlier relays stored, and starts the outputs. The caller makes sure that there is only one relay
// for these paths, and calls Close.
func Start(options Options) (*Relay, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	r := &Relay{Options: options, library: packs.NewLibrary(options.Paths.Packs()), unsaved: make(chan struct{}, 1)}
	var err error
	if r.identity, err = transport.LoadIdentity(r.Paths); err != nil {
		return nil, err
	}
	for _, load := range []func() error{r.loadHosts, r.loadVoices} {
		if err := load(); err != nil {
			return nil, err
		}
	}
	if r.history, err = history.Open(r.Paths); err != nil {
		return nil, err
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.Refresh()
	r.startBanners()
	r.workers.Go(r.keepSaved)
	return r, nil
}

// Close stops the outputs. Every call of ServeLink must have returned.
func (r *Relay) Close() {
	r.stop()
	r.workers.Wait()
	r.save()
	r.history.Close()
}

func (r *Relay) keepSaved() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.unsaved:
		}
		select {
		case <-r.ctx.Done():
			return
		case <-time.After(saveDelay):
			r.save()
		}
	}
}

func (r *Relay) saveSoon() { nudge(r.unsaved) }

func (r *Relay) save() {
	for _, save := range []func() error{r.saveSessions, r.saveVoices} {
		if err := save(); err != nil {
			r.Log.Warn().Err(err).Msg("state cannot be saved")
		}
	}
}

func nudge(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// A changeFeed lets watchers wait for anything that they show to change. Its zero value is ready.
type changeFeed struct {
	mu      sync.Mutex
	serial  uint64
	changed chan struct{}
}

func (c *changeFeed) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serial++; c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

func (c *changeFeed) current() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.serial
}

// after returns the serial once it differs from seen, or when ctx ends.
func (c *changeFeed) after(ctx context.Context, seen uint64) uint64 {
	for {
		c.mu.Lock()
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		serial, changed := c.serial, c.changed
		c.mu.Unlock()
		if serial != seen || ctx.Err() != nil {
			return serial
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
