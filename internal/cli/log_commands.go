package cli

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"peon/internal/event"
	"peon/internal/logs"
)

func debugCommands() []*cli.Command {
	return append(switchCommands("debug", "debug logging"), &cli.Command{
		Name: "status", Usage: "say whether it is on, and where the logs are",
		Action: anywhere(func(u user) error {
			settings := u.settings()
			u.say("peon: debug logging %s; %s in %s, kept for %s", onOrOff(settings.Debug, "on"),
				event.Count(len(logs.Files(u.paths.Logs())), "file"), u.paths.Logs(), event.Count(settings.DebugRetentionDays, "day"))
			return nil
		}),
	})
}

func logsCommand() *cli.Command {
	return &cli.Command{
		Name: "logs", Usage: "show this machine's log",
		Description: "Problems are always logged, and each step only after \"peon debug on\".\n\n" +
			examples("peon logs --last 200", "peon logs --session 62e04fc0 --all"),
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "last", Value: 50, Usage: "show the last `N` lines"},
			&cli.StringFlag{Name: "session", Usage: "show the newest day's lines of the session whose id starts with `ID`"},
			&cli.BoolFlag{Name: "all", Usage: "with --session, search every day"},
			&cli.BoolFlag{Name: "prune", Usage: "delete the logs that are older than debug_retention_days"},
			&cli.BoolFlag{Name: "clear", Usage: "delete every log"},
		},
		Action: anywhere(showLogs),
	}
}

func showLogs(u user) error {
	if u.Bool("prune") || u.Bool("clear") {
		keepFrom := time.Now().AddDate(0, 0, -u.settings().DebugRetentionDays)
		if u.Bool("clear") {
			keepFrom = time.Now().AddDate(100, 0, 0)
		}
		deleted, err := logs.Prune(u.paths.Logs(), keepFrom)
		u.say("peon: deleted %s", event.Count(deleted, "log file"))
		return err
	}
	files, last, marker := logs.Files(u.paths.Logs()), u.Int("last"), ""
	if last < 1 {
		return errors.New("--last must be at least 1")
	}
	if session := u.String("session"); session != "" {
		quoted := strconv.Quote(session)
		marker = `"session":` + quoted[:len(quoted)-1]
		if !u.IsSet("last") {
			last = math.MaxInt
		}
		if !u.Bool("all") {
			files = files[max(0, len(files)-1):]
		}
	}
	text, err := logs.Tail(files, last, func(line []byte) bool { return bytes.Contains(line, []byte(marker)) })
	if text == "" && err == nil {
		text = "Nothing is logged; \"peon debug on\" logs every step.\n"
	}
	_, _ = u.App.Writer.Write([]byte(text))
	return err
}
