package install

import (
	"maps"
	"runtime"
	"slices"
	"strings"
)

// claudeLike are the events of an agent that copies Claude Code's in full.
const claudeLike = "SessionStart SessionEnd UserPromptSubmit Stop PermissionRequest PostToolUse PostToolUseFailure PreCompact " +
	"SubagentStart SubagentStop"

func catalogue() []agent { return slices.Concat(withCommandHooks(), withPlugins()) }

func withCommandHooks() []agent {
	settings := func(timeout int) []file {
		return []file{{name: "settings.json", format: jsonHooks{entry: grouped(timeout)}}}
	}
	versioned := object{"version": 1}
	return []agent{
		{
			id: "claude", homes: []string{".claude"}, homeVariable: "CLAUDE_CONFIG_DIR", projectFolder: ".claude",
			files: append([]file{
				{name: "settings.json", projectName: "settings.local.json", format: jsonHooks{entry: claudeEntry}},
				{name: "settings.json", format: jsonHooks{}, role: inherited},
			}, claudeSkills()...),
			events: claudeLike + " StopFailure Notification", obstacle: claudeObstacle, refuses: claudeRefuses,
			mayAdd: among("PreToolUse PostToolBatch PermissionDenied PostCompact Setup TeammateIdle TaskCreated TaskCompleted " +
				"ConfigChange InstructionsLoaded CwdChanged FileChanged Elicitation ElicitationResult UserPromptExpansion"),
		},
		{
			id: "codex", homes: []string{".codex"}, homeVariable: "CODEX_HOME", projectFolder: ".codex", shell: powerShell,
			files: []file{
				{name: "hooks.json", format: jsonHooks{entry: grouped(3), byPosition: true}}, // Codex warns of a longer timeout on some events
				{name: "config.toml", format: codexConfig{}, role: inherited},
			},
			events: "SessionStart SessionEnd UserPromptSubmit Stop Interrupt PermissionRequest PreToolUse:request_user_input " +
				"PostToolUse PreCompact SubagentStart SubagentStop",
			mayAdd: among("PreToolUse PostCompact"), obstacle: codexObstacle, refuses: codexRefuses,
			advice: `Codex runs no hook until you trust it: start codex and choose "Trust all and continue", or use /hooks.`,
		},
		{
			id: "gemini", homes: []string{".gemini"}, projectFolder: ".gemini", files: settings(10_000), shell: powerShell,
			events: "SessionStart SessionEnd BeforeAgent AfterAgent Notification BeforeTool:ask_user AfterTool PreCompress:manual",
			mayAdd: among("BeforeTool BeforeModel AfterModel BeforeToolSelection"), obstacle: geminiObstacle("gemini-cli", "GeminiCli"),
		},
		{
			id: "copilot", homes: []string{".copilot"}, homeVariable: "COPILOT_HOME", projectFolder: ".github", obstacle: copilotObstacle,
			files: []file{
				{name: "hooks/peon.json", format: jsonHooks{required: versioned, entry: copilotEntry}},
				{name: "hooks/peon-ping.json", format: peonPingFile{}, role: inherited},
				{name: "hooks/hooks.json", format: jsonHooks{}, role: inherited},
			},
			events: "SessionStart SessionEnd UserPromptSubmit Stop notification PostToolUse PostToolUseFailure ErrorOccurred PreCompact " +
				"SubagentStop",
		},
		{
			id: "cursor", homes: []string{".cursor"}, projectFolder: ".cursor", shell: powerShell,
			files:  []file{{name: "hooks.json", format: jsonHooks{required: versioned, entry: flat(object{})}}},
			events: "sessionStart sessionEnd beforeSubmitPrompt stop postToolUse postToolUseFailure preCompact",
		},
		{
			id: "windsurf", homes: []string{".codeium/windsurf"}, projectFolder: ".windsurf", shell: powerShell,
			files:  []file{{name: "hooks.json", format: jsonHooks{entry: flat(object{"show_output": false})}}},
			events: "pre_user_prompt post_cascade_response post_write_code post_run_command",
		},
		{
			id: "kiro", homes: []string{".kiro"}, projectFolder: ".kiro",
			files: []file{
				{name: "hooks/peon.json", format: jsonHooks{required: object{"version": "v1"}, entry: kiroEntry}},
				{name: "agents/peon.json", role: companion, format: jsonHooks{
					required: kiroAgent(), entry: kiroAgentEntry,
				}},
				{name: "agents/peon-ping.json", format: jsonHooks{entry: kiroAgentEntry}, role: inherited},
				{name: "hooks/peon-ping.json", format: peonPingFile{}, role: inherited},
			},
			events: "SessionStart UserPromptSubmit Stop",
			advice: `Kiro CLI 2 runs hooks only for the chosen agent: start it with "--agent peon".`,
		},
		{
			id: "qwen", homes: []string{".qwen"}, projectFolder: ".qwen", files: settings(10_000), obstacle: geminiObstacle("qwen-code", "QwenCode"),
			events: claudeLike + " StopFailure Notification PreToolUse PostToolBatch", mayAdd: among("PostCompact"),
		},
		{
			id: "iflow", homes: []string{".iflow"}, projectFolder: ".iflow", files: settings(10),
			events: "SessionStart SessionEnd UserPromptSubmit Stop Notification PostToolUse", mayAdd: among("PreToolUse SubagentStop"),
		},
		{
			id: "kimi", homes: []string{".kimi-code", ".kimi"}, homeVariable: "KIMI_CODE_HOME", files: []file{{name: "config.toml", format: kimiHooks{}}},
			events: claudeLike + " StopFailure PreToolUse:AskUserQuestion PermissionResult Interrupt", mayAdd: among("PreToolUse PostCompact"),
		},
		{
			id: "droid", homes: []string{".factory"}, projectFolder: ".factory", obstacle: droidObstacle,
			files: append(settings(10),
				file{name: "hooks.json", format: droidHooks{}, role: overriding}, file{name: "hooks/hooks.json", format: droidHooks{}, role: overriding}),
			events: droidEvents, mayAdd: among("PreToolUse"),
		},
		{
			id: "grok", homes: []string{".grok"}, homeVariable: "GROK_HOME", projectFolder: ".grok",
			files:  []file{{name: "hooks/peon.json", format: jsonHooks{entry: grouped(10)}}},
			events: "SessionStart SessionEnd UserPromptSubmit Stop StopFailure StopCancelled Notification PostToolUse PostToolUseFailure PreCompact",
		},
		{
			id: "devin", homes: []string{".config/devin", "AppData/Roaming/devin"}, projectFolder: ".devin",
			files:  []file{{name: "config.json", projectName: "config.local.json", format: jsonHooks{entry: grouped(10)}}},
			events: "SessionStart SessionEnd UserPromptSubmit Stop PermissionRequest PostToolUse",
		},
		{
			id: "trae", homes: []string{".trae", ".trae-cn"}, projectFolder: ".trae", shell: powerShell,
			files:  []file{{name: "hooks.json", format: jsonHooks{required: versioned, entry: grouped(10)}}},
			events: "SessionStart UserPromptSubmit Stop Notification PostToolUse", mayAdd: among("PreToolUse"),
			advice: "Switch hooks on in Trae, under Settings > Hooks.",
		},
		{
			id: "deepagents", homes: []string{".deepagents"}, projectFolder: ".deepagents",
			files:  []file{{name: "hooks.json", format: jsonHooks{entry: grouped(10), listStyle: argvEntry}}},
			events: claudeLike + " Notification", mayAdd: among("PreToolUse"),
		},
		{
			id: "antigravity", homes: []string{".gemini/config"}, projectFolder: ".agents",
			signs:  []string{".gemini/antigravity", ".gemini/antigravity-cli", ".gemini/antigravity-ide"},
			files:  []file{{name: "hooks.json", format: jsonHooks{root: "peon", entry: flat(object{"type": "command"})}}},
			events: "PreInvocation Stop",
		},
		{
			id: "rovodev", homes: []string{".rovodev"}, files: []file{{name: "config.yml", format: rovoHooks{}}},
			events: "on_session_start on_user_prompt on_complete on_error on_tool_permission",
			advice: "Restart Rovo Dev to load its hooks.",
		},
		{
			id: "eca", homes: []string{".config/eca"}, projectFolder: ".eca",
			files:  []file{{name: "config.json", format: jsonHooks{entry: ecaEntry}}},
			events: "chatStart preRequest postRequest preToolCall postToolCall preCompact",
		},
	}
}

