// Package decide holds the relay's decisions, as pure functions: what is withheld and why, which pack speaks, and what
// a banner says.
package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"peon/internal/config"
	"peon/internal/event"
)

// A Situation is what the relay knows when an event comes.
type Situation struct {
	Event event.Event
	Age   time.Duration
	// Delayed says that it was long on its link, so a request may have been answered since.
	Delayed  bool
	Local    bool // the event is from this machine
	Settings *config.Settings
	Paused   bool
	Now      time.Time
	// HasFolder says that the pack in force is the sound folders, and that one of them is this event's.
	HasFolder bool
	// Requested says that the caller brought its own sound or words, so it needs no category.
	Requested bool
	Desk      Desk
}

// Desk is what the probes found. One that failed, or was not run, leaves its fact false.
type Desk struct {
	OnSpeakers, InMeeting, DoNotDisturb, InFront bool
}

// A Verdict says which outputs an event may use. Reason names why any that it would have used was withheld.
type Verdict struct {
	Sound, Banner bool
	// Summary says that the event is owed a mention, instead of a banner of its own.
	Summary bool
	// Postponed says that a request is to be judged again once it is known to be open, and nothing is paused.
	Postponed bool
	Reason    string
}

// Judge decides.
func Judge(s Situation) Verdict {
	e, settings := s.Event, s.Settings
	switch off := switchedOff(s); {
	case e.Quiet != "" && (!e.Opens || !e.Paused):
		return Verdict{Reason: e.Quiet}
	case e.Category == "" && !s.HasFolder && !s.Requested:
		return Verdict{Reason: "not an alert"}
	case off != "":
		return Verdict{Reason: off}
	case s.Paused || e.Paused:
		return Verdict{Reason: cmp.Or(e.Quiet, "paused"), Postponed: e.Opens}
	}
	noSound, noBanner := withholdsSound(s), withholdsBanner(s)
	if s.Age > settings.StaleAfter.Duration() || s.Delayed && e.Opens {
		return Verdict{
			Postponed: e.Opens,
			Summary:   !e.Opens && e.Notify && (noSound == "" || noBanner == "") && settings.DesktopNotifications,
			Reason:    fmt.Sprintf("stale: %s old when it arrived", event.Span(s.Age)),
		}
	}
	verdict := Verdict{Sound: noSound == "", Banner: e.Notify && noBanner == "", Reason: noSound}
	if e.Notify && noBanner != noSound {
		verdict.Reason = event.Join("; ", noSound, noBanner)
	}
	return verdict
}

// switchedOff lets a folder that someone made for an event outweigh what is merely off by default.
func switchedOff(s Situation) string {
	if on, set := s.Settings.Categories[s.Event.Category]; s.HasFolder && (on || !set) {
		if s.Event.Kind == event.SubagentEnded || s.Settings.Events.For(s.Event).Level != "off" {
			return ""
		}
	}
	return s.Settings.SwitchedOff(s.Event)
}

type rule struct {
	applies bool
	reason  string
}

func firstReason(rules ...rule) string {
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.applies }); i >= 0 {
		return rules[i].reason
	}
	return ""
}

const inDoNotDisturb = "do not disturb is on (focus_detect)"

func withholdsSound(s Situation) string {
	e, c, desk := s.Event, s.Settings, s.Desk
	alert := c.Events.For(e)
	return firstReason(
		rule{!c.Enabled, "sound is off (enabled is false)"},
		rule{e.Wishes.NoSound, "sound is off in the project's config"},
		rule{!alert.Sounds() && alert.Level != "off", "the event's level has no sound"},
		rule{Volume(*c, e) == 0, "the volume is 0"},
		rule{InQuietHours(c.QuietHours, s.Now), "quiet hours (quiet_hours)"},
		rule{c.HeadphonesOnly && desk.OnSpeakers, "no headphones (headphones_only)"},
		rule{c.MeetingDetect && desk.InMeeting, "a microphone is open (meeting_detect)"},
		rule{c.FocusDetect && desk.DoNotDisturb && c.FocusDetectMode != "notifications", inDoNotDisturb},
		rule{c.NoSoundWhenFocused && desk.InFront, "the session's window is in front (suppress_sound_when_tab_focused)"},
		rule{c.QuietDoneWhenFocused && desk.InFront && e.Category == event.TaskComplete, inFront},
	)
}

