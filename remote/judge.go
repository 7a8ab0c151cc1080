package remote

import (
	"cmp"
	"context"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/remote/agents"
	"peon/remote/hook"
	"peon/remote/internal/outbox"
	"peon/remote/internal/place"
	"peon/remote/internal/rules"
	"peon/transport"
)

// An observation is a call with all that had to be looked up for it.
type observation struct {
	parsedCall
	call          hook.Call
	pairing       transport.Pairing
	project, chat string
	seat          rules.Seat
	terminal      event.Terminal
	overrides     place.Overrides
	muted         string // the reason that this machine is silent
}

func (f *Forwarder) observe(ctx context.Context, call hook.Call, parsed parsedCall) observation {
	o, report := observation{parsedCall: parsed, call: call}, parsed.Report
	var known rules.Session
	var ownRelay bool
	f.mu.Lock()
	if o.pairing = f.pairing(); f.box.Sessions[rules.Key(report)] != nil {
		known = *f.box.Sessions[rules.Key(report)]
	}
	ownRelay = o.pairing.Relay == f.identity.Fingerprint
	f.mu.Unlock()
	settings := o.pairing.Settings.Rules

	var err error
	if o.overrides, err = place.ReadOverrides(f.Paths, report, call.Dir); err != nil {
		f.Log.Warn().Err(err).Msg("a project's config cannot be used")
	}
	o.project, o.chat, o.seat, o.terminal = known.Project, known.Chat, known.Seat, known.Seat.Terminal
	// Tools run many times a turn, and change none of this.
	if isTool := report.Kind == event.ToolStarted || report.Kind == event.ToolFinished; !isTool || known.Project == "" {
		o.project = f.intake.projects.Name(ctx, place.Clues{
			Report: report, Env: call.Env, Rules: settings, Override: o.overrides.Label,
			Script: f.intake.config.Current(f.Paths).TitleScript,
		})
		if o.chat = ""; settings.Banner.Chat {
			o.chat = cmp.Or(report.Chat, f.intake.chats.Lookup(report), known.Chat)
		}
		if o.seat = place.FindSeat(report, call.Parents, call.Env); o.seat.PID == 0 && !place.Vacated(known.Seat) {
			o.seat.PID = known.Seat.PID
		}
		o.terminal = o.seat.Terminal
		o.terminal.Hidden = o.seat.Tmux != ""
		if settings.NoSoundWhenFocused || settings.QuietDoneWhenFocused || ownRelay && settings.NoBannerWhenFocused {
			o.terminal = place.Look(ctx, o.seat)
		}
	}
	switch {
	case agents.Muted(cmp.Or(call.Env["HOME"], f.Paths.Home)):
		o.muted = "claude-notifier's mute file exists"
	case !ownRelay && config.ReadPause(f.Paths).Active(f.Now()):
		o.muted = "paused on this host"
	}
	return o
}

// judge applies the rules and stores their outcome as one change. It returns the entry, and what to write to the tab.
func (f *Forwarder) judge(o observation) (entry *outbox.Entry, tab string) {
	now, report, key, settings := f.Now(), o.Report, rules.Key(o.Report), o.pairing.Settings.Rules
	entry = f.nextEntry(now.Add(-max(0, now.Sub(o.call.Time))))
	inSession := report.Kind != event.Message && report.Kind != event.Test

	var session rules.Session
	if known := f.box.Sessions[key]; known != nil && inSession {
		session = *known
	}
	session.Seat, session.Chat = o.seat, o.chat
	session.Pack, session.Name = *cmp.Or(o.Pack, &session.Pack), *cmp.Or(o.Name, &session.Name)
	out := rules.Step(rules.Input{
		Shared: f.box.Shared, Session: session, Report: report, EventID: entry.Event.ID,
		Home: cmp.Or(o.call.Env["HOME"], f.Paths.Home), Rules: settings, Now: entry.At,
	})
	out.Session.Project = cmp.Or(out.Session.Name, o.project)
	if inSession && report.Kind != event.Ended && !out.Event.Muted || o.Name != nil {
		state := out.Session.State
		if len(out.Session.Waits) == 0 {
			state = cmp.Or(out.Event.State, state)
		}
		tab = place.TabSequence(settings, o.seat, out.Session.Project, state)
		out.Session.Seat.Terminal.Title = place.TabTitle(settings, o.seat, out.Session.Project, state)
	}

	e := o.overrides.Apply(out.Event)
	e.Project, e.Chat, e.Quiet, e.Wishes.SessionPack = out.Session.Project, o.chat, cmp.Or(e.Quiet, o.muted), out.Session.Pack
	e.Terminal, e.Muted = o.terminal, e.Muted || o.muted != ""
	e.Terminal.Title = out.Session.Seat.Terminal.Title
	if !e.Notify && e.Kind != event.ToolFailed || report.Quiet != "" {
		e.Detail, e.Summary, e.Excerpt = "", "", "" // words that will not be shown need not leave the host
	}
	entry.Event = e.Bounded()

	change := outbox.Change{Entry: entry, Call: o.call.ID, Alerts: f.alertsAfterEvent(entry, out, o)}
	if inSession {
		change.Shared, change.Fired = &out.Shared, map[string]time.Time{report.Agent: entry.At}
		change.Sessions = map[string]*rules.Session{key: &out.Session}
		if report.Kind == event.Ended {
			change.Sessions[key] = nil
		}
	}
	f.apply(change)
	f.Log.Debug().Str("id", e.ID).Str("session", e.Session).Str("event", e.Name).Str("quiet", e.Quiet).Msg("judged")

	if len(f.peers) == 0 && entry.Number == f.box.Floor+1 {
		f.Log.Warn().Err(ErrNoRole).Msg("events are kept until they have somewhere to go")
	}
	f.active = time.Now()
	if stated, _ := transport.StatedAddress(func(name string) string { return o.call.Env[name] }); stated != "" {
		f.stated = stated
	}
	f.wakePeers()
	return entry, tab
}
