package dialog

import (
	"context"
	"strings"

	"peon/remote/internal/ledger"
	"peon/remote/internal/place"
	"peon/remote/internal/rules"
)

// readTitle is for Gemini CLI, and for Codex without its daemon, which show their state only in the terminal's title.
func readTitle(ctx context.Context, s rules.Session) ledger.State {
	title := place.Tmux(ctx, s.Location, "display-message", "-p", "-t", s.Location.Pane, "#{pane_title}")
	if title == "" {
		return ledger.State{Problem: "tmux does not give its pane's title"}
	}
	return parseTitle(s.Agent, title)
}

// parseTitle reads only the start, since the rest is the chat's name or the model's words.
func parseTitle(agent, title string) ledger.State {
	status, _, _ := strings.Cut(title, " | ")
	switch {
	case agent == "codex" && strings.HasPrefix(status, "[") && strings.HasSuffix(strings.TrimSpace(status), "] Action Required"):
		return ledger.State{Activity: ledger.Waiting}
	case agent == "codex":
		return ledger.State{Activity: ledger.Busy}
	case strings.HasPrefix(title, "✋"):
		return ledger.State{Activity: ledger.Waiting}
	case strings.HasPrefix(title, "✦"), strings.HasPrefix(title, "⏲"):
		return ledger.State{Activity: ledger.Busy}
	case strings.HasPrefix(title, "◇"):
		return ledger.State{Activity: ledger.Idle}
	}
	return ledger.State{Problem: "the terminal's title does not show its state (is ui.dynamicWindowTitle off?)"}
}
