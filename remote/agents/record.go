package agents

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"peon/internal/event"
)

const (
	// recordTail is how much of the end of an agent's record is read.
	recordTail = 2 << 20
	// recordLag is how long after its hook an agent may take to write the same thing to its record.
	recordLag = time.Second
)

// Consult completes a report from the agent's own record or process, where its hooks leave out what decides the
// alert. at is when the hook ran. A record that is missing or has changed its form leaves the report as it is.
func Consult(r event.Report, env map[string]string, at time.Time) event.Report {
	var consult func(*event.Report, time.Time) (caughtUp bool)
	switch r.Agent {
	case "claude":
		r.Parent = cmp.Or(r.Parent, claudeParent(r, env))
		return bounded(r)
	case "codex":
		consult = consultCodex
	case "copilot":
		r.Rollout, consult = copilotRecord(r, env), consultCopilot
	case "droid":
		r.Rollout, consult = r.Transcript, consultDroid
	case "kimi":
		r.Rollout, consult = kimiRecord(r, env), consultKimi
	default:
		return r
	}
	if info, err := os.Stat(r.Rollout); err != nil || !info.Mode().IsRegular() {
		return r
	}
	for began := time.Now(); ; time.Sleep(25 * time.Millisecond) {
		best := r // what a record that has not caught up says holds only if it never does
		caughtUp := consult(&best, at)
		if caughtUp || max(time.Since(at), time.Since(began)) >= recordLag {
			return bounded(best)
		}
	}
}

// entriesOf returns the whole lines at the end of a file of JSON lines.
func entriesOf(path string) (entries []gjson.Result) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would block
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-recordTail), recordTail))
	for line := range bytes.Lines(tail) {
		if line[0] == '{' && valid(line) {
			entries = append(entries, gjson.ParseBytes(line))
		}
	}
	return entries
}
