package agents

import (
	"cmp"
	"strings"

	"peon/internal/event"
)

func readQwen(p payload, r *event.Report) {
	readClaude(p, r)
	switch {
	case r.Kind == event.Prompted:
		// Tool results are submitted as prompts too: empty ones, and without submitted_prompt in versions that number theirs.
		if p.has("prompt_id") || p.has("submitted_prompt") {
			r.Prompt = p.text("submitted_prompt")
		}
		if r.Prompt == "" {
			r.Kind, r.Quiet = event.Busy, "not a typed prompt"
		}
	case r.Kind == event.Idle:
		r.AtOnce = true
	case r.Name == "PermissionRequest" && r.Subagent != "":
		ignore(r, "a subagent in the background is refused unasked; any other's dialog has a notification")
	case r.Kind == event.Reminder && r.Subagent != "":
		r.Kind = event.Permission
		if _, tool, named := strings.Cut(r.Detail, " permission to use "); named {
			r.Tool, r.Detail = tool, ""
		}
	case r.Name == "PermissionRequest":
		r.Call = cmp.Or(r.Call, r.Tool)
	case r.Name == "PreToolUse": // it comes after the approval
		r.Kind, r.Call = event.Replied, cmp.Or(callIn(p).digest(), r.Tool)
	case r.Name == "PostToolBatch": // the only event after a refusal
		r.Kind = event.Replied
	case r.Kind == event.ToolFinished:
		r.Call = cmp.Or(r.Call, r.Tool)
	case r.Kind == event.ToolFailed:
		r.Call, r.Detail = cmp.Or(r.Call, r.Tool), cmp.Or(geminiExitCode(r.Detail), r.Detail)
	}
}
