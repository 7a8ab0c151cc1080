package place

import (
	"cmp"
	"strconv"
	"strings"

	"peon/internal/event"
	"peon/internal/process"
	"peon/remote/internal/rules"
)

// FindSeat works out a session's process and terminal from a hook's parents and environment.
func FindSeat(report event.Report, parents []int, env map[string]string) rules.Seat {
	var chain []process.Info
	for _, pid := range append([]int{report.PID}, parents...) {
		if chain = process.Ancestors(pid); len(chain) > 0 {
			break
		}
	}
	seat := rules.Seat{Pane: env["TMUX_PANE"], Terminal: event.Terminal{
		Program: env["TERM_PROGRAM"], App: env["__CFBundleIdentifier"], Window: env["WINDOWID"],
		SSHPort: sshClientPort(env["SSH_CONNECTION"]),
	}}
	seat.Tmux, _, _ = strings.Cut(env["TMUX"], ",")
	for _, ancestor := range chain {
		// A wrapper that ends with the hook must not be taken for the agent, or its session would seem to have died.
		if seat.PID == 0 && (ancestor.PID == report.PID || isAgent(ancestor.Name, report.Agent)) {
			seat.PID = ancestor.PID
		}
		if seat.Terminal.TTY == "" && ancestor.TTY != "" {
			seat.Terminal.TTY = ancestor.TTY
		}
		if ancestor.TTY != "" && ancestor.TTY == seat.Terminal.TTY {
			seat.Terminal.PID = ancestor.PID // the outermost one on that terminal lives longest
		}
	}
	if len(chain) > 0 {
		seat.Terminal.PID = cmp.Or(seat.Terminal.PID, seat.PID, chain[0].PID)
	}
	return seat
}

func isAgent(name, agent string) bool {
	name = strings.ToLower(strings.TrimPrefix(name, "."))
	return name == agent || strings.HasPrefix(name, agent+"-") || strings.HasPrefix(name, agent+".")
}

// Vacated reports whether the agent that had the seat is known to have ended.
func Vacated(seat rules.Seat) bool { return seat.PID != 0 && !process.Alive(seat.PID) }

func sshClientPort(connection string) int {
	fields := strings.Fields(connection) // client address, client port, server address, server port
	if len(fields) != 4 {
		return 0
	}
	port, _ := strconv.Atoi(fields[1])
	return port
}
