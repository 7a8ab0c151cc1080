package local

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"peon/internal/process"
)

// A coreAudio returns a property of one of Core Audio's objects as 32-bit words, or nothing if it has no such
// property. Selectors and scopes are the four-character codes of AudioHardware.h.
type coreAudio func(object uint32, selector, scope string) []uint32

const audioSystem = 1

var errNoCoreAudio = errors.New("the system does not list its audio devices")

func fourCC(code string) uint32 { return binary.BigEndian.Uint32([]byte(code)) }

func (c coreAudio) is(object uint32, selector, scope string, value uint32) bool {
	return slices.Equal(c(object, selector, scope), []uint32{value})
}

func (m mac) onSpeakers(_ context.Context, chosen string) (bool, error) {
	if chosen != "" {
		return false, errChosenDevice
	}
	const defaultOutput, transport, dataSource = "dOut", "tran", "ssrc"
	device := m.audio(audioSystem, defaultOutput, "glob")
	if len(device) != 1 {
		return false, errNoCoreAudio
	}
	return m.audio.is(device[0], transport, "glob", fourCC("bltn")) && m.audio.is(device[0], dataSource, "outp", fourCC("ispk")), nil
}

// microphoneOpen asks which processes record, which macOS tells from 14.2 on. Before that it can only ask which
// devices run, and one that also plays may be running for that.
func (m mac) microphoneOpen(context.Context) (bool, error) {
	const processList, recording, deviceList, streams, running = "prs#", "piri", "dev#", "stm#", "gone"
	if processes := m.audio(audioSystem, processList, "glob"); len(processes) > 0 {
		return slices.ContainsFunc(processes, func(client uint32) bool {
			return m.audio.is(client, recording, "glob", 1) && !m.alwaysListens(client)
		}), nil
	}
	devices := m.audio(audioSystem, deviceList, "glob")
	if len(devices) == 0 {
		return false, errNoCoreAudio
	}
	return slices.ContainsFunc(devices, func(device uint32) bool {
		onlyRecords := len(m.audio(device, streams, "inpt")) > 0 && len(m.audio(device, streams, "outp")) == 0
		return onlyRecords && m.audio.is(device, running, "glob", 1)
	}), nil
}

// listeners are the programs of macOS that record all day: com.apple.CoreSpeech and the rest of Siri, and Sound Recognition.
var listeners = []string{"corespeechd", "assistantd", "SiriNCService", "heard"}

func (m mac) alwaysListens(client uint32) bool {
	const processID = "ppid"
	pid := m.audio(client, processID, "glob")
	if len(pid) != 1 {
		return false
	}
	lineage := process.Ancestors(int(pid[0]))
	if len(lineage) == 0 {
		return false
	}
	name, _, _ := strings.Cut(lineage[0].Name, "_") // as in corespeechd_system
	return slices.Contains(listeners, name)
}
