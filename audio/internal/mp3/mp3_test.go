package mp3

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

func frame(h header, body string) []byte {
	data := binary.BigEndian.AppendUint32(nil, uint32(h))
	data = append(append(data, make([]byte, h.sideInfoSize())...), body...)
	return append(data, make([]byte, h.frameSize()-len(data))...)
}

const mono32k, stereo11k header = 0xFFFB18C0, 0xFFE31000

func TestFramesAreFoundAmongTagsAndJunk(t *testing.T) {
	audio := frame(mono32k, "")
	picture := slices.Concat([]byte("ID3\x03\x00\x00\x00\x00\x02\x20"), audio, audio) // 288 bytes that look like frames
	stream, err := Parse(slices.Concat(picture, []byte("\xff\xfb\x18junk"), audio, audio, []byte("junk"), audio, audio, audio[:50]))
	if err != nil || stream.Length != 4*1152 || stream.Rate != 32000 || stream.Channels != 1 {
		t.Errorf("%d samples at %d Hz in %d channels, %v", stream.Length, stream.Rate, stream.Channels, err)
	}
}

func FuzzRepack(f *testing.F) {
	f.Add(slices.Concat(frame(mono32k, "Info\x00\x00\x00\x01\x00\x00\x00\x02LAME"), frame(mono32k, "a"), frame(mono32k, "b")))
	f.Add(bytes.Repeat(frame(stereo11k, "c"), 3))
	f.Fuzz(func(t *testing.T, data []byte) {
		stream, err := Parse(data)
		if err != nil || stream.Length == 0 {
			return
		}
		tidy, err := repack(stream.frames)
		if err != nil {
			return
		}
		again := split(tidy)
		if len(again) != len(stream.frames) {
			t.Fatalf("%d frames became %d", len(stream.frames), len(again))
		}
		if twice, err := repack(again); err != nil || !bytes.Equal(twice, tidy) {
			t.Fatal("a tidy stream changed when it was packed again", err)
		}
	})
}
