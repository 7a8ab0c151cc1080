package agents

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"peon/internal/event"
)

func readCopilot(p payload, r *event.Report) {
	readWithoutRequests(p, r)
	// A subagent's events come under an id of its own. Its transcript is that of the session at the top.
	if parent := p.text("parent_agent_id"); parent != "" && r.Session == r.Subagent {
		r.Session = parent
		if folder := filepath.Dir(r.Transcript); filepath.Base(r.Transcript) == copilotEvents {
			r.Session = filepath.Base(folder)
		}
	}
	command, isCommand := strings.CutPrefix(r.Detail, "Run command: ")
	switch {
	case r.Name == "PermissionRequest":
		ignore(r, "Copilot raises this for tools that it approves itself")
	case r.Name == "Stop" && r.Subagent != "":
		ignore(r, "a subagent's turn")
	case r.Name == "ErrorOccurred" && (p.get("recoverable").Bool() || r.Subagent != ""):
		ignore(r, "Copilot may try again; its record will tell if it gives up")
	case r.Name == "ErrorOccurred":
		died(r, p.text("error.message", "error"), p.text("error.name"))
	case r.Kind == event.Prompted && strings.HasPrefix(strings.TrimSpace(r.Prompt), "<system_notification>"):
		r.Kind, r.Prompt, r.Quiet = event.Busy, "", "a background task reported back"
	case r.Kind == event.Permission && isCommand:
		commandCall("Bash", command).waits(r)
	case r.Kind == event.ToolFinished && r.Command:
		if code := copilotExitCode(p.text("tool_result.text_result_for_llm")); code != "" {
			callIn(p).failed(r, "Exit code "+code)
		}
	}
}

// copilotExitCode reads the line that ends a command's output, since Copilot calls every command that ran a success.
func copilotExitCode(output string) string {
	trailer := output[strings.LastIndexByte(output, '\n')+1:]
	_, code, _ := strings.Cut(trailer, "with exit code ")
	code, closed := strings.CutSuffix(code, ">")
	if !closed || !strings.HasPrefix(trailer, "<") || code == "0" {
		return ""
	}
	return code
}

const copilotEvents = "events.jsonl"

func copilotRecord(r event.Report, env map[string]string) string {
	if env["COPILOT_HOME"]+env["HOME"] == "" || !filepath.IsLocal(r.Session) {
		return ""
	}
	return filepath.Join(cmp.Or(env["COPILOT_HOME"], filepath.Join(env["HOME"], ".copilot")), "session-state", r.Session, copilotEvents)
}

// A copilotTurn is what Copilot's record says of the time since the last typed prompt.
type copilotTurn struct {
	reply     string
	replied   bool
	subagents map[string]bool
	open      []gjson.Result // requests and questions
}

func copilotTurnAt(record string, at time.Time) copilotTurn {
	turn := copilotTurn{subagents: map[string]bool{}}
	for _, entry := range entriesOf(record) {
		if entry.Get("timestamp").Time().After(at) {
			continue
		}
		data, subagent := entry.Get("data"), entry.Get("agentId").Str
		closes := func(field string) {
			turn.open = slices.DeleteFunc(turn.open, func(open gjson.Result) bool { return open.Get("data."+field).Str == data.Get(field).Str })
		}
		switch kind := entry.Get("type").Str; {
		case kind == "user.message" && subagent == "":
			turn.replied, turn.subagents = false, map[string]bool{}
		case kind == "assistant.message" && subagent == "":
			turn.reply, turn.replied = data.Get("content").Str, !data.Get("toolRequests.0").Exists()
		case kind == "subagent.started":
			turn.subagents[subagent] = true
		case kind == "subagent.completed", kind == "subagent.failed":
			delete(turn.subagents, subagent)
		case kind == "permission.requested", kind == "tool.execution_start" && data.Get("toolName").Str == "ask_user":
			turn.open = append(turn.open, entry)
		case kind == "permission.completed":
			closes("requestId")
		case kind == "tool.execution_complete":
			closes("toolCallId")
		case kind == "abort", kind == "session.resume":
			turn.open = nil
		}
	}
	return turn
}

// consultCopilot adds the reply to a stop, and to a dialog what it is for and whose it is.
func consultCopilot(r *event.Report, at time.Time) (caughtUp bool) {
	if r.Kind != event.Finished && !r.Kind.Waits() {
		return true
	}
	turn := copilotTurnAt(r.Rollout, at)
	if r.Kind == event.Finished {
		if r.Background = len(turn.subagents) > 0; turn.replied {
			finishedWith(turn.reply, r)
		}
		return turn.replied
	}
	for _, entry := range slices.Backward(turn.open) {
		request := entry.Get("data.permissionRequest")
		switch {
		case r.Kind == event.Question && !request.Exists():
			call{"AskUserQuestion", fieldsOf(entry.Get("data.arguments"))}.waits(r)
		case r.Kind == event.Question, !request.Exists():
			continue
		case !r.Command:
			r.Tool = request.Get("kind").Str
		case !strings.HasPrefix(SafeLine(request.Get("fullCommandText").Str, event.MaxText), strings.TrimRight(r.Detail, ".…")):
			continue
		}
		r.Subagent = entry.Get("agentId").Str
		return true
	}
	return false
}
