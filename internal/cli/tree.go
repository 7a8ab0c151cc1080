package cli

import "github.com/urfave/cli/v2"

// Tree returns peon's commands, from which the man page is written.
func Tree() *cli.App { return newApp() }
