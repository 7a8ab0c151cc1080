package install

import (
	"bytes"
	"encoding/json"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// A registration says which binary an agent is to run, and when.
type registration struct {
	binary string
	agent  string
	hooks  []hook
	shell  shell // on Windows
}

// A hook is one event to be told of. An empty matcher takes all of its occurrences.
type hook struct {
	event, matcher string
	extra          bool // wanted only for its sound folder
}

// A shell is what reads a hook's command line.
type shell int

const (
	cmdOrBash shell = iota
	powerShell
	posix
)

// command returns the command line for one event.
func (r registration) command(event string) string {
	return r.program() + " hook " + r.agent + " " + event
}

func (r registration) program() string {
	if runtime.GOOS == "windows" {
		return quoteProgram(filepath.ToSlash(r.binary), r.shell)
	}
	return quoteProgram(r.binary, posix)
}

func quoteProgram(program string, reader shell) string {
	switch {
	case !strings.ContainsAny(program, " \t\n\"'`$&|;<>()[]{}*?!#~^%,\\"):
		return program
	case reader == powerShell:
		return "& '" + strings.ReplaceAll(program, "'", "''") + "'"
	case reader == cmdOrBash:
		return `"` + program + `"`
	default:
		return "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	}
}

// recognise returns the binary and the event of a command line that runs peon's hook, wherever that peon is.
func (r registration) recognise(command string) (binary, event string) {
	if quoted, forPowerShell := strings.CutPrefix(command, "& "); forPowerShell {
		command = strings.ReplaceAll(quoted, "''", `'\''`)
	}
	words, _ := shellquote.Split(command)
	if len(words) < 2 || words[1] != "hook" {
		return "", ""
	}
	if name := path.Base(words[0]); filepath.FromSlash(words[0]) != r.binary && !strings.HasPrefix(strings.ToLower(name), "peon") {
		return "", ""
	}
	if len(words) > 3 {
		event = words[3]
	}
	return words[0], event
}

func (r registration) isOwn(command string) bool {
	binary, _ := r.recognise(command)
	return binary != ""
}

// missing says which of the events that alerts depend on are not among those registered.
func (r registration) missing(registered []string) string {
	for _, h := range r.hooks {
		if !h.extra && !slices.Contains(registered, h.event) {
			return h.event + ` is not registered; run "peon install"`
		}
	}
	return ""
}

// isPeonPing reports whether text runs one of peon-ping's scripts.
func isPeonPing(text string) bool {
	text = strings.NewReplacer(`\\`, "/", `\`, "/").Replace(text)
	return containsAny(text, "/peon.sh", "/peon.ps1", "/hook-handle-use.", "/hook-handle-rename.") ||
		containsAny(text, "peon-ping", "openpeon", "PEON_DIR") && containsAny(text, "/adapters/", "/remote-hook.sh")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func oneOf(text string, choices ...string) bool { return slices.Contains(choices, text) }

// literal writes a string, or a list of them, in the notation that JSON, JavaScript, TOML and YAML share.
func literal(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}
