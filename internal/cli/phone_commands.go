package cli

import "github.com/urfave/cli/v2"

func phoneCommands() []*cli.Command { return nil }
