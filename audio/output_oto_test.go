//go:build darwin || windows || alsa

package audio

import "testing"

// outputRounding allows for oto's trip through floating point.
const outputRounding = 1

var deviceChooser = []string{"mpv"}

func TestAMacsDeviceGetsTheBuffersThatItsDriverNeeds(t *testing.T) {
	const buffers, bytesPerFrame = 4, 8 // two channels of float32
	if each := deviceBuffer("darwin").Milliseconds() * mixRate / 1000 * bytesPerFrame / buffers; each < 12288 {
		t.Errorf("each buffer has %d bytes", each)
	}
}
