package relay

import (
	"context"
	"time"

	"peon/audio/packs"
	"peon/internal/event"
	"peon/internal/trainer"
	"peon/relay/internal/decide"
)

// trainerGap lets the event's own sound be heard as a thing apart.
const trainerGap = 500 * time.Millisecond

// remindToTrain follows an event with the trainer's reminder, if one is due.
func (r *Relay) remindToTrain(ctx context.Context, s decide.Situation, notified bool) {
	e := s.Event
	if !s.Settings.Trainer.Enabled || s.Paused || e.Muted || s.Age > s.Settings.StaleAfter.Duration() || e.Kind == event.Test {
		return
	}
	reminder, due, err := trainer.Remind(r.Paths, s.Settings.Trainer, e.Kind == event.Started && e.Source != "compact", s.Now)
	if err != nil {
		r.Log.Warn().Err(err).Msg("the trainer's count cannot be read")
	}
	if due {
		r.announceTrainer(ctx, reminder, notified, trainerGap)
	}
}

// announceTrainer plays the occasion's voice line or, without one, speaks or chimes.
func (r *Relay) announceTrainer(ctx context.Context, reminder trainer.Reminder, banner bool, gap time.Duration) string {
	settings, _ := r.current()
	var line sound
	if path, ok := trainer.VoiceLine(r.Paths, reminder.Occasion); ok {
		line = r.fileSound("trainer", path)
	} else if settings.Speech.Enabled {
		line = sound{pack: "trainer", file: "speech", load: speechPart(reminder.Words, settings.Speech).Load}
	} else {
		line = r.packSound(packs.Builtin, r.soundsOf(packs.Builtin, event.Event{Category: event.TaskProgress})[0])
	}
	line.gap = gap
	return r.takeOwn(ctx, arrival{
		event: event.Event{Kind: event.Other, Name: string(reminder.Occasion), Agent: "trainer", Notify: banner},
		host:  r.ownHost(), sounds: []sound{line}, title: reminder.Progress, body: "Peon Trainer",
	}).Reason
}
