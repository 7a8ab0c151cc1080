package agents

import (
	"cmp"
	"strings"

	"peon/internal/event"
)

// identify names the agent in r, places it in its project, and returns the reader for its payload.
// Neither Claude's name nor Cursor's is taken on trust, because other agents run the hooks in their settings too.
func identify(stated string, p payload, env map[string]string, r *event.Report) reader {
	switch labelled := labelledAs(p, r); {
	case oneOf(stated, "", "claude", "cursor") && p.has("hookEventName") && (env["GROK_HOOK_EVENT"] != "" || p.has("workspaceRoot")):
		r.Agent = "grok"
	case stated != "" && stated != "claude":
		r.Agent = stated
	case labelled != "":
		r.Agent = labelled
		return readClaude
	default:
		r.Agent = recognise(p, env, r.Name)
	}
	if r.Borrowed = stated != "" && r.Agent != stated; r.Borrowed {
		r.Lender = stated
	}
	// A payload's cwd follows the agent's shell.
	switch r.Agent {
	case "claude", "droid":
		r.Dir = cmp.Or(env["CLAUDE_PROJECT_DIR"], r.Dir)
	case "devin":
		r.Dir = cmp.Or(env["DEVIN_PROJECT_DIR"], r.Dir)
	}
	return readerOf(r.Agent)
}

func readerOf(id string) reader {
	switch id {
	case "amp":
		return readAmp
	case "antigravity":
		return readAntigravity
	case "cline":
		return readCline
	case "codex":
		return readCodex
	case "copilot":
		return readCopilot
	case "cursor":
		return readCursor
	case "deepagents":
		return readDeepAgents
	case "droid":
		return readDroid
	case "eca":
		return readECA
	case "gemini":
		return readGemini
	case "grok":
		return readGrok
	case "iflow", "trae":
		return readWithoutRequests
	case "kimi":
		return readKimi
	case "openclaw":
		return readOpenClaw
	case "opencode", "kilo":
		return readOpenCode
	case "pi", "omp":
		return readPi
	case "qwen":
		return readQwen
	case "rovodev":
		return readRovoDev
	case "windsurf":
		return readWindsurf
	default:
		return readClaude
	}
}

// labelledAs reads the marks that peon-ping's adapters put on an event that they have translated to Claude's shape.
func labelledAs(p payload, r *event.Report) string {
	if !p.has("hook_event_name") && !p.has("hookName") {
		return ""
	}
	// Agents themselves use "source" for other things: why a session started, or where a prompt came from.
	source, known := event.AgentID(event.Cut(p.text("source"), event.MaxName))
	native := p.has("transcript_path") || p.has("timestamp") || claudeName(r.Name) == "SessionStart" ||
		oneOf(source, "startup", "resume", "clear", "compact")
	if known || source != "" && !native {
		return source
	}
	if p.has("workspace_roots") || p.has("workspaceRoots") {
		return ""
	}
	switch prefix, rest, found := strings.Cut(event.Cut(r.Session, event.MaxName), "-"); {
	case !found:
	case prefix == "oc":
		return "opencode"
	case prefix == "kiro" && strings.HasPrefix(rest, "ide-"):
		return "kiro-ide"
	default:
		if id, known := event.AgentID(prefix); known {
			return id
		}
	}
	return ""
}

// recognise tells an agent by the shape of its payload and, failing that, by the variables it gives its hooks.
func recognise(p payload, env map[string]string, name string) string {
	inFolder := func(folder string) bool {
		path := strings.ReplaceAll(event.Cut(p.text("transcript_path"), event.MaxPath), `\`, "/")
		return strings.Contains(path, "/"+folder+"/")
	}
	switch {
	case p.has("clineVersion"):
		return "cline"
	case strings.HasPrefix(p.text("client_type"), "kimi"):
		return "kimi"
	case inFolder(".factory"):
		return "droid"
	case p.has("cursor_version") || p.has("workspace_roots") || p.has("workspaceRoots"):
		return "cursor"
	case inFolder(".claude"):
		return "claude"
	case name == codexNotify || p.has("turn_id") || inFolder(".codex"):
		return "codex"
	case p.has("type") && p.has("properties"):
		return "opencode"
	case p.has("agent_action_name"):
		return "windsurf"
	case p.has("hook_type"):
		return "eca"
	case p.has("workspacePaths"):
		return "antigravity"
	case p.text("type") == name && isPiEvent(name):
		return "pi"
	case inFolder(".qwen"):
		return "qwen"
	case inFolder(".gemini") || oneOf(name, "BeforeAgent", "AfterAgent", "BeforeTool", "AfterTool", "PreCompress"):
		return "gemini"
	case env["DEVIN_PROJECT_DIR"] != "":
		return "devin"
	case env["CLAUDECODE"] != "":
		return "claude"
	case env["CURSOR_VERSION"] != "":
		return "cursor"
	case env["TRAE_PROJECT_DIR"] != "":
		return "trae"
	case p.has("timestamp") && env["GEMINI_SESSION_ID"] != "":
		return "gemini"
	case p.has("timestamp") || env["COPILOT_CLI"] != "":
		return "copilot" // of the agents that run Claude's hooks, only Copilot stamps its payloads
	default:
		return "claude"
	}
}
