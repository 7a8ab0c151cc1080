package dialog

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"peon/internal/event"
	"peon/internal/wait"
)

// A Held is what a hook that waits for an answer has said that it waits for.
type Held struct {
	// Request lacks its id and salt, which are the ledger's.
	Request wait.Request
	// Output returns what the hook is to print for an answer that has been checked against the request.
	Output func(a wait.Answer, deadline time.Time) []byte
}

// ParseHeld reads the payload of a hook that waits.
func ParseHeld(agent string, payload []byte) (Held, error) {
	switch p := gjson.ParseBytes(payload); agent {
	case "claude":
		return heldByClaude(p), nil
	case "opencode", "kilo":
		return heldByOpenCode(p)
	}
	return Held{}, errors.New(CannotAnswer(agent))
}

// fieldsOf lists every member of a tool's input, a command first. remarks names those that only the person reads.
func fieldsOf(input gjson.Result, remarks ...string) (fields []wait.Field) {
	if !input.IsObject() && input.Exists() {
		return []wait.Field{{Name: "input", Text: input.Raw}}
	}
	input.ForEach(func(name, value gjson.Result) bool {
		field := wait.Field{Name: name.Str, Text: value.Str, Remark: slices.Contains(remarks, name.Str)}
		if value.Type != gjson.String {
			field.Text = value.Raw
		}
		if field.Name == "command" {
			fields = slices.Insert(fields, 0, field)
		} else {
			fields = append(fields, field)
		}
		return true
	})
	return fields
}

// partsOf reads a list of questions. several names the member that lets more than one option be chosen.
func partsOf(questions gjson.Result, several string) (parts []wait.Part) {
	for _, question := range questions.Array() {
		part := wait.Part{Text: question.Get("question").Str, Several: question.Get(several).Bool()}
		for _, option := range question.Get("options").Array() {
			part.Options = append(part.Options, wait.Option{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		parts = append(parts, part)
	}
	return parts
}

// oldPlugin is the remedy for a plugin that was installed before peon could answer.
const oldPlugin = `it needs "peon install" there and a restart`

// CannotAnswer says why peon has no way to give an agent's dialog an answer.
func CannotAnswer(agent string) string {
	switch agent {
	case "claude":
		return "no hook of Claude Code's is waiting for it: answering was off when it asked, it is not in a terminal, or its hook has timed out"
	case "codex":
		return "Codex's daemon does not offer it, or Codex runs without its daemon"
	case "opencode", "kilo":
		return "its plugin is not waiting for it: answering was off when it asked or, if later requests say this too, " + oldPlugin
	}
	return event.AgentLabel(agent) + " takes answers only in its own terminal"
}

// declined is what a model reads of a refusal that gave no reason.
const declined = "The user declined this."

func line(value any) []byte {
	data, _ := json.Marshal(value)
	return append(data, '\n')
}
