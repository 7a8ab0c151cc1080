package agents

import (
	"cmp"
	"strings"

	"peon/internal/event"
)

// geminiEdit stands for both of Gemini's editing tools, since its dialog does not say which one asks.
const geminiEdit = "edit"

func readGemini(p payload, r *event.Report) {
	switch r.Name {
	case "BeforeAgent":
		readPrompt(p.text("prompt"), r)
	case "AfterAgent":
		reply := p.text("prompt_response")
		r.Kind, r.Detail = event.Finished, closingSentence(reply)
		if reply == "[no response text]" {
			died(r, "The turn ended without a response.", "")
		}
	case "BeforeTool":
		if c := callIn(p); c.asks() {
			c.waits(r)
		} else {
			c.started(r)
		}
	case "AfterTool":
		readGeminiResult(p, r)
	case "PreCompress":
		r.Kind = event.Compacting
		if p.text("trigger") != "manual" {
			ignore(r, "Gemini checks for compression before every model call")
		}
	default:
		readClaude(p, r)
		if p.text("notification_type") == "ToolPermission" {
			readGeminiDialog(p.object("details"), r)
		}
	}
}

func readGeminiDialog(details payload, r *event.Report) {
	switch details.text("type") {
	case "ask_user": // BeforeTool has raised it already, with the question
		r.Kind, r.Tool = event.Reminder, "ask_user"
	case "exec":
		call{"run_shell_command", details}.waits(r)
	case "edit":
		r.Kind, r.Tool, r.Detail = event.Permission, geminiEdit, details.text("fileName", "filePath")
	default:
		r.Kind, r.Detail = event.Permission, details.text("toolDisplayName", "toolName", "prompt", "title")
	}
}

func readGeminiResult(p payload, r *event.Report) {
	c, response := callIn(p), p.object("tool_response")
	if c.edits() {
		c.tool = geminiEdit
	}
	failure := response.text("error", "error.message", "error.type")
	if c.runsCommand() {
		failure = cmp.Or(failure, geminiExitCode(response.text("llmContent")))
	}
	if failure == "" {
		c.finished(r)
	} else {
		c.failed(r, failure)
	}
}

// geminiExitCode returns the line that follows a failed command's output.
func geminiExitCode(output string) string {
	const label = "\nExit Code: "
	start := strings.LastIndex(output, label)
	if start < 0 {
		return ""
	}
	code, rest, _ := strings.Cut(output[start+len(label):], "\n")
	for line := range strings.Lines(rest) {
		// Anything but Gemini's own trailer means that the command printed those words itself.
		if !containsAny(line, "Signal:", "Background PIDs:", "Process Group PGID:", "</untrusted_context>") {
			return ""
		}
	}
	if oneOf(code, "0", "(none)") {
		return ""
	}
	return "Exit code " + code
}