const inFront = "the session's window is in front (quiet_when_focused)"

func withholdsBanner(s Situation) string {
	e, c, desk := s.Event, s.Settings, s.Desk
	return firstReason(
		rule{!c.DesktopNotifications, "banners are off (desktop_notifications is false)"},
		rule{e.Wishes.TerminalBanner, "cmux shows its own banner"},
		rule{e.Wishes.NoBanner, "banners are off in the project's config"},
		rule{!c.Events.For(e).Shows(), "the event's level has no banner"},
		rule{c.FocusDetect && desk.DoNotDisturb && c.FocusDetectMode != "sound", inDoNotDisturb},
		rule{c.QuietDoneWhenFocused && desk.InFront, inFront},
		rule{c.NoBannerWhenFocused && desk.InFront && s.Local, "the session's window is in front (suppress_banner_when_tab_focused)"},
	)
}

// Probes returns the facts about the desk that could change the verdict, so that no others are looked for.
func Probes(s Situation) (needed Desk) {
	s.Desk = Desk{}
	without := Judge(s)
	matters := func(fact Desk) bool {
		s.Desk = fact
		return (without.Sound || without.Banner) && Judge(s) != without
	}
	// What a person typed just now is always in the window that is in front.
	typed := s.Event.Kind == event.Test || s.Event.Terminal == event.Terminal{} || s.Event.Terminal.Hidden
	return Desk{
		OnSpeakers: matters(Desk{OnSpeakers: true}), InMeeting: matters(Desk{InMeeting: true}),
		DoNotDisturb: matters(Desk{DoNotDisturb: true}), InFront: !typed && matters(Desk{InFront: true}),
	}
}

// Volume is the laptop's, which an event may lower but never raise.
func Volume(settings config.Settings, e event.Event) float64 {
	if wish := e.Wishes.MaxVolume; wish != nil {
		return max(0, min(settings.Volume, *wish))
	}
	return settings.Volume
}

// InQuietHours reports whether now falls in a span such as "22:00-07:30".
func InQuietHours(span string, now time.Time) bool {
	var fromHour, fromMinute, toHour, toMinute int
	if span == "" {
		return false
	}
	_, _ = fmt.Sscanf(span, "%d:%d-%d:%d", &fromHour, &fromMinute, &toHour, &toMinute) // the config checked its form
	const day = 24 * 60
	from, to, minute := fromHour*60+fromMinute, toHour*60+toMinute, now.Hour()*60+now.Minute()
	return (minute-from+day)%day < (to-from+day)%day
}

// An Override is what the person last said about where they are.
type Override struct {
	Away bool      `json:"away"`
	At   time.Time `json:"at,omitzero"` // zero if they have said nothing
}

// Senses are what the system knows of the person.
type Senses struct {
	Known  bool
	Idle   time.Duration
	Locked bool
}

// Away decides presence, and says why. "away" holds until "back". "back" counts as activity, and holds for as long as
// the system has nothing to say; otherwise one forgotten command would keep every later alert off the phone.
func Away(override Override, senses Senses, after time.Duration, now time.Time) (away bool, why string) {
	switch said := !override.At.IsZero(); {
	case said && override.Away:
		return true, `you ran "peon away"`
	case said && (!senses.Known || now.Sub(override.At) < after):
		return false, `you ran "peon back"`
	case !senses.Known:
		return true, "this desktop does not tell idle time"
	case senses.Locked:
		return true, "the screen is locked"
	default:
		return senses.Idle >= after, "idle for " + event.Span(senses.Idle)
	}
}
