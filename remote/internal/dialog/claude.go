package dialog

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"peon/internal/event"
	"peon/remote/internal/ledger"
)

func claudeStatusFile(report event.Report, env map[string]string) string {
	if report.PID == 0 || env["CLAUDE_CONFIG_DIR"]+env["HOME"] == "" {
		return ""
	}
	return filepath.Join(cmp.Or(env["CLAUDE_CONFIG_DIR"], filepath.Join(env["HOME"], ".claude")), "sessions", strconv.Itoa(report.PID)+".json")
}

func readClaudeStatus(file, session string) ledger.State {
	data, err := os.ReadFile(file)
	if err != nil {
		return ledger.State{Problem: "it keeps no status file in " + filepath.Dir(file)}
	}
	return parseClaudeStatus(data, session)
}

func parseClaudeStatus(data []byte, session string) ledger.State {
	if !gjson.ValidBytes(data) {
		return ledger.State{Activity: ledger.Elsewhere} // it is being written
	}
	status := gjson.ParseBytes(data)
	if !status.Get("statusUpdatedAt").Exists() {
		return ledger.State{Problem: "its status file has a form that peon does not know"}
	}
	if status.Get("sessionId").Str != session {
		return ledger.State{}
	}
	state := ledger.State{Activity: ledger.Elsewhere, Since: time.UnixMilli(status.Get("statusUpdatedAt").Int())}
	switch status.Get("status").Str {
	case "busy":
		state.Activity = ledger.Busy
	case "idle", "shell":
		state.Activity = ledger.Idle
	case "waiting":
		if activity, known := map[string]ledger.Activity{"permission prompt": ledger.Waiting, "input needed": ledger.Asking}[status.Get("waitingFor").Str]; known {
			state.Activity = activity
		}
	default:
		return ledger.State{Problem: "its status file has a state that peon does not know"}
	}
	return state
}
