package agents

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"peon/internal/event"
	"peon/internal/wait"
)

// codexNotify is the one event of Codex's older notify setting.
const codexNotify = "agent-turn-complete"

func readCodex(p payload, r *event.Report) {
	if r.Name == codexNotify {
		readCodexNotify(p, r)
	} else {
		readClaude(p, r)
	}
	r.Detached = r.Kind == event.Finished // it does not say whether subagents are still running
	// No PermissionRequest follows a question, as one does in Claude Code.
	if r.Kind == event.ToolStarted && callIn(p).asks() {
		callIn(p).waits(r)
	}
	// The daemon's own request for a patch names no file and no change.
	if patch := callIn(p).input.text("command"); r.Kind == event.Permission && r.Tool == "apply_patch" && len(patch) <= wait.MaxRequest {
		r.Patch = patch
	}
}

func readCodexNotify(p payload, r *event.Report) {
	reply := p.text("last-assistant-message")
	r.Kind, r.Session, r.Detail = event.Finished, p.text("thread-id"), closingSentence(reply)
	structured := p.object("last-assistant-message")
	askedForTitle := strings.Contains(event.Cut(p.text("input-messages.0"), 100), "task title")
	switch {
	case structured.has("title") && (askedForTitle || len(structured) == 1 && p.text("client") != "codex_exec"):
		ignore(r, "Codex's hidden title request")
	case r.Session != "" && p.text("client") == "":
		ignore(r, "a subagent's turn")
	}
}

// consultCodex silences a request that goes to Codex's own reviewer. If a dialog shows after all, Codex's state tells of it.
func consultCodex(r *event.Report, at time.Time) (caughtUp bool) {
	if r.Kind != event.Permission {
		return true
	}
	for _, entry := range slices.Backward(entriesOf(r.Rollout)) {
		if entry.Get("type").Str != "turn_context" || entry.Get("timestamp").Time().After(at) {
			continue
		}
		turn := entry.Get("payload")
		if oneOf(turn.Get("approvals_reviewer").Str, "auto_review", "guardian_subagent") && turn.Get("approval_policy").Str != "untrusted" {
			ignore(r, "Codex's own reviewer decides (approvals_reviewer)")
		}
		break
	}
	return true
}

// codexIndex finds the file of chat names, which lies beside the folder of transcripts.
func codexIndex(transcript string, env map[string]string) string {
	home := env["CODEX_HOME"]
	if i := strings.LastIndex(filepath.ToSlash(transcript), "/sessions/"); i > 0 {
		home = transcript[:i]
	}
	if home == "" && env["HOME"] == "" {
		return ""
	}
	return filepath.Join(cmp.Or(home, filepath.Join(env["HOME"], ".codex")), "session_index.jsonl")
}
