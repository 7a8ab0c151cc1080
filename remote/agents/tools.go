package agents

import (
	"cmp"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"peon/internal/event"
)

const maxOptions = 12

// A call is one use of a tool, in any agent's spelling.
type call struct {
	tool  string
	input payload
}

func callIn(p payload) call {
	return call{p.text("tool_name", "toolName"), p.object("tool_input", "toolArgs", "input")}
}

func (c call) is(names ...string) bool {
	return oneOf(strings.ToLower(event.Cut(c.tool, event.MaxName)), names...)
}

func (c call) runsCommand() bool {
	return c.is("bash", "shell", "powershell", "run_shell_command", "exec_command", "execute_bash", "shell_command", "runcommand", "execute")
}

func (c call) edits() bool {
	return c.is("edit", "write", "multiedit", "notebookedit", "apply_patch", "write_file", "edit_file", "replace", "create",
		"writefile", "strreplacefile", "fs_write")
}

func (c call) asks() bool {
	return c.is("askuserquestion", "request_user_input", "ask_user", "ask_user_question", "ask")
}

func (c call) file() string {
	if file := c.input.text("file_path", "filePath", "notebook_path", "path"); file != "" || !c.is("apply_patch") {
		return file
	}
	_, rest, _ := strings.Cut(c.input.text("command", "patch", "patchText", "input"), " File: ")
	file, _, _ := strings.Cut(rest, "\n")
	return file
}

// subject is what the call acts on. It is the same in the request and in the result.
func (c call) subject() string { return cmp.Or(c.file(), c.input.text("command", "cmd", "url")) }

func (c call) digest() string {
	subject := c.subject()
	if subject == "" {
		return ""
	}
	sum := fnv.New64a()
	sum.Write([]byte(subject))
	return strconv.FormatUint(sum.Sum64(), 36)
}

func (c call) started(r *event.Report) { r.Kind, r.Tool = event.ToolStarted, c.tool }

// waits reports that the call needs its person: to answer it, or to approve it.
func (c call) waits(r *event.Report) {
	r.Kind, r.Tool, r.Call, r.Command = event.Permission, c.tool, c.digest(), c.runsCommand()
	r.Plan = c.is("exitplanmode", "exit_plan_mode")
	r.Detail = cmp.Or(c.subject(), c.input.text("query", "plan", "description"))
	if c.asks() {
		r.Kind, r.Detail = event.Question, c.input.text("questions.0.question", "question")
		r.Options = optionsIn(c.input)
	}
}

// optionsIn returns the choices of a question, unless it has several parts.
func optionsIn(input payload) string {
	if input.has("questions.1") {
		return ""
	}
	var labels []string
	input.get("questions.0.options.#.label").ForEach(func(_, label gjson.Result) bool {
		labels = append(labels, SafeLine(label.Str, event.MaxName))
		return len(labels) < maxOptions
	})
	return strings.Join(labels, "\n")
}

func (c call) finished(r *event.Report) {
	r.Kind, r.Tool, r.Call, r.Command = event.ToolFinished, c.tool, c.digest(), c.runsCommand()
	if c.edits() {
		r.Edited = c.file()
	}
}

func (c call) failed(r *event.Report, message string) {
	r.Kind, r.Tool, r.Call, r.Command, r.Detail = event.ToolFailed, c.tool, c.digest(), c.runsCommand(), message
	if message == "" {
		r.Quiet = "the tool gave no error"
	}
}