func withPlugins() []agent {
	const openCodeEvents = "session.created session.deleted session.status session.idle session.error session.compacted " +
		"permission.asked permission.replied question.asked question.replied question.rejected message.part.updated"
	const piEvents = "session_start session_shutdown agent_start agent_end tool_result session_compact"
	plugin := func(name, source string, peonPings ...string) []file {
		files := []file{{name: name, format: ownFile(source)}}
		for _, name := range peonPings {
			files = append(files, file{name: name, format: peonPingFile{}, role: inherited})
		}
		return files
	}
	openCodePeonPings := []string{"plugins/peon-ping.ts", "plugin/peon-ping.ts"}
	piPeonPings := []string{"extensions/peon-ping.ts", "extensions/peon-ping/peon-ping.ts", "extensions/peon-ping/index.ts", "extensions/peon-ping/package.json"}
	inPiFamily := func(event string) bool {
		family, _, _ := strings.Cut(event, "_")
		return among("session agent turn tool input user model message auto")(family)
	}
	dotted := func(event string) bool { return strings.Contains(event, ".") }
	return []agent{
		{
			id: "opencode", homes: []string{".config/opencode"}, projectFolder: ".opencode", events: openCodeEvents, mayAdd: dotted,
			files: plugin("plugins/peon.js", "plugins/opencode.js", openCodePeonPings...),
		},
		{
			id: "kilo", homes: []string{".config/kilo"}, projectFolder: ".kilo", events: openCodeEvents, mayAdd: dotted,
			files: plugin("plugin/peon.js", "plugins/opencode.js", openCodePeonPings...),
		},
		{
			id: "pi", homes: []string{".pi/agent"}, homeVariable: "PI_CODING_AGENT_DIR", signs: []string{".pi"}, projectFolder: ".pi",
			events: piEvents, mayAdd: inPiFamily, files: plugin("extensions/peon.ts", "plugins/pi.js", piPeonPings...), obstacle: piObstacle,
		},
		{
			id: "omp", homes: []string{".omp/agent"}, signs: []string{".omp"}, projectFolder: ".omp", mayAdd: inPiFamily,
			events: piEvents + " tool_call tool_approval_requested auto_compaction_start",
			files: append(plugin("extensions/peon/peon.ts", "plugins/pi.js", piPeonPings...),
				file{name: "extensions/peon/package.json", format: ompManifest{}, role: companion}),
		},
		{
			id: "amp", homes: []string{".config/amp"}, projectFolder: ".amp", events: "session.start agent.start agent.end",
			files:  plugin("plugins/peon.ts", "plugins/amp.js"),
			advice: `If your Amp has no plugins, run "peon watch amp" instead.`,
		},
		{id: "cline", homes: []string{".cline"}, homeVariable: "CLINE_DIR", projectFolder: ".cline", files: clineHooks(), shell: powerShell},
		{id: "openclaw", homes: []string{".openclaw"}, files: plugin("skills/peon/SKILL.md", "skills/openclaw.md", "skills/peon-ping/SKILL.md")},
	}
}

