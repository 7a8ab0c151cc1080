package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// fromWindowsForm turns peon-ping's commands for Windows, such as "peon --pause" and "peon --pack NAME", into peon's.
func fromWindowsForm(app *cli.App, args []string) []string {
	if len(args) < 2 || !strings.HasPrefix(args[1], "--") {
		return args
	}
	command, rest := []string{args[1][2:]}, args[2:]
	switch name := command[0]; {
	case name == "packs" && len(rest) == 0:
		command = []string{"packs", "list"}
	case name == "pack" && len(rest) == 0:
		command = []string{"packs", "next"}
	case name == "pack" && len(rest) == 1 && rest[0] != "next":
		command = []string{"packs", "use"}
	case name == "pack":
		command = []string{"packs"}
	case name == "version" || name == "hook" || app.Command(name) == nil:
		return args
	}
	return slices.Concat(args[:1], command, rest)
}
