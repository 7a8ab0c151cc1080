//go:build darwin || windows || alsa

package audio

// outputRounding allows for oto's trip through floating point.
const outputRounding = 1

var deviceChooser = []string{"mpv"}
