// Package desk says what the relay's parts need of the person's machine.
package desk

import (
	"context"
	"time"

	"peon/audio"
	"peon/internal/config"
	"peon/internal/event"
	"peon/local"
	"peon/relay/internal/decide"
)

// A Desk is the person's machine, as the relay uses it. Besides the real one, the demo and the simulation have theirs.
type Desk interface {
	// Admits reports whether a sound of that urgency would get a place in the queue.
	Admits(urgency int) bool
	// Play queues the sound of the event with that id, and never waits.
	Play(id string, job audio.Job)
	Show(ctx context.Context, banner local.Banner, settings config.Settings) error
	Withdraw(ctx context.Context, key string) error
	// Probe looks for the facts that are true in needed.
	Probe(ctx context.Context, needed decide.Desk, device string, terminal event.Terminal) decide.Desk
	Idle(ctx context.Context) (idle time.Duration, locked bool, err error)
	// Inspect says what, if anything, would keep a sound or a banner from the person.
	Inspect(ctx context.Context, output audio.Output) (sound, banner error)
}

// Output returns where the settings send sound.
func Output(settings config.Settings) audio.Output {
	return audio.Output{
		Device: settings.AudioDevice, Player: settings.LinuxAudioPlayer,
		LeadIn: time.Duration(settings.AudioLeadInMS) * time.Millisecond,
	}
}
