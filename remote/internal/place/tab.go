package place

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/remote/internal/rules"
)

// TabTitle returns the title for a session's tab, or "" if peon is not to set one.
func TabTitle(r config.Rules, location rules.Location, project string, state event.State) string {
	if !r.TabTitle || location.Tmux != "" && !r.TmuxPassthrough {
		return ""
	}
	return event.Line(fmt.Sprintf("%s%s: %s", r.TitleMarker, project, state), event.MaxName)
}

// TabSequence returns what sets the title and, in iTerm2, the colour.
func TabSequence(r config.Rules, location rules.Location, project string, state event.State) string {
	var sequences []string
	if title := TabTitle(r, location, project, state); title != "" {
		sequences = append(sequences, "\x1b]0;"+title+"\a")
	}
	colour, hasColour := tabColour(r.TabColor, project, state)
	inITerm := location.Terminal.Program == "iTerm.app" || location.Terminal.App == "com.googlecode.iterm2"
	if hasColour && inITerm && (location.Tmux == "" || r.TmuxPassthrough) {
		for i, name := range []string{"red", "green", "blue"} {
			sequences = append(sequences, fmt.Sprintf("\x1b]6;1;bg;%s;brightness;%d\a", name, colour[i]))
		}
	}
	if location.Tmux != "" {
		for i, sequence := range sequences {
			sequences[i] = "\x1bPtmux;\x1b" + sequence + "\x1b\\"
		}
	}
	return strings.Join(sequences, "")
}

func tabColour(settings config.TabColor, project string, state event.State) (colour [3]uint8, ok bool) {
	name := strings.ReplaceAll(string(state), " ", "_")
	if state.Waiting() {
		name = "needs_approval"
	}
	defaults := map[string][3]uint8{
		"ready": {60, 120, 80}, "working": {135, 110, 50}, "done": {60, 100, 150}, "needs_approval": {160, 65, 65},
	}
	for _, colours := range []map[string][3]uint8{settings.Profiles[project], settings.Colors, defaults} {
		if colour, ok = colours[name]; ok {
			break
		}
	}
	return colour, ok && settings.Enabled
}

// WriteTab sends a sequence to a terminal, without waiting for one that is stopped, or adopting it.
func WriteTab(tty, sequence string) error {
	file, err := os.OpenFile(tty, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = file.SetWriteDeadline(time.Now().Add(20 * time.Millisecond))
	_, err = file.WriteString(sequence)
	return err
}
