package audio

import (
	"context"
	"errors"
	"time"
)

const loadDeadline = 30 * time.Second

// A Part is one sound or spoken line of a job.
type Part struct {
	// Load is called once the job's turn has come, while the parts before this one play.
	Load   func(context.Context) (Clip, error)
	Volume float64
	// Normalize moves the clip toward a loudness that all packs share, before Volume applies.
	Normalize bool
	// Gap is silence between the part before and this one.
	Gap time.Duration
}

// A Job is everything to be heard for one event. Its parts play in order, and one that fails does not stop the rest.
type Job struct {
	Parts   []Part
	Urgency int // higher goes first
	Output  Output
	// Done, if set, is called exactly once, and never on the goroutine that called Add.
	Done func(error)
}

func (j Job) end(err error) {
	if j.Done != nil {
		j.Done(err)
	}
}

// Play plays the job at once, outside any queue. It returns the result and does not call Done.
func (j Job) Play(ctx context.Context) error {
	var failures []error
	heard := false
	for part := range j.load(ctx) {
		out := j.Output
		if heard {
			out.LeadIn = part.Gap // the device is awake by now
		}
		if part.err == nil {
			part.err = play(ctx, part.clip, part.gain(), out)
		}
		heard, failures = heard || part.err == nil, append(failures, part.err)
	}
	return errors.Join(failures...)
}

type loadedPart struct {
	Part
	clip Clip
	err  error
}

// load stays one part ahead of its reader, so that speech is synthesised while the sound before it plays.
func (j Job) load(ctx context.Context) <-chan loadedPart {
	loaded := make(chan loadedPart)
	go func() {
		defer close(loaded)
		for _, part := range j.Parts {
			ctx, cancel := context.WithTimeout(ctx, loadDeadline)
			clip, err := part.Load(ctx)
			cancel()
			loaded <- loadedPart{part, clip, err}
		}
	}()
	return loaded
}

func (p loadedPart) gain() float64 {
	if p.Normalize {
		return clampVolume(p.Volume) * p.clip.evenGain()
	}
	return clampVolume(p.Volume)
}
