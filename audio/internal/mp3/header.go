package mp3

import "encoding/binary"

// A header is the first four bytes of a frame.
type header uint32

const (
	headerSize = 4

	mpeg25, mpeg2, mpeg1 = 0, 2, 3
	layer3               = 1

	versionBits = 3 << 19
	noCRCBit    = 1 << 16
	bitrateBits = 15 << 12
	paddingBit  = 1 << 9
	emphasis    = 3

	highestBitrate = 14
)

// In kbit/s, by the header's index.
var (
	mpeg1Bitrates = [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
	mpeg2Bitrates = [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
)

// headerAt returns the Layer III header that data begins with, if it does.
func headerAt(data []byte) (header, bool) {
	if len(data) < headerSize {
		return 0, false
	}
	h := header(binary.BigEndian.Uint32(data))
	return h, h>>21 == 0x7FF && h.version() != 1 && h>>17&3 == layer3 && h.bitrate() != 0 && h.rate() != 0
}

func (h header) version() int { return int(h >> 19 & 3) }

// byVersion picks between a value for MPEG-1 and one for the later, low-rate versions.
func (h header) byVersion(first, later int) int {
	if h.version() == mpeg1 {
		return first
	}
	return later
}

func (h header) bitrate() int {
	return 1000 * h.byVersion(mpeg1Bitrates[h>>12&15], mpeg2Bitrates[h>>12&15])
}

func (h header) rate() int {
	return [4]int{44100, 48000, 32000}[h>>10&3] >> [4]int{mpeg25: 2, mpeg2: 1}[h.version()]
}

func (h header) channels() int {
	if h>>6&3 == 3 {
		return 1
	}
	return 2
}

func (h header) granules() int { return h.byVersion(2, 1) }

// length is the number of samples that a frame gives each channel.
func (h header) length() int { return 576 * h.granules() }

func (h header) frameSize() int { return h.length()/8*h.bitrate()/h.rate() + int(h>>9&1) }

func (h header) sideInfoAt() int {
	if h&noCRCBit == 0 {
		return headerSize + 2
	}
	return headerSize
}

func (h header) sideInfoSize() int {
	if h.channels() == 1 {
		return h.byVersion(17, 9)
	}
	return h.byVersion(32, 17)
}

// reachBits is the width of the side info's first field: how far before the frame its data begins.
func (h header) reachBits() int { return h.byVersion(9, 8) }

// reach reads that field.
func (h header) reach(sideInfo []byte) int { return bitsAt(sideInfo, 0, h.reachBits()) }

// setReach writes it.
func (h header) setReach(sideInfo []byte, reach int) {
	spare := 16 - h.reachBits()
	binary.BigEndian.PutUint16(sideInfo, uint16(reach)<<spare|binary.BigEndian.Uint16(sideInfo)&(1<<spare-1))
}

// dataSize adds up the bytes of coded audio that the side info announces.
func (h header) dataSize(sideInfo []byte) int {
	entries, entryBits := h.granules()*h.channels(), h.byVersion(59, 63)
	first, bits := 8*len(sideInfo)-entries*entryBits, 0
	for i := range entries {
		bits += bitsAt(sideInfo, first+i*entryBits, 12)
	}
	return (bits + 7) / 8
}

func bitsAt(data []byte, position, count int) (value int) {
	for i := position; i < position+count; i++ {
		value = value<<1 | int(data[i/8]>>(7-i%8)&1)
	}
	return value
}
