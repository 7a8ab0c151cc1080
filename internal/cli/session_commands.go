package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"peon/internal/event"
	"peon/relay"
)

func sessionsCommand() *cli.Command {
	return &cli.Command{
		Name: "sessions", Usage: "list every live session on every host, with the longest wait first",
		Description: "Examples:\n  peon sessions --watch\n  tmux set -g status-right '#(peon sessions --short)'",
		Flags: []cli.Flag{
			jsonFlag(),
			&cli.BoolFlag{Name: "watch", Usage: "keep the list up to date until Ctrl-C"},
			&cli.BoolFlag{Name: "short", Usage: "print one line, for a status bar"},
		},
		Action: onLaptop(func(u user) error {
			if u.Bool("watch") {
				return watchSessions(u)
			}
			return showSessions(u)
		}),
	}
}

func showSessions(u user) error {
	sessions, err := u.relay().Sessions(u.ctx())
	switch {
	case u.Bool("short") && errors.Is(err, relay.ErrNotRunning):
		u.say("peon: no relay")
		return nil
	case err != nil || u.Bool("json"):
		return errors.Join(err, sayEach(u, sessions))
	case u.Bool("short"):
		u.say("%s", shortLine(sessions))
		return nil
	case len(sessions) == 0:
		u.say("No agent is running.")
		return nil
	}
	rows := [][]string{{"HOST", "PROJECT", "AGENT", "CHAT", "STATE", "FOR", "WANTS"}}
	for _, s := range sessions {
		if !s.Reachable {
			s.Host += " (unreachable)"
		}
		rows = append(rows, []string{
			s.Host, s.Project, s.Agent, cmp.Or(event.Line(s.Chat, 32), "-"), string(s.State), event.Span(time.Since(s.Since)), event.Line(s.Wants, 80),
		})
	}
	return u.table(rows)
}

// shortLine is empty when nothing runs, so that a status bar stays clear.
func shortLine(sessions []relay.Session) string {
	var waiting, done int
	for _, s := range sessions {
		if s.Waiting {
			waiting++
		} else if s.State == event.Done || s.State == event.Errored {
			done++
		}
	}
	count := func(n int, state string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprint(n, " ", state)
	}
	longest := ""
	if waiting > 0 {
		first := sessions[0]
		longest = fmt.Sprintf("(%s@%s %s)", event.Line(first.Project, 24), first.Host, event.Span(time.Since(first.Since)))
	}
	line := event.Join(" · ", event.Join(" ", count(waiting, "waiting"), longest), count(done, "done"), count(len(sessions)-waiting-done, "working"))
	// tmux acts on # in a status line, and shells on these others in a prompt.
	return strings.NewReplacer("#", "＃", "$", "＄", "`", "ˋ", "%", "％", `\`, "＼").Replace(line)
}

func watchSessions(u user) error {
	ctx, cancel := interruptible(u.Context)
	defer cancel()
	screen, out := isTerminal(os.Stdout) && !u.Bool("json"), u.App.Writer
	var seen uint64
	for shown := "\x00"; ctx.Err() == nil; {
		var page strings.Builder
		u.App.Writer = &page
		if err := showSessions(u); err != nil {
			u.say("peon: %v", err)
		}
		if page.String() != shown && screen {
			fmt.Fprint(out, "\x1b[H\x1b[2J", page.String())
		} else if page.String() != shown {
			fmt.Fprintln(out, page.String())
		}
		shown = page.String()
		second, cancel := context.WithTimeout(ctx, time.Second) // the lengths of the waits move on
		if serial, err := u.relay().Changes(second, seen); err == nil {
			seen = serial
			time.Sleep(50 * time.Millisecond) // a burst is drawn once
		} else {
			<-second.Done()
		}
		cancel()
	}
	return nil
}

func focus(u user) error {
	session, err := u.relay().Focus(u.ctx(), u.Args().First())
	if err == nil {
		u.say("%s on %s is in front.", session.Project, session.Host)
	}
	return err
}
