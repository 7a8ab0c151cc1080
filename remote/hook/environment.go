package hook

// variables are the only part of the agent's environment that reaches the forwarder. None holds a secret.
var variables = []string{
	// Switches.
	"PEON_DISABLE", "PEON_ALLOW_HEADLESS", "PEON_DEBUG", "SOUND_DEBUG", "CLAUDE_NOTIFIER_DISABLE",
	"CMUX_CLAUDE_HOOK_CMUX_BIN",
	// The relay's address.
	"PEON_RELAY_URL", "PEON_RELAY_HOST", "PEON_RELAY_PORT",
	// The terminal.
	"TMUX", "TMUX_PANE", "TERM_PROGRAM", "WINDOWID", "__CFBundleIdentifier", "SSH_CONNECTION",
	// The agent.
	"HOME", "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CONFIG_DIR", "CLAUDE_PID", "CLAUDE_PROJECT_DIR",
	"CLAUDE_SESSION_NAME", "CODEX_HOME", "COPILOT_CLI", "CURSOR_VERSION", "GEMINI_SESSION_ID", "TRAE_PROJECT_DIR",
	"COPILOT_HOME", "DEVIN_PROJECT_DIR", "GROK_HOOK_EVENT", "KIMI_CODE_HOME",
}
