package panel

import (
	"context"
	"maps"
	"slices"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/listing"
	"peon/relay"
	"peon/relay/history"
)

const (
	historyRows = 40
	retryAfter  = time.Second
)

// A state is all that the page shows. The typedefs in page/api.js describe its JSON.
type state struct {
	Serial uint64 `json:"serial"`
	// Down says why the relay does not answer.
	Down     string            `json:"down"`
	Problems []string          `json:"problems"`
	Sessions []listing.Session `json:"sessions"`
	Hosts    []relay.Host      `json:"hosts"`
	History  []row             `json:"history"`
	Pause    config.Pause      `json:"pause"`
	// Settings holds the values of the keys that the page may change.
	Settings map[string]any `json:"settings"`
}

type row struct {
	history.Row
	Outcome string `json:"outcome"`
}

// state returns at once if seen is nil, and otherwise when something has changed since that serial.
func (p *Panel) state(ctx context.Context, seen *uint64) (state, error) {
	s := state{Serial: p.awaitChange(ctx, seen), Problems: []string{}}
	info, err := p.relay.Info(ctx)
	if err == nil {
		s.Sessions, err = p.relay.List(ctx)
	}
	if err != nil {
		s.Down, s.Sessions = err.Error(), []listing.Session{}
	}
	for i := range s.Sessions {
		s.Sessions[i].Agent = event.AgentLabel(s.Sessions[i].Agent)
	}
	for _, part := range slices.Sorted(maps.Keys(info.Problems)) {
		s.Problems = append(s.Problems, part+": "+info.Problems[part])
	}
	note := func(part string, err error) {
		if err != nil {
			s.Problems = append(s.Problems, part+": "+err.Error())
		}
	}
	hosts, err := p.relay.Hosts(ctx)
	note("hosts", err)
	s.Hosts = append([]relay.Host{}, hosts...)
	s.History, err = p.recent()
	note("history", err)
	loaded := config.Load(p.paths)
	for _, err := range loaded.Errors {
		note("config", err)
	}
	s.Settings = editable(loaded.Settings)
	if pause := config.ReadPause(p.paths); pause.Active(time.Now()) {
		s.Pause = pause
	}
	return s, ctx.Err()
}

// awaitChange returns the relay's serial, or never if it is down, so that whichever relay comes next answers at once.
func (p *Panel) awaitChange(ctx context.Context, seen *uint64) uint64 {
	const never = 1<<53 - 1 // the largest number that the page can hand back exactly
	if seen == nil {
		_, _ = p.relay.Check(ctx) // what it finds stays among the relay's problems
		return never
	}
	serial, err := p.relay.Changes(ctx, *seen)
	if err == nil {
		return serial
	}
	select {
	case <-ctx.Done():
	case <-time.After(retryAfter):
	}
	return never
}

// recent returns the latest alerts and silences, newest first.
func (p *Panel) recent() ([]row, error) {
	found, err := history.Select(p.paths, historyRows, func(entry history.Entry) bool {
		// The person's own prompts are silent by default, and would crowd out what they came to see.
		return !entry.Routine() && (entry.Category != event.TaskAcknowledge || entry.Sound != "")
	})
	rows := []row{}
	for _, r := range slices.Backward(found) {
		rows = append(rows, row{r, r.Outcome()})
	}
	return rows, err
}
