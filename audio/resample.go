package audio

import "math"

const (
	// mixRate is the rate that every device takes.
	mixRate = 48000

	sincLobes = 16  // on each side of the centre
	sincSteps = 256 // table entries for each lobe
)

// resampled converts the clip to another rate with a windowed sinc filter.
func (c Clip) resampled(rate int) Clip {
	if c.rate == rate || len(c.samples) == 0 {
		return c
	}
	kernel := sincKernel()
	step := float64(c.rate) / float64(rate)
	cutoff := min(1, 1/step) // when the rate falls, the filter widens to keep aliases out
	reach := sincLobes / cutoff
	frames := len(c.samples) / c.channels
	samples := make([]int16, int(float64(frames)/step)*c.channels)
	for frame := range len(samples) / c.channels {
		centre := float64(frame) * step
		var sums [2]float64
		for i := max(0, int(math.Ceil(centre-reach))); i <= min(frames-1, int(centre+reach)); i++ {
			position := math.Abs(float64(i)-centre) * cutoff * sincSteps
			entry := int(position)
			weight := kernel[entry] + (kernel[entry+1]-kernel[entry])*(position-float64(entry))
			for channel := range c.channels {
				sums[channel] += weight * float64(c.samples[i*c.channels+channel])
			}
		}
		for channel := range c.channels {
			samples[frame*c.channels+channel] = quantize(sums[channel] * cutoff)
		}
	}
	return Clip{rate, c.channels, samples}
}

// sincKernel tabulates one side of a sinc under a Blackman window.
func sincKernel() []float64 {
	kernel := make([]float64, sincLobes*sincSteps+2)
	kernel[0] = 1
	for i := 1; i < sincLobes*sincSteps; i++ {
		x := math.Pi * float64(i) / sincSteps
		kernel[i] = math.Sin(x) / x * (0.42 + 0.5*math.Cos(x/sincLobes) + 0.08*math.Cos(2*x/sincLobes))
	}
	return kernel
}
