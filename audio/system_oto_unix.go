//go:build darwin || (alsa && !windows)

package audio

func otoWouldPretend() bool { return false }
