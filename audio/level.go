package audio

import (
	"math"
	"slices"
	"time"
)

const (
	fullScale = math.MaxInt16

	silenceLevel = fullScale / 100      // -40 dBFS
	onset        = 2 * time.Millisecond // kept ahead of the first loud sample, so that the attack does not click

	loudnessWindow = 50 * time.Millisecond
	targetLoudness = fullScale / 7.0 // -17 dBFS, the median of published packs
	mostGain       = 2.8             // 9 dB either way: a whisper stays softer than a shout
)

// trimmed drops the silence that a clip opens with, which in real packs delays a sound by up to a second.
func (c Clip) trimmed() Clip {
	threshold := c.silenceThreshold()
	first := slices.IndexFunc(c.samples, func(sample int16) bool { return magnitude(sample) > threshold })
	if first > 0 {
		c.samples = c.samples[max(0, first-first%c.channels-c.samplesIn(onset)):]
	}
	return c
}

// evenGain returns the gain that brings the clip toward the common loudness without clipping it.
func (c Clip) evenGain() float64 {
	loudness := c.loudness()
	if loudness == 0 {
		return 1
	}
	return min(max(targetLoudness/loudness, 1/mostGain), mostGain, fullScale/float64(c.peak()))
}

// loudness is the root mean square of the windows that are not silent.
func (c Clip) loudness() float64 {
	threshold := c.silenceThreshold()
	var energy, count int64
	for window := range slices.Chunk(c.samples, max(1, c.samplesIn(loudnessWindow))) {
		var sum int64
		for _, sample := range window {
			sum += int64(sample) * int64(sample)
		}
		if size := int64(len(window)); sum > threshold*threshold*size {
			energy, count = energy+sum, count+size
		}
	}
	return math.Sqrt(float64(energy) / float64(max(count, 1)))
}

// silenceThreshold is lower for a quiet recording, most of which would otherwise count as silence.
func (c Clip) silenceThreshold() int64 { return min(silenceLevel, c.peak()/32) }

func (c Clip) peak() (peak int64) {
	for _, sample := range c.samples {
		peak = max(peak, magnitude(sample))
	}
	return peak
}

func magnitude(sample int16) int64 { return max(int64(sample), -int64(sample)) }
