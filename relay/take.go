package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"peon/audio"
	"peon/internal/config"
	"peon/internal/event"
	"peon/relay/history"
	"peon/relay/internal/decide"
	"peon/transport"
)

// An arrival is an event, and how it came.
type arrival struct {
	event  event.Event
	host   transport.Host
	origin originID
	age    time.Duration

	// A caller that sends no events may bring its own sounds or its own words, or want no sound.
	sounds      []sound
	title, body string
	mute        bool
}

func (a arrival) ref() history.Ref { return history.Ref{Key: string(a.host.Key), ID: a.event.ID} }

// take records an event, unless it is a repeat, and starts its outputs. It returns the row as it was first written.
func (r *Relay) take(ctx context.Context, a arrival) history.Row {
	if a.event.Amends != "" {
		r.notePhone(history.Ref{Key: string(a.host.Key), ID: a.event.Amends}, a.event.Phone)
		return history.Row{}
	}
	if r.history.Seen(a.ref()) {
		return history.Row{}
	}
	situation := decide.Situation{Event: a.event, Age: a.age, Local: a.host.Key == r.identity.Fingerprint, Now: r.Now()}
	if !situation.Local {
		a.event.Terminal = a.event.Terminal.Portable()
		situation.Event = a.event
	}
	situation.Settings, situation.Paused = r.current()
	pack := r.choosePack(a, situation.Settings)
	situation.HasFolder = r.hasFolder(pack, a.event)
	situation.Requested = a.sounds != nil || a.title != ""
	if needed := decide.Probes(situation); needed != (Facts{}) {
		situation.Desk = r.Desk.Probe(ctx, needed, situation.Settings.AudioDevice, a.event.Terminal)
	}
	verdict := decide.Judge(situation)

	r.deciding.Lock()
	if r.history.Seen(a.ref()) { // it came by another route meanwhile
		r.deciding.Unlock()
		return history.Row{}
	}
	plan := r.plan(a, situation, verdict, pack)
	err := r.history.Add(plan.entry)
	r.Log.Debug().Str("id", a.event.ID).Str("session", a.event.Session).Str("host", a.host.Name).Str("event", a.event.Name).
		Str("sound", plan.entry.Sound).Bool("notified", plan.entry.Notified).Str("reason", plan.entry.Reason).Msg("recorded")
	r.carryOut(a, plan, situation.Settings)
	r.deciding.Unlock()

	if r.problems.set(problemHistory, err) && err != nil {
		r.Log.Error().Err(err).Msg("the history cannot be written, so alerts go out unrecorded")
	}
	r.changes.announce()
	if a.origin != (originID{}) {
		r.remindToTrain(ctx, situation, plan.entry.Notified)
	}
	return plan.entry.Row
}

// A plan is a row, with what its outputs need.
type plan struct {
	entry history.Entry
	parts []audio.Part
	icon  string
	late  bool
}

func (r *Relay) plan(a arrival, s decide.Situation, verdict decide.Verdict, pack string) plan {
	e, host := a.event, a.host.Name
	if s.Local {
		host = ""
	}
	p := plan{late: verdict.Summary, entry: history.Entry{Key: string(a.host.Key), Row: history.Row{
		ID: e.ID, Time: s.Now.Add(-a.age).Round(time.Millisecond), Host: a.host.Name, Agent: e.Agent, Session: e.Session,
		Project: e.Project, Event: e.Name, Category: e.Category, Reason: verdict.Reason,
	}}}
	row := &p.entry.Row
	if e.Category != "" && !a.mute || s.HasFolder {
		row.Pack = pack
	}
	if e.Notify {
		row.Title, row.Body = decide.Title(e, host, s.Settings.Rules), decide.Body(e, a.host.Name, s.Settings.Rules)
	}
	if a.title != "" {
		row.Title, row.Body = a.title, a.body
	}
	if verdict.Sound && !a.mute {
		r.planSound(&p, a, s.Settings)
	}
	row.Notified = verdict.Banner
	p.entry.ToSum = verdict.Summary
	if verdict.Banner {
		if p.icon == "" {
			p.icon = r.iconOf(pack, e)
		}
		if p.entry.ToSum = !r.admitsBanner(a); p.entry.ToSum {
			row.Reason = event.Join("; ", row.Reason, "one of a burst, so its banner was merged into a summary")
		}
	}
	p.entry.Owed = e.Notify && !p.entry.ToSum && (verdict.Banner || p.parts != nil)
	return p
}

func (r *Relay) carryOut(a arrival, p plan, settings *config.Settings) {
	ref, showing := a.ref(), p.entry.Notified && !p.entry.ToSum
	outcome := r.results.track(a, p, showing)
	if p.parts != nil {
		r.Desk.Play(a.event.ID, audio.Job{
			Parts: p.parts, Urgency: a.event.Category.Urgency(), Output: Output(*settings),
			Done: func(err error) { outcome.finish(r.soundEnded(ref, err, p.entry.Owed && !showing)) },
		})
	}
	key := r.bannerKey(a)
	if showing {
		r.queueBanner(bannerTask{
			banner: bannerOf(key, p, a.event), settings: settings,
			done: func(err error) { outcome.finish(r.bannerEnded(ref, err)) },
		})
	} else if a.event.Settles && key != "" {
		r.queueWithdrawal(key)
	}
	if p.entry.ToSum {
		r.addToSummary(p.entry, p.late)
	}
}

// soundEnded adds to the row what went wrong, if anything did.
func (r *Relay) soundEnded(ref history.Ref, err error, settles bool) history.Amendment {
	amendment := history.Amendment{Ref: ref, Settled: settles}
	switch {
	case errors.Is(err, audio.ErrStopped) || errors.Is(err, context.Canceled):
		amendment.Settled, amendment.Error = false, "sound: the relay stopped"
	case errors.Is(err, audio.ErrMerged):
		amendment.Reason = reasonMerged
	case err != nil:
		amendment.Error = event.Line("sound: "+err.Error(), event.MaxText)
		r.noteOutput(problemSound, err)
	default:
		r.noteOutput(problemSound, nil)
	}
	r.amend(amendment)
	return amendment
}

func (r *Relay) bannerEnded(ref history.Ref, err error) history.Amendment {
	amendment := history.Amendment{Ref: ref, Settled: true}
	if r.noteOutput(problemBanner, err); err != nil {
		amendment.Error = event.Line("banner: "+err.Error(), event.MaxText)
	}
	r.amend(amendment)
	return amendment
}

func (r *Relay) noteOutput(output string, err error) {
	if r.problems.set(output, err) && err != nil {
		r.Log.Warn().Err(err).Msg(output + " failed")
	}
}

func (r *Relay) amend(amendment history.Amendment) {
	if amendment == (history.Amendment{Ref: amendment.Ref}) {
		return
	}
	if err := r.history.Amend(amendment); err != nil {
		r.problems.set(problemHistory, err)
	}
	r.changes.announce()
}

// takeOwn is take for what did not come as an event, and so has no id yet. Each gets a stream of its own under a key of
// its own, so that none is taken for a repeat, and no flood of them makes the history forget a host's streams.
func (r *Relay) takeOwn(ctx context.Context, a arrival) history.Row {
	a.event.ID, a.host.Key = strings.ToLower(rand.Text()[:12]), "unlinked"
	a.event = a.event.Bounded()
	return r.take(ctx, a)
}
