package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"peon/internal/config"
	"peon/internal/event"
	"peon/local"
	"peon/relay/history"
	"peon/relay/internal/decide"
)

const (
	bannerQueue    = 256
	bannerDeadline = 10 * time.Second
	// A host gets this many banners at once, and one more each second, before the rest are summed up.
	// Requests for input have an allowance of their own.
	bannerBurst = 10

	// summaryLull is how long after the last of a backlog its summary shows; summaryLatest bounds that in a flood.
	summaryLull   = 500 * time.Millisecond
	summaryLatest = 5 * time.Second
	// summaryMemory is how long a summary is added to, as other hosts come back, instead of being started afresh.
	summaryMemory = 10 * time.Second
	summaryKey    = "summary"
)

type bannerState struct {
	tasks      chan bannerTask
	allowances map[allowance]*rate.Limiter // guarded by the relay's deciding lock
	summing    chan struct{}

	mu      sync.Mutex
	summary decide.Summary
	shown   time.Time
	settles []history.Amendment
}

type allowance struct {
	host    string
	request bool
}

// A bannerTask shows a banner or, if it has no settings, withdraws it.
type bannerTask struct {
	banner   local.Banner
	settings *config.Settings
	done     func(error)
}

func (r *Relay) startBanners() {
	b := &r.banners
	b.tasks, b.summing, b.allowances = make(chan bannerTask, bannerQueue), make(chan struct{}, 1), map[allowance]*rate.Limiter{}
	for _, entry := range r.history.Owed() {
		r.addToSummary(entry, true)
	}
	r.workers.Go(r.showBanners)
	r.workers.Go(r.showSummaries)
}

// bannerKey is the same for all of a session's banners, and names the session when one is clicked.
func (r *Relay) bannerKey(a arrival) string {
	if a.origin == (originID{}) || a.event.Kind == event.Message || a.event.Kind == event.Test {
		return ""
	}
	return a.origin.sessionID(event.SessionKey(a.event.Agent, a.event.Session, a.event.Dir))
}

func bannerOf(key string, p plan, e event.Event) local.Banner {
	banner := local.Banner{Key: key, Title: p.entry.Title, Body: p.entry.Body, Icon: p.icon, Urgency: local.Normal}
	if e.Category == event.InputRequired {
		banner.Urgency = local.Critical
	} else if e.Kind == event.Compacting || e.Kind == event.SubagentEnded {
		banner.Urgency = local.Low
	}
	return banner
}

func (r *Relay) admitsBanner(a arrival) bool {
	key := allowance{a.host.Name, a.event.Category == event.InputRequired}
	if r.banners.allowances[key] == nil {
		r.banners.allowances[key] = rate.NewLimiter(1, bannerBurst)
	}
	// When many hosts are busy at once, news gives way, so that a request never queues far back.
	room := bannerBurst
	if key.request {
		room = bannerQueue / 2
	}
	return len(r.banners.tasks) < room && r.banners.allowances[key].Allow()
}

func (r *Relay) queueBanner(task bannerTask) {
	select {
	case r.banners.tasks <- task:
	default:
		task.done(errors.New("too many banners are waiting"))
	}
}

func (r *Relay) queueWithdrawal(key string) {
	if len(r.banners.tasks) < bannerQueue/2 {
		r.queueBanner(bannerTask{banner: local.Banner{Key: key}, done: func(error) {}})
	}
}

func (r *Relay) showBanners() {
	for {
		select {
		case <-r.ctx.Done():
			return // what is still queued stays owed, and the next relay sums it up
		case task := <-r.banners.tasks:
			ctx, cancel := context.WithTimeout(r.ctx, bannerDeadline)
			var err error
			if task.settings != nil {
				err = r.Desk.Show(ctx, task.banner, *task.settings)
			} else {
				err = r.Desk.Withdraw(ctx, task.banner.Key)
			}
			if cancel(); err == nil || r.ctx.Err() == nil {
				task.done(err)
			}
		}
	}
}

func (r *Relay) addToSummary(entry history.Entry, late bool) {
	b := &r.banners
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.settles) == 0 && time.Since(b.shown) > summaryMemory {
		b.summary = decide.Summary{}
	}
	b.summary.Add(entry.Title, entry.Category, late)
	amendment := history.Amendment{Ref: entry.Ref(), Settled: entry.Owed, Summed: entry.ToSum}
	if entry.Owed {
		amendment.Reason = "the relay stopped before announcing it, so it was summed up afterwards"
	}
	if last := len(b.settles) - 1; entry.ToSum && last >= 0 && b.settles[last].Summed {
		b.settles = b.settles[:last] // the newest speaks for all before it
	}
	b.settles = append(b.settles, amendment)
	nudge(b.summing)
}

func (r *Relay) showSummaries() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.banners.summing:
		}
		latest := time.After(summaryLatest)
		for gathering := true; gathering; {
			select {
			case <-r.ctx.Done():
				return
			case <-r.banners.summing:
			case <-latest:
				gathering = false
			case <-time.After(summaryLull):
				gathering = false
			}
		}
		r.showSummary()
	}
}

func (r *Relay) showSummary() {
	b := &r.banners
	b.mu.Lock()
	title, body := b.summary.Words()
	settles := b.settles
	b.settles, b.shown = nil, time.Now()
	b.mu.Unlock()
	if len(settles) == 0 {
		return
	}
	settle := func(err error) {
		for _, amendment := range settles {
			if r.noteOutput(problemBanner, err); err != nil {
				amendment.Error = event.Line("banner: "+err.Error(), event.MaxText)
			}
			r.amend(amendment)
		}
	}
	settings, paused := r.current()
	if paused || !settings.DesktopNotifications {
		settle(nil)
		return
	}
	r.queueBanner(bannerTask{local.Banner{Key: summaryKey, Title: title, Body: body, Urgency: local.Normal}, settings, settle})
}
