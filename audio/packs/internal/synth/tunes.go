package main

import (
	"math"

	"peon/audio"
	"peon/internal/event"
)

const rate = 24000

// An instrument is a struck object: overtones that each die away, the higher ones sooner.
type instrument struct {
	ring      float64 // seconds that a note lasts
	overtones []overtone
}

type overtone struct{ ratio, level float64 }

var (
	marimba = instrument{0.42, []overtone{{1, 1}, {4, 0.22}, {9.2, 0.04}}}
	bell    = instrument{0.36, []overtone{{1, 1}, {2, 0.35}, {2.76, 0.22}, {5.4, 0.06}}}
	reed    = instrument{0.34, []overtone{{1, 1}, {2, 0.5}, {3, 0.55}, {4, 0.25}, {5, 0.25}, {7, 0.1}}}
	block   = instrument{0.09, []overtone{{1, 1}, {2.4, 0.3}}}
)

// A tune is notes at an even pace. Notes are MIDI numbers, and 0 is a rest.
type tune struct {
	category    event.Category
	name, label string
	instrument  instrument
	beat        float64 // seconds
	notes       []float64
}

// The three that matter differ in timbre, register and shape: done rises and resolves on wood, needs-you is a high
// bell that calls twice, and an error is a low reed that falls.
var tunes = []tune{
	{event.SessionStart, "ready", "Ready", marimba, 0.11, []float64{67, 74}},
	{event.TaskAcknowledge, "working", "Working", block, 0.06, []float64{76, 81}},
	{event.TaskComplete, "done", "Done", marimba, 0.085, []float64{72, 76, 79, 84}},
	{event.TaskComplete, "finished", "Finished", marimba, 0.085, []float64{67, 72, 76, 84}},
	{event.TaskError, "error", "Error", reed, 0.17, []float64{58, 52}},
	{event.InputRequired, "needs-you", "Needs you", bell, 0.1, []float64{83, 88, 0, 83, 88}},
	{event.InputRequired, "your-turn", "Your turn", bell, 0.1, []float64{81, 88, 0, 81, 88}},
	{event.ResourceLimit, "limit", "Limit reached", marimba, 0.13, []float64{69, 65, 62}},
	{event.UserSpam, "easy", "Easy now", block, 0.075, []float64{69, 69, 69, 64}},
	{event.SessionEnd, "goodbye", "Goodbye", marimba, 0.11, []float64{74, 67}},
	{event.TaskProgress, "tick", "Still working", block, 0, []float64{79}},
}

func (t tune) render() audio.Clip {
	const attack, peakLevel = 0.002, 0.7
	ring := t.instrument.ring
	wave := make([]float64, int((t.beat*float64(len(t.notes)-1)+ring)*rate)+2)
	for i, note := range t.notes {
		if note == 0 {
			continue
		}
		pitch, start := 440*math.Exp2((note-69)/12), int(float64(i)*t.beat*rate)
		for n := range int(ring * rate) {
			at := float64(n) / rate
			envelope := min(1, at/attack) * (1 - at/ring)
			for _, o := range t.instrument.overtones {
				decay := math.Exp(-2.5 * math.Sqrt(o.ratio) * at / ring)
				wave[start+n] += o.level * envelope * decay * math.Sin(2*math.Pi*pitch*o.ratio*at)
			}
		}
	}
	var peak float64
	for _, value := range wave {
		peak = max(peak, math.Abs(value))
	}
	samples := make([]int16, len(wave))
	for i, value := range wave {
		samples[i] = int16(math.Round(value / peak * peakLevel * math.MaxInt16))
	}
	return audio.Mono(rate, samples)
}
