package dialog

import (
	"context"
	"os/exec"
	"regexp"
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
	state := parseTitle(s.Agent, title)
	if s.Agent == "gemini" && state.Activity == ledger.Busy {
		capture := exec.CommandContext(ctx, "tmux", "-u", "-S", s.Location.Tmux, "capture-pane", "-p", "-t", s.Location.Pane)
		capture.WaitDelay = pasteTime
		screen, _ := capture.Output()
		if asks, shown := geminiLimitDialog(string(screen)); shown {
			return ledger.State{Activity: ledger.Asking, Asks: asks}
		}
	}
	return state
}

var geminiStopOption = regexp.MustCompile(`(?m)^│[ ●]+\d\. Stop +│$`)

// geminiLimitDialog returns the first line of the dialog that asks whether to keep trying a model. Neither a hook nor the
// title tells of it. It takes the place of the prompt, so nothing that a model wrote can be last on the screen as it is.
func geminiLimitDialog(screen string) (asks string, shown bool) {
	screen = strings.TrimSpace(screen)
	top := strings.LastIndex(screen, "╭")
	if top < 0 {
		return "", false
	}
	box, below, _ := strings.Cut(screen[top:], "╯")
	if below != "" || !geminiStopOption.MatchString(box) {
		return "", false
	}
	asks, _, _ = strings.Cut(strings.TrimLeft(box, "╭─╮│ \n"), "│")
	return strings.TrimSpace(asks), true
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
