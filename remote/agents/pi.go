package agents

import (
	"strings"

	"github.com/tidwall/gjson"

	"peon/internal/event"
)

func isPiEvent(name string) bool {
	family, _, _ := strings.Cut(name, "_")
	return oneOf(family, "session", "agent", "turn", "tool", "input", "user", "model", "message", "auto")
}

// readPi reads an event of Pi or oh-my-pi. The extension adds cwd, session_id and session_title.
func readPi(p payload, r *event.Report) {
	r.Chat = p.text("session_title")
	switch r.Name {
	case "session_start", "session_shutdown":
		r.Kind, r.Source = event.Started, p.text("reason")
		if r.Name == "session_shutdown" {
			r.Kind, r.Source = event.Ended, ""
		}
		if p.text("reason") == "reload" {
			ignore(r, "extensions were reloaded")
		}
	case "agent_start":
		r.Kind = event.Prompted
	case "agent_end":
		readPiReply(fieldsOf(last(p.get("messages"), where("role", "assistant"))), r)
	case "tool_call":
		if c := callIn(p); c.asks() {
			c.waits(r)
		} else {
			c.started(r)
		}
	case "tool_approval_requested":
		callIn(p).waits(r)
	case "tool_approval_resolved":
		r.Kind = event.Replied
	case "tool_result":
		callIn(p).finished(r)
		if p.get("isError").Bool() {
			r.Edited = ""
			callIn(p).failed(r, lastText(p.get("content")))
			if strings.HasSuffix(r.Detail, "Command aborted") {
				r.Quiet = "interrupted"
			}
		}
	case "session_compact", "auto_compaction_start":
		r.Kind = event.Compacting
	default:
		if p.has("hook_event_name") {
			readClaude(p, r)
		}
	}
}

func readPiReply(reply payload, r *event.Report) {
	switch reply.text("stopReason") {
	case "aborted":
		r.Kind = event.Interrupted
	case "error":
		died(r, reply.text("errorMessage"), "")
	default:
		finishedWith(lastText(reply.get("content")), r)
	}
}

// finishedWith reports a turn whose reply is not in a field that [Parse] knows.
func finishedWith(reply string, r *event.Report) {
	r.Kind, r.Detail = event.Finished, closingSentence(reply)
	if reply != "" {
		r.Summary = opening(reply)
		r.Excerpt, r.Reply = r.Summary, ending(reply)
	}
}

func lastText(blocks gjson.Result) string { return last(blocks, where("type", "text")).Get("text").Str }
