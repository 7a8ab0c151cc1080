package mp3

import (
	"encoding/binary"
	"errors"
	"slices"
)

// repack writes the frames' coded audio, unchanged, into new frames of the highest bitrate.
//
// A frame's data may begin in the space that earlier frames left over, the bit reservoir. So the bodies of all frames
// are read as one run of bytes, and written as another, with each frame's data as early as it may go.
func repack(frames [][]byte) ([]byte, error) {
	type slot struct {
		head []byte // header and side info
		end  int    // of its body in the new run
	}
	var source, target []byte
	var slots []slot
	used := 0
	for _, frame := range frames {
		h, _ := headerAt(frame)
		bodyAt := h.sideInfoAt() + h.sideInfoSize()
		sideInfo := slices.Clone(frame[h.sideInfoAt():bodyAt])
		begin, size := len(source)-h.reach(sideInfo), h.dataSize(sideInfo)
		source = append(source, frame[bodyAt:]...)
		if begin < 0 || begin+size > len(source) { // the data was cut away: silence, not noise
			clear(sideInfo)
			begin, size = 0, 0
		}

		roomy := h.roomiest()
		start := max(used, len(target)-(1<<h.reachBits()-1))
		h.setReach(sideInfo, len(target)-start)
		target = append(target, make([]byte, roomy.frameSize()-headerSize-len(sideInfo))...)
		if used = start + size; used > len(target) {
			return nil, errors.ErrUnsupported
		}
		copy(target[start:], source[begin:begin+size])
		slots = append(slots, slot{append(binary.BigEndian.AppendUint32(nil, uint32(roomy)), sideInfo...), len(target)})
	}
	tidy, start := make([]byte, 0, len(target)+len(slots)*len(slots[0].head)), 0
	for _, s := range slots {
		tidy, start = append(append(tidy, s.head...), target[start:s.end]...), s.end
	}
	return tidy, nil
}

// roomiest returns the header of the largest frame that go-mp3 decodes in the same way as h should be.
func (h header) roomiest() header {
	h = h&^(bitrateBits|paddingBit|emphasis) | noCRCBit | highestBitrate<<12
	switch h.version() {
	case mpeg1:
		h |= paddingBit // go-mp3 miscounts it in the other versions
	case mpeg25: // 11,025 and 12,000 Hz divide the spectrum as MPEG-2 does at 16,000 Hz
		h = h&^(versionBits|3<<10) | mpeg2<<19 | 2<<10
	}
	return h
}
