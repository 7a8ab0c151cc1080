// Package agents knows each coding agent: what its hook payloads mean, and how peon's hook is registered with it.
//
// [Parse] is pure and keeps no state, so whatever needs memory of earlier events is left to the session rules.
// [Install] changes only what is peon's or peon-ping's in an agent's files, and [Uninstall] gives back the rest.
package agents

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"peon/internal/event"
)

// Input is all that one call of the hook was given.
type Input struct {
	Args    []string // [AGENT [EVENT]]
	Payload []byte   // one JSON object, or nothing when Args say it all
	Env     map[string]string
	Dir     string // the hook's working directory
}

// maxPrompt is ample for a slash command, which is all that a prompt is read for.
const maxPrompt = 4096

// Parse says what a hook call means. An event that must not alert is no error: its report is quiet, or of kind Other.
// Text in the report is bounded, and secrets are masked in all of it that can leave the machine unasked.
func Parse(in Input) (event.Report, error) {
	p, err := readPayload(in.Payload)
	if err != nil {
		return event.Report{}, err
	}
	var stated, name string
	if len(in.Args) > 0 {
		stated, _ = event.AgentID(in.Args[0])
	}
	if len(in.Args) > 1 {
		name = in.Args[1]
	}
	name = cmp.Or(p.text("hook_event_name", "hookName", "hookEventName"), name,
		p.text("agent_action_name", "hook_type", "type", "event"))
	if name == "" {
		return event.Report{}, errors.New("the payload names no event; give one, as in \"peon hook claude Stop\"")
	}

	r := event.Report{
		Kind:    event.Other,
		Name:    event.Line(name, event.MaxName),
		Session: p.text("session_id", "sessionId", "conversation_id", "conversationId", "thread_id"),
		Dir:     p.text("cwd", "workspace_roots.0", "workspaceRoots.0", "workspacePaths.0"),
		Mode:    p.text("permission_mode", "permissionMode"),
		Summary: opening(p.text("last_assistant_message", "last-assistant-message", "prompt_response", "transcript_summary", "message")),
		Excerpt: opening(p.text("transcript_summary", "summary", "last-assistant-message", "last_assistant_message", "message", "body", "text")),
	}
	identify(stated, p, in.Env, &r)(p, &r)
	r.Dir = cmp.Or(r.Dir, in.Dir)
	if r.Kind == event.Finished && r.Reply == "" {
		r.Reply = ending(p.text("last_assistant_message", "last-assistant-message", "prompt_response", "assistant_response"))
	}
	applyEnvironment(in.Env, &r)
	return bounded(r), nil
}

// A reader fills in what a payload of one shape says. It finds the event's name in the report.
type reader func(payload, *event.Report)

func applyEnvironment(env map[string]string, r *event.Report) {
	if r.Agent == "claude" {
		r.PID, _ = strconv.Atoi(env["CLAUDE_PID"])
		if env["CLAUDE_CODE_ENTRYPOINT"] == "sdk-cli" {
			switch {
			case !switchedOn(env["PEON_ALLOW_HEADLESS"]):
				r.Quiet = "headless run"
			case r.Name == "PermissionRequest":
				ignore(r, "a headless run asks nobody")
			}
		}
	}
	if r.Agent == "codex" {
		r.Rollout, r.Transcript = r.Transcript, codexIndex(r.Transcript, env)
	}
	r.TerminalBanner = env["CMUX_CLAUDE_HOOK_CMUX_BIN"] != ""
	r.Quiet = cmp.Or(Disabled(func(name string) string { return env[name] }), r.Quiet)
}

// Disabled returns the reason that a shell with this environment is silenced, or "" if it is not.
func Disabled(getenv func(string) string) string {
	for _, name := range []string{"PEON_DISABLE", "CLAUDE_NOTIFIER_DISABLE"} {
		if switchedOn(getenv(name)) {
			return name + " is set"
		}
	}
	return ""
}

func switchedOn(value string) bool {
	return value != "" && value != "0" && !strings.EqualFold(value, "false")
}

// ignore makes r an event that neither alerts nor changes its session.
func ignore(r *event.Report, reason string) { r.Kind, r.Quiet = event.Other, reason }

func bounded(r event.Report) event.Report {
	for _, name := range []*string{&r.Agent, &r.Session, &r.Source, &r.Mode, &r.Subagent, &r.Parent, &r.Tool, &r.Call} {
		*name = event.Line(*name, event.MaxName)
	}
	for _, path := range []*string{&r.Dir, &r.Edited, &r.Transcript, &r.Rollout} {
		*path = event.Cut(*path, event.MaxPath)
	}
	r.Chat = SafeLine(r.Chat, event.MaxName)
	r.Detail = SafeLine(r.Detail, event.MaxText)
	r.Prompt = event.Cut(r.Prompt, maxPrompt)
	return r
}
