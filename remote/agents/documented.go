package agents

import (
	"cmp"
	"strings"

	"peon/internal/event"
)

// The readers in this file follow each agent's documentation. No payload of theirs has been recorded.

func readCursor(p payload, r *event.Report) {
	readClaude(p, r)
	// Only some of Cursor's events carry a session_id.
	r.Session = cmp.Or(p.text("conversation_id"), r.Session)
	if r.Name == "Stop" {
		readOutcome(p, r)
	}
}

// readOutcome corrects a finished turn by its status.
func readOutcome(p payload, r *event.Report) {
	switch p.text("status") {
	case "error":
		died(r, p.text("error", "error.message", "error_message"), "")
	case "aborted", "cancelled", "interrupted":
		r.Kind = event.Interrupted
	}
}

func readWindsurf(p payload, r *event.Report) {
	r.Session = cmp.Or(p.text("trajectory_id"), r.Session)
	switch r.Name {
	case "pre_user_prompt":
		readPrompt(p.text("tool_info.user_prompt"), r)
	case "post_cascade_response":
		finishedWith(p.text("tool_info.response"), r)
	case "post_write_code":
		call{"write", p.object("tool_info")}.finished(r)
	case "post_run_command":
		call{"shell", p.object("tool_info")}.finished(r)
	default:
		readClaude(p, r)
	}
}

func readAntigravity(p payload, r *event.Report) {
	readClaude(p, r)
	switch failure := p.text("error", "error.message"); {
	case r.Name == "PreInvocation":
		r.Kind = event.Busy
	case r.Name != "Stop":
	case failure != "":
		died(r, failure, "")
	case p.text("terminationReason") == "USER_CANCELED":
		r.Kind = event.Interrupted
	case p.has("fullyIdle") && !p.get("fullyIdle").Bool():
		// It does not say whether they are subagents, or a development server that will never end.
		r.Detail = "Background tasks are still running."
	}
}

// readGrok reads Grok Build, which spells Claude Code's events in snake case and its fields in camel case.
func readGrok(p payload, r *event.Report) {
	name := ""
	for word := range strings.SplitSeq(r.Name, "_") {
		name += claudeName(word)
	}
	r.Name = name
	readWithoutRequests(p, r)
	r.Dir, r.Sole = cmp.Or(p.text("workspaceRoot"), r.Dir), r.Kind.Waits()
	switch reason := p.text("reason"); {
	case p.text("subagentType") != "" && !r.Kind.Waits() && !oneOf(r.Name, "PostToolUse", "PostToolUseFailure"):
		ignore(r, "a subagent's turn")
	case r.Name == "Stop" && !oneOf(reason, "", "end_turn"):
		ignore(r, "the session is closing")
	case r.Name == "Stop":
		finishedWith(p.text("lastAssistantMessage", "last_assistant_message"), r)
		r.Background = last(p.get("backgroundTasks"), isRunningSubagent).Exists()
	case r.Name == "StopCancelled" && oneOf(reason, "max_turns", "no_progress"):
		died(r, strings.ReplaceAll(reason, "_", " "), "")
	case r.Name == "StopCancelled":
		r.Kind = event.Interrupted
	case r.Name == "StopFailure":
		died(r, cmp.Or(p.text("errorDetails"), r.Detail), p.text("error"))
	}
}

func readAmp(p payload, r *event.Report) {
	r.Session = cmp.Or(p.text("thread.id"), r.Session)
	r.Parent = p.text("parent_id")
	switch r.Name {
	case "session.start":
		r.Kind = event.Started
	case "thread.state": // sent as a thread begins and stops awaiting approval
		r.Kind, r.Call = event.Replied, "approval"
		if p.text("state") == "awaiting-approval" {
			r.Kind = event.Permission
		}
	case "agent.start":
		r.Kind = event.Prompted
	case "agent.end":
		r.Summary, r.Excerpt = "", "" // its "message" is the prompt
		finishedWith(lastText(last(p.get("messages"), where("role", "assistant")).Get("content")), r)
		readOutcome(p, r)
	default:
		readClaude(p, r)
	}
}

func readRovoDev(p payload, r *event.Report) {
	switch r.Name {
	case "on_session_start":
		r.Kind = event.Started
	case "on_session_end":
		r.Kind = event.Ended
	case "on_user_prompt":
		r.Kind = event.Prompted
	case "on_complete":
		r.Kind = event.Finished
	case "on_error":
		died(r, p.text("attributes.error.message", "attributes.error", "error"), "")
	case "on_tool_permission":
		call{p.text("attributes.tool_input.tool_name"), p.object("attributes.tool_input.tool_args")}.waits(r)
	default:
		readClaude(p, r)
	}
}

func readECA(p payload, r *event.Report) {
	r.Session, r.Parent = cmp.Or(p.text("chat_id"), r.Session), p.text("parent_chat_id")
	r.Dir = cmp.Or(r.Dir, p.text("workspaces.0"))
	switch r.Name {
	case "chatStart":
		r.Kind = event.Started
	case "chatEnd":
		r.Kind = event.Ended
	case "preRequest":
		r.Kind = event.Prompted
	case "postRequest":
		finishedWith(p.text("response"), r)
	case "preToolCall":
		if callIn(p).started(r); p.text("approval") == "ask" {
			callIn(p).waits(r)
		}
	case "postToolCall":
		callIn(p).finished(r)
	default:
		readClaude(p, r)
	}
}

// readDeepAgents also knows the names that its older, list-style hooks send.
func readDeepAgents(p payload, r *event.Report) {
	switch r.Name {
	case "session.start":
		r.Kind = event.Started
	case "session.end":
		r.Kind = event.Ended
	case "user.prompt", "task.acknowledge":
		r.Kind = event.Prompted
	case "task.complete":
		r.Kind = event.Finished
	case "task.error":
		died(r, p.text("error"), "")
	case "tool.error":
		r.Kind, r.Command = event.ToolFailed, true
	case "permission.request":
		r.Kind, r.Tool = event.Permission, p.text("tool_names.0")
	case "input.required":
		r.Kind = event.Reminder
	case "context.compact", "context.offload", "resource.limit":
		r.Kind = event.Compacting
	default:
		readClaude(p, r)
	}
}

// readOpenClaw reads a category that the model itself chose.
func readOpenClaw(p payload, r *event.Report) {
	if category := event.Category(r.Name); category.Valid() {
		r.Kind, r.Category, r.Detail = event.Message, category, p.text("message")
		return
	}
	readClaude(p, r)
}
