// Package presence says whether the person is at the desk.
package presence

import (
	"context"
	"sync"
	"time"

	"peon/internal/config"
	"peon/internal/disk"
	"peon/relay/internal/decide"
	"peon/relay/internal/desk"
	"peon/transport"
)

const (
	sensesLife     = time.Second
	sensesDeadline = time.Second
)

// A Sensor is safe for concurrent use.
type Sensor struct {
	Paths config.Paths
	Now   func() time.Time
	Desk  desk.Desk

	mu     sync.Mutex
	senses decide.Senses
	sensed time.Time
}

func file(paths config.Paths) string { return paths.Stored("presence.json") }

// Set records that the person said that they are away, or back. Nil leaves it to the system again.
func Set(paths config.Paths, away *bool) error {
	return disk.UpdateSalvaged(file(paths), func(override *decide.Override) error {
		*override = decide.Override{}
		if away != nil {
			*override = decide.Override{Away: *away, At: time.Now()}
		}
		return nil
	})
}

// Sense asks the system, at most once a second, and says why it comes to its answer.
func (s *Sensor) Sense(ctx context.Context, settings *config.Settings) (presence transport.Presence, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Now().Round(0).Sub(s.sensed).Abs() > sensesLife {
		ctx, cancel := context.WithTimeout(ctx, sensesDeadline)
		defer cancel()
		idle, locked, err := s.Desk.Idle(ctx)
		s.senses, s.sensed = decide.Senses{Known: err == nil, Idle: idle, Locked: locked}, s.Now()
	}
	override, _ := disk.Salvage[decide.Override](file(s.Paths))
	presence.Away, why = decide.Away(override, s.senses, settings.AwayAfter.Duration(), s.Now())
	presence.Known, presence.Idle = s.senses.Known || !override.At.IsZero(), s.senses.Idle
	return presence, why
}
