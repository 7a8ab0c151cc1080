package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"peon/audio"
)

func soundCommands() []*cli.Command {
	return []*cli.Command{
		{Name: audio.ChildCommand, Hidden: true, Action: func(*cli.Context) error { return audio.ServeChild(os.Stdin) }},
	}
}
