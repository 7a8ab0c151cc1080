package config

import "peon/internal/event"

// Events holds the level, sound and label of each kind of alert.
type Events struct {
	Finished   Alert `json:"finished"`
	Permission Alert `json:"permission"`
	Question   Alert `json:"question"`
	Error      Alert `json:"error"`
	Limit      Alert `json:"limit"`
	Subagent   Alert `json:"subagent"`
}

// An Alert says how one kind of event is announced.
type Alert struct {
	Level string `json:"level" oneof:"sound+popup|sound|popup|off"`
	// Sound replaces the pack's choice with a system sound such as "Hero", or with "pack/file".
	Sound string `json:"sound"`
	Label string `json:"label"`
}

// MaxLabel is the longest label that a banner shows, in characters.
const MaxLabel = 24

var defaultEvents = Events{
	Finished:   Alert{Level: "sound+popup", Label: "✅ finished"},
	Permission: Alert{Level: "sound+popup", Label: "❗ needs approval"},
	Question:   Alert{Level: "sound+popup", Label: "❓ question"},
	Error:      Alert{Level: "sound+popup", Label: "❌ failed"},
	Limit:      Alert{Level: "sound+popup", Label: "⏳ limit reached"},
	Subagent:   Alert{Level: "off", Label: "✅ subagent finished"},
}

// Sounds reports whether the level includes a sound.
func (a Alert) Sounds() bool { return a.Level == "sound+popup" || a.Level == "sound" }

// Shows reports whether the level includes a banner.
func (a Alert) Shows() bool { return a.Level == "sound+popup" || a.Level == "popup" }

// For returns the settings that govern e.
func (events Events) For(e event.Event) Alert {
	switch e.Kind {
	case event.Test:
		return Alert{Level: "sound+popup", Label: "test"}
	case event.SubagentEnded:
		return events.Subagent
	case event.Question:
		return events.Question
	case event.Compacting:
		return Alert{Level: events.Limit.Level, Sound: events.Limit.Sound, Label: "compacting"}
	}
	switch e.Category {
	case event.TaskComplete:
		return events.Finished
	case event.InputRequired:
		return events.Permission
	case event.TaskError:
		return events.Error
	case event.ResourceLimit:
		return events.Limit
	default:
		return Alert{Level: "sound+popup"}
	}
}

func categoryNames() []string {
	names := make([]string, len(event.Categories))
	for i, c := range event.Categories {
		names[i] = string(c)
	}
	return names
}

func (r Rules) everyCategory() map[event.Category]bool {
	switches := map[event.Category]bool{}
	for _, c := range event.Categories {
		switches[c] = r.CategoryOn(c)
	}
	return switches
}

// SwitchedOff returns the switch that keeps e from alerting in any way, or "".
func (r Rules) SwitchedOff(e event.Event) string {
	switch {
	case e.Kind == event.Test || e.Category == "":
		return ""
	case !r.CategoryOn(e.Category) && (e.Kind != event.Message || r.isSet(e.Category)):
		return "category " + string(e.Category) + " is off"
	case r.Events.For(e).Level == "off":
		return "the event's level is off"
	default:
		return ""
	}
}

func (r Rules) isSet(c event.Category) bool {
	_, set := r.Categories[c]
	return set
}
