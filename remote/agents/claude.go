package agents

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"peon/internal/disk"
	"peon/internal/event"
	"peon/internal/process"
)

// claudeName resolves the other spellings of Claude Code's event names.
func claudeName(name string) string {
	switch name {
	case "beforeSubmitPrompt", "userPromptSubmitted":
		return "UserPromptSubmit"
	case "agentStop":
		return "Stop"
	case "agentSpawn":
		return "SessionStart"
	}
	if name == "" || strings.ContainsAny(name, "._-") || name[0] < 'a' || name[0] > 'z' {
		return name
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

// readClaude reads the shape that Claude Code set and most agents follow.
func readClaude(p payload, r *event.Report) {
	r.Name = claudeName(r.Name)
	r.Subagent, r.Chat, r.Transcript = p.text("agent_id"), p.text("session_title"), p.text("transcript_path")
	switch r.Name {
	case "SessionStart":
		r.Kind, r.Source = event.Started, p.text("source")
	case "SessionEnd":
		r.Kind = event.Ended
	case "UserPromptSubmit":
		readPrompt(p.text("prompt"), r)
	case "Stop":
		r.Kind, r.Background = event.Finished, last(p.get("background_tasks"), isRunningSubagent).Exists()
		r.Detached = p.get("background_tasks").Get(`#(type=="teammate")`).Exists() // an idle one is called running too
		r.Detail = closingSentence(p.text("last_assistant_message", "assistant_response"))
	case "StopFailure":
		cause := p.text("error", "error_type")
		died(r, cmp.Or(p.text("last_assistant_message", "error_message", "error_details", "error.message"), cause), cause)
	case "Interrupt":
		r.Kind = event.Interrupted
	case "PermissionRequest":
		callIn(p).waits(r)
	case "Notification":
		readNotification(p, r)
	case "ElicitationResult", "PermissionResult":
		r.Kind = event.Replied
	case "PreToolUse":
		callIn(p).started(r)
	case "PostToolUse":
		callIn(p).finished(r)
	case "PostToolUseFailure":
		callIn(p).failed(r, p.text("error", "error.message", "error_message"))
		r.Command = r.Command || r.Agent == "copilot" && p.has("source") // peon-ping's adapter sends errors of any kind so
		if p.get("is_interrupt").Bool() {
			r.Quiet = "interrupted"
		}
	case "PreCompact":
		r.Kind = event.Compacting
	case "SubagentStart":
		r.Kind = event.SubagentBegan
	case "SubagentStop":
		r.Kind, r.Detail = event.SubagentEnded, closingSentence(p.text("last_assistant_message"))
		if p.has("agent_type") && p.text("agent_type") == "" {
			ignore(r, "the agent's own housekeeping")
		}
	}
}

func readPrompt(prompt string, r *event.Report) {
	switch {
	case r.Subagent != "":
		ignore(r, "a subagent's prompt")
	case strings.HasPrefix(strings.TrimSpace(prompt), "<task-notification>"):
		r.Kind, r.Quiet = event.Busy, "a background task reported back"
	default:
		r.Kind, r.Prompt = event.Prompted, prompt
	}
}

// isRunningSubagent leaves shells out: a development server never ends, and must not mute its session.
func isRunningSubagent(task gjson.Result) bool {
	isSubagent := oneOf(task.Get("type").Str, "subagent", "workflow") || !task.Get("type").Exists() && task.Get("agent_type").Exists()
	return isSubagent && oneOf(task.Get("status").Str, "running", "pending")
}

func readNotification(p payload, r *event.Report) {
	kind, message := p.text("notification_type", "notificationType"), p.text("message")
	switch {
	case oneOf(kind, "permission_prompt", "document_review", "browser_interaction"):
		r.Kind, r.Detail = event.Reminder, message
	case kind == "worker_permission_prompt": // a teammate in another pane asks through its lead
		r.Kind, r.Detail = event.Permission, message
	case oneOf(kind, "elicitation_dialog", "ask_user_question"):
		r.Kind, r.Detail = event.Question, message
	case kind == "idle_prompt":
		r.Kind = event.Idle
	case kind == "" && r.Agent == "iflow": // iFlow says why only in words
		r.Kind, r.Detail = event.Reminder, message
		if !containsAny(strings.ToLower(event.Cut(message, window)), "permission", "confirm", "approv") {
			r.Kind = event.Idle
		}
	}
}

// readWithoutRequests is for agents whose notification is the only sign of a dialog, and so never a repeat.
func readWithoutRequests(p payload, r *event.Report) {
	readClaude(p, r)
	if r.Kind == event.Reminder {
		r.Kind = event.Permission
	}
}

// claudeParent returns the session that started this one as a teammate or from its shell, of which payloads say nothing.
func claudeParent(r event.Report, env map[string]string) string {
	if r.PID == 0 || !slices.Contains([]event.Kind{event.Started, event.Prompted, event.Finished, event.Idle}, r.Kind) {
		return ""
	}
	args, inherited := process.Invocation(r.PID)
	if i := slices.Index(args, "--parent-session-id"); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	// A terminal or an editor that was opened from a session's shell inherits the same variables, and is the person's.
	if !strings.HasPrefix(env["CLAUDE_CODE_ENTRYPOINT"], "sdk-") {
		return ""
	}
	for _, above := range process.Ancestors(r.PID) {
		if pid := strconv.Itoa(above.PID); above.PID != r.PID && slices.Contains(inherited, "CLAUDE_PID="+pid) {
			return "process " + pid
		}
	}
	return ""
}

// ClaudeFailure completes r with the error that ended the transcript's last turn, if one did after since. Claude Code kills
// its StopFailure hook as it exits, which with -p is at once.
func ClaudeFailure(r event.Report, transcript string, since time.Time) (_ event.Report, failed bool) {
	for _, entry := range slices.Backward(entriesOf(transcript)) {
		if !oneOf(entry.Get("type").Str, "user", "assistant") || entry.Get("isSidechain").Bool() {
			continue
		}
		if !entry.Get("isApiErrorMessage").Bool() || !entry.Get("timestamp").Time().After(since) {
			break
		}
		cause := entry.Get("error").Str
		died(&r, cmp.Or(lastText(entry.Get("message.content")), cause), cause)
		return bounded(r), true
	}
	return r, false
}

// BlockPrompt returns what a hook prints to keep a prompt from the model and show message in its place.
func BlockPrompt(agent, message string) []byte {
	reply := map[string]any{"continue": false, "stopReason": message}
	// Codex rejects a reply with any key that it does not know.
	if agent != "codex" {
		reply["user_message"] = message
	}
	data, _ := json.Marshal(reply)
	return append(data, '\n')
}

// Muted reports whether claude-notifier's mute file silences this machine.
func Muted(home string) bool {
	return home != "" && disk.Exists(filepath.Join(home, ".claude", "hooks", "claude-notifier-muted"))
}
