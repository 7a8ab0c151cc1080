// Package audio decodes sounds and plays them, one at a time.
//
// No stream stays open between sounds: each one has a connection or a process of its own, so an idle program holds no
// device and a sound server that restarts needs no recovery. WAV, AIFF and MP3 are decoded here; other formats go
// through a decoder that the system has.
package audio

import (
	"encoding/binary"
	"math"
	"time"
)

// A Clip is a decoded sound, mono or stereo. It is never changed once made. The zero Clip is empty.
type Clip struct {
	rate, channels int
	samples        []int16 // interleaved
}

// Mono makes a clip of one channel, with rate samples a second. The clip keeps samples.
func Mono(rate int, samples []int16) Clip { return Clip{rate, 1, samples} }

// Duration returns how long the clip plays.
func (c Clip) Duration() time.Duration {
	if len(c.samples) == 0 {
		return 0
	}
	return time.Duration(len(c.samples)/c.channels) * time.Second / time.Duration(c.rate)
}

// WAV returns the clip as a 16-bit WAV file.
func (c Clip) WAV() []byte {
	if c.rate == 0 {
		c.rate, c.channels = mixRate, 1
	}
	const headerSize = 44
	le, size := binary.LittleEndian, uint32(2*len(c.samples))
	file := append(make([]byte, 0, headerSize+size), "RIFF"...)
	file = append(le.AppendUint32(file, headerSize-8+size), "WAVEfmt "...)
	file = le.AppendUint32(file, 16)
	file, _ = binary.Append(file, le, wavFormat{
		Encoding: wavInteger, Channels: uint16(c.channels), Rate: uint32(c.rate),
		BytesPerSecond: uint32(2 * c.channels * c.rate), FrameSize: uint16(2 * c.channels), Bits: 16,
	})
	file = le.AppendUint32(append(file, "data"...), size)
	file, _ = binary.Append(file, le, c.samples)
	return file
}

// Concat joins clips, with a gap of silence between them.
func Concat(gap time.Duration, clips ...Clip) Clip {
	joined := Clip{rate: mixRate, channels: 2}
	for i, clip := range clips {
		if i > 0 {
			joined.samples = append(joined.samples, make([]int16, joined.samplesIn(gap))...)
		}
		joined.samples = append(joined.samples, clip.resampled(mixRate).stereo().samples...)
	}
	return joined
}

// samplesIn counts the samples that fill d, in whole frames.
func (c Clip) samplesIn(d time.Duration) int {
	return int(max(d, 0)*time.Duration(c.rate)/time.Second) * c.channels
}

// scaled returns a copy of the clip, multiplied by gain, after some silence.
func (c Clip) scaled(gain float64, silence time.Duration) Clip {
	start := c.samplesIn(silence)
	samples := make([]int16, start+len(c.samples))
	for i, sample := range c.samples {
		samples[start+i] = quantize(float64(sample) * gain)
	}
	return Clip{c.rate, c.channels, samples}
}

func (c Clip) stereo() Clip {
	if c.channels != 1 {
		return c
	}
	samples := make([]int16, 2*len(c.samples))
	for i, sample := range c.samples {
		samples[2*i], samples[2*i+1] = sample, sample
	}
	return Clip{c.rate, 2, samples}
}

// quantize rounds to the nearest sample value. What is not a number becomes silence.
func quantize(value float64) int16 {
	switch {
	case value >= math.MaxInt16:
		return math.MaxInt16
	case value <= math.MinInt16:
		return math.MinInt16
	case math.IsNaN(value):
		return 0
	}
	return int16(math.RoundToEven(value))
}