// claudeSkills are the slash commands. They keep peon-ping's names, and replace its files.
func claudeSkills() (files []file) {
	for _, name := range []string{"use", "rename", "toggle", "log", "config"} {
		files = append(files, file{name: "skills/peon-ping-" + name + "/SKILL.md", format: ownFile("skills/" + name + ".md"), role: companion})
	}
	return files
}

func among(events string) func(string) bool {
	return func(event string) bool { return slices.Contains(strings.Fields(events), event) }
}

// grouped is Claude Code's shape. The timeout's unit is the agent's own.
func grouped(timeout int) func(hook, registration) jsonHook {
	return func(h hook, r registration) jsonHook {
		group := object{"hooks": []object{{"type": "command", "command": r.command(h.event), "timeout": timeout}}}
		if h.matcher != "" {
			group["matcher"] = h.matcher
		}
		return jsonHook{place: []string{h.event}, value: group}
	}
}

// claudeEntry gives a permission request a day, since with answering on its hook waits for the answer.
func claudeEntry(h hook, r registration) jsonHook {
	if h.event == "PermissionRequest" {
		return grouped(24*60*60)(h, r)
	}
	return grouped(10)(h, r)
}

// flat is a plain list of commands for each event, each with those other fields.
func flat(fields object) func(hook, registration) jsonHook {
	return func(h hook, r registration) jsonHook {
		entry := maps.Clone(fields)
		entry["command"] = r.command(h.event)
		return jsonHook{place: []string{h.event}, value: entry}
	}
}

func copilotEntry(h hook, r registration) jsonHook {
	key := "bash"
	if runtime.GOOS == "windows" {
		key, r.shell = "powershell", powerShell
	}
	return jsonHook{place: []string{h.event}, value: object{"type": "command", key: r.command(h.event), "timeoutSec": 10}}
}

func kiroEntry(h hook, r registration) jsonHook {
	action := object{"type": "command", "command": r.command(h.event)}
	return jsonHook{value: object{"name": "peon-" + h.event, "trigger": h.event, "action": action}}
}

// kiroAgent is given what Kiro's default agent has, since one of the user's own starts with nothing.
func kiroAgent() object {
	return object{"name": "peon", "tools": []string{"*"}, "includeMcpJson": true, "resources": []string{
		"file://AGENTS.md", "file://README.md", "file://.kiro/steering/**/*.md", "file://~/.kiro/steering/**/*.md",
		"skill://.kiro/skills/*/SKILL.md", "skill://~/.kiro/skills/*/SKILL.md",
	}}
}

func kiroAgentEntry(h hook, r registration) jsonHook {
	name := map[string]string{"SessionStart": "agentSpawn", "UserPromptSubmit": "userPromptSubmit", "Stop": "stop"}[h.event]
	return jsonHook{place: []string{name}, value: object{"command": r.command(h.event)}}
}

func ecaEntry(h hook, r registration) jsonHook {
	actions := []object{{"type": "shell", "shell": r.command(h.event)}}
	return jsonHook{place: []string{"peon-" + h.event}, named: true, value: object{"type": h.event, "visible": false, "actions": actions}}
}

func argvEntry(r registration) jsonHook {
	return jsonHook{value: object{"command": []string{r.binary, "hook", r.agent}}}
}
