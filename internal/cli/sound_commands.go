package cli

import "github.com/urfave/cli/v2"

func soundCommands() []*cli.Command { return nil }
