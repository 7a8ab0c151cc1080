package dialog

import (
	"bytes"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"peon/remote/internal/ledger"
)

// copilotTail is how much of a record is read at a look.
const copilotTail = 2 << 20

// A copilotRecord is what has been read of the events that Copilot writes for a session. They alone tell of an answer,
// of Esc, and of an error that ends the turn.
type copilotRecord struct {
	offset int64
	open   map[string]ledger.Activity // by request
	state  ledger.State
	// aborted lasts until the next turn, since the aborted one's tools may still be closed after it.
	aborted bool
}

func (c *copilotRecord) read(path string) ledger.State {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ledger.State{Problem: "it keeps no record at " + path}
	}
	file, err := os.Open(path)
	if err != nil {
		return ledger.State{Problem: "its record cannot be read: " + err.Error()}
	}
	defer file.Close()
	if c.open == nil || info.Size() < c.offset {
		*c = copilotRecord{open: map[string]ledger.Activity{}}
	}
	c.offset = max(c.offset, info.Size()-copilotTail)
	added, _ := io.ReadAll(io.NewSectionReader(file, c.offset, copilotTail))
	added = added[:bytes.LastIndexByte(added, '\n')+1]
	c.offset += int64(len(added))
	for line := range bytes.Lines(added) {
		c.note(gjson.ParseBytes(line))
	}
	if c.state.Activity == ledger.Unknown {
		return ledger.State{Problem: "its record has a form that peon does not know"}
	}
	return c.state
}

func (c *copilotRecord) note(entry gjson.Result) {
	at, data, ofChat := entry.Get("timestamp").Time(), entry.Get("data"), !entry.Get("agentId").Exists()
	switch kind := entry.Get("type").Str; {
	case kind == "permission.requested":
		c.open[data.Get("requestId").Str] = ledger.Waiting
	case kind == "tool.execution_start" && data.Get("toolName").Str == "ask_user":
		c.open[data.Get("toolCallId").Str] = ledger.Asking
	case kind == "permission.completed":
		delete(c.open, data.Get("requestId").Str)
	case kind == "tool.execution_complete":
		delete(c.open, data.Get("toolCallId").Str)
	case !ofChat:
		return
	case kind == "user.message", kind == "assistant.turn_start":
		c.state.Failure, c.state.FailedAt, c.aborted = "", time.Time{}, false
	case kind == "session.error":
		c.state.Failure, c.state.FailedAt = data.Get("message").Str, at
		return
	case kind == "abort", kind == "session.resume":
		clear(c.open)
		c.aborted = true
	default:
		return
	}
	activity := ledger.Busy
	if len(c.open) > 0 {
		activity = slices.Min(slices.Collect(maps.Values(c.open)))
	} else if c.aborted {
		activity = ledger.Idle
	}
	if activity != c.state.Activity {
		c.state.Activity, c.state.Since = activity, at
	}
}
