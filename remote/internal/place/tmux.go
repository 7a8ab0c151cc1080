package place

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"peon/internal/event"
	"peon/remote/internal/rules"
)

const (
	lookDeadline   = 100 * time.Millisecond
	selectDeadline = 2 * time.Second
)

func inTmux(seat rules.Seat) bool { return seat.Tmux != "" && seat.Pane != "" }

func tmux(ctx context.Context, seat rules.Seat, args ...string) string {
	return output(exec.CommandContext(ctx, "tmux", append([]string{"-S", seat.Tmux}, args...)...))
}

// Look returns the clues to a seat's window as they are now. Inside tmux that window is the attached client's, whatever
// the pane's environment says, and a pane counts as hidden unless tmux says otherwise.
func Look(ctx context.Context, seat rules.Seat) event.Terminal {
	if !inTmux(seat) {
		return seat.Terminal
	}
	ctx, cancel := context.WithTimeout(ctx, lookDeadline)
	defer cancel()
	return clientTerminal(seat.Terminal, tmux(ctx, seat, lookArguments(seat)...))
}

func lookArguments(seat rules.Seat) []string {
	return []string{
		"display-message", "-p", "-t", seat.Pane, "shown=#{&&:#{pane_active},#{window_active}}", ";",
		"list-clients", "-t", seat.Pane, "-F", "client=#{client_pid} #{client_tty}", ";",
		"show-environment", "-t", seat.Pane,
	}
}

func clientTerminal(pane event.Terminal, answer string) event.Terminal {
	facts := map[string]string{}
	for line := range strings.Lines(answer) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		facts[name] = value
	}
	pid, tty, attached := strings.Cut(facts["client"], " ")
	client := event.Terminal{
		Title: pane.Title, App: pane.App, Window: facts["WINDOWID"], TTY: tty,
		SSHPort: sshClientPort(facts["SSH_CONNECTION"]), Hidden: !attached || facts["shown"] != "1",
	}
	client.PID, _ = strconv.Atoi(pid)
	return client
}

// Select brings the seat's tmux pane forward, if it has one, and returns the clues to its window.
func Select(ctx context.Context, seat rules.Seat) (event.Terminal, error) {
	if !inTmux(seat) {
		return seat.Terminal, nil
	}
	ctx, cancel := context.WithTimeout(ctx, selectDeadline)
	defer cancel()
	choose := []string{"select-window", "-t", seat.Pane, ";", "select-pane", "-t", seat.Pane, ";"}
	answer := tmux(ctx, seat, append(choose, lookArguments(seat)...)...)
	if answer == "" {
		return seat.Terminal, errors.New("its tmux pane is gone")
	}
	if clientTerminal(seat.Terminal, answer).Hidden {
		// No client shows that tmux session, so the one used last is switched to it.
		answer = cmp.Or(tmux(ctx, seat, append([]string{"switch-client", "-t", seat.Pane, ";"}, lookArguments(seat)...)...), answer)
	}
	return clientTerminal(seat.Terminal, answer), nil
}
