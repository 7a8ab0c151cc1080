package event

import "strings"

var agentLabels = map[string]string{
	"amp": "Amp", "antigravity": "Antigravity", "claude": "Claude Code", "codex": "OpenAI Codex",
	"copilot": "GitHub Copilot", "cursor": "Cursor", "deepagents": "DeepAgents", "eca": "ECA", "gemini": "Gemini CLI",
	"iflow": "iFlow", "kilo": "Kilo", "kimi": "Kimi Code", "kiro": "Kiro", "kiro-ide": "Kiro IDE", "omp": "oh-my-pi",
	"openclaw": "OpenClaw", "opencode": "OpenCode", "pi": "Pi", "qwen": "Qwen Code", "rovodev": "Rovo Dev",
	"trae": "Trae", "windsurf": "Windsurf", "cline": "Cline", "devin": "Devin", "droid": "Droid", "grok": "Grok Build",
}

var agentAliases = map[string]string{
	"claude-code": "claude", "openai-codex": "codex", "open-code": "opencode", "rovo": "rovodev", "rovo-dev": "rovodev",
	"qwen-code": "qwen", "gemini-cli": "gemini", "github-copilot": "copilot", "copilot-cli": "copilot",
	"oh-my-pi": "omp", "kimi-code": "kimi", "kilo-code": "kilo", "kilocode": "kilo", "deep-agents": "deepagents",
	"factory": "droid", "factory-droid": "droid", "grok-build": "grok", "devin-local": "devin", "devin-cli": "devin",
}

// AgentID turns any spelling of an agent's name, such as "OpenAI Codex", into its id, and reports whether peon knows it.
func AgentID(name string) (id string, known bool) {
	id = strings.ToLower(strings.TrimSpace(name))
	id = strings.ReplaceAll(strings.ReplaceAll(id, " ", "-"), "_", "-")
	if canonical, ok := agentAliases[id]; ok {
		id = canonical
	}
	_, known = agentLabels[id]
	return id, known
}

// AgentLabel returns the name people know an agent by.
func AgentLabel(id string) string {
	if label, ok := agentLabels[id]; ok {
		return label
	}
	return id
}
