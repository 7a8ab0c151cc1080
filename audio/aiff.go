package audio

import (
	"encoding/binary"
	"errors"
	"math"
)

type aiffCommon struct {
	Channels uint16
	Frames   uint32
	Bits     uint16
	// The rate is an 80-bit float.
	RateExponent uint16
	RateMantissa uint64
}

func decodeAIFF(file []byte) (Clip, error) {
	var header, sound []byte
	for id, chunk := range chunks(file, binary.BigEndian) {
		if id == "COMM" && header == nil {
			header = chunk
		} else if id == "SSND" && sound == nil {
			sound = chunk
		}
	}
	const soundHeader = 8 // the offset of the first sample, and a block size
	var common aiffCommon
	size, err := binary.Decode(header, binary.BigEndian, &common)
	if err != nil || len(sound) < soundHeader {
		return Clip{}, errors.New("the AIFF file is cut short or damaged: it needs a COMM chunk and an SSND chunk")
	}
	rate := math.Ldexp(float64(common.RateMantissa), int(common.RateExponent)-16383-63)
	l := layout{
		rate: int(math.Round(min(rate, math.MaxInt32))), channels: int(common.Channels),
		width: (int(common.Bits) + 7) / 8, order: binary.BigEndian,
	}
	if string(file[8:12]) == "AIFC" && len(header) >= size+4 {
		switch string(header[size : size+4]) {
		case "NONE", "twos", "in24", "in32":
		case "sowt":
			l.order = binary.LittleEndian
		case "raw ":
			l.unsigned = true
		case "fl32", "FL32":
			l.float, l.width = true, 4
		case "fl64", "FL64":
			l.float, l.width = true, 8
		default:
			return Clip{}, errors.ErrUnsupported
		}
	}
	samples := sound[min(soundHeader+int64(binary.BigEndian.Uint32(sound)), int64(len(sound))):]
	if declared := int64(common.Frames) * int64(l.width*l.channels); declared > 0 {
		samples = samples[:min(declared, int64(len(samples)))]
	}
	return l.decode(samples)
}
