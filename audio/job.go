package audio

import (
	"cmp"
	"context"
	"errors"
	"time"
)

const loadDeadline = 30 * time.Second

// A StandIn is the result of a job that was heard in full, but with a spare sound in place of one of its own.
type StandIn struct {
	Name  string // the spare's
	Cause error
}

func (s *StandIn) Error() string { return s.Name + " stood in for " + s.Cause.Error() }

// A Part is one sound or spoken line of a job.
type Part struct {
	// Load is called once the job's turn has come, while the parts before this one play.
	Load func(context.Context) (Clip, error)
	// Spare, if set, gives another sound and its name, to play if Load fails.
	Spare  func(context.Context) (Clip, string, error)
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
func (j Job) Play(ctx context.Context) error { return j.play(ctx, nil) }

func (j Job) play(ctx context.Context, ready *standby) error {
	var failures, replacements []error
	heard := false
	for part := range j.load(ctx) {
		out := j.Output
		if heard {
			out.LeadIn = part.Gap // the device is awake by now
		}
		if part.err == nil {
			part.err = play(ctx, part.clip, part.gain(), out, ready)
		}
		heard, failures = heard || part.err == nil, append(failures, part.err)
		replacements = append(replacements, part.replaced)
	}
	return cmp.Or(errors.Join(failures...), errors.Join(replacements...))
}

type loadedPart struct {
	Part
	clip Clip
	err  error
	// replaced is why clip is the spare one.
	replaced error
}

func (p Part) load(ctx context.Context) loadedPart {
	first, cancel := context.WithTimeout(ctx, loadDeadline)
	defer cancel()
	clip, err := p.Load(first)
	if err == nil || p.Spare == nil || ctx.Err() != nil {
		return loadedPart{Part: p, clip: clip, err: err}
	}
	second, cancel := context.WithTimeout(ctx, loadDeadline)
	defer cancel()
	clip, name, spareErr := p.Spare(second)
	if spareErr != nil {
		return loadedPart{Part: p, err: err}
	}
	return loadedPart{Part: p, clip: clip, replaced: &StandIn{name, err}}
}

// load stays one part ahead of its reader, so that speech is synthesised while the sound before it plays.
func (j Job) load(ctx context.Context) <-chan loadedPart {
	loaded := make(chan loadedPart)
	go func() {
		defer close(loaded)
		for _, part := range j.Parts {
			loaded <- part.load(ctx)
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
