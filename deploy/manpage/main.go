// Command manpage prints peon(1), from the command tree that the binary itself runs.
package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"peon/internal/cli"
)

const description = `.SH DESCRIPTION
When a coding agent finishes or needs permission, its hook sends a signed message to a relay on your laptop, which plays
a sound and shows a banner, or passes it to your phone. The agent may be on the laptop, on an SSH host, in a container
or in WSL.
.PP
To begin, run
.B peon install
and
.B peon test
on the laptop, then
.B peon hosts add
for each other machine.
`

const reference = `.SH ENVIRONMENT
.TP
.B PEON_HOME
Keep settings, packs, keys and history under this folder.
.TP
.BR PEON_RELAY_URL ", " PEON_RELAY_HOST ", " PEON_RELAY_PORT
On a host, the relay's address, in place of the search for it.
.SH FILES
.TP
.I ~/.openpeon
config.json and packs, unless peon\-ping already keeps them elsewhere.
.TP
.I ~/.local/state/peon
Keys, waiting events, history and logs. On macOS, ~/Library/Application Support/peon.
`

func main() { writePage(os.Stdout, cli.Tree()) }

func writePage(w io.Writer, app *urfave.App) {
	fmt.Fprintf(w, ".TH PEON 1 \"\" \"peon %s\" \"User Commands\"\n.SH NAME\npeon \\- %s\n", escape(app.Version), escape(app.Usage))
	fmt.Fprint(w, ".SH SYNOPSIS\n.B peon\n.I COMMAND\n.RI [ OPTION ...]\n.RI [ ARGUMENT ...]\n", description)
	section := ""
	for _, command := range app.Commands {
		if !command.Hidden && command.Category != section {
			section = command.Category
			fmt.Fprintf(w, ".SH %s\n", escape(strings.ToUpper(cmp.Or(section, "Other"))))
		}
		writeCommand(w, app.Name, command)
	}
	fmt.Fprint(w, reference)
}

func writeCommand(w io.Writer, parent string, command *urfave.Command) {
	if command.Hidden {
		return
	}
	name := parent + " " + command.Name
	fmt.Fprintf(w, ".SS %s\n%s.\n.PP\n", escape(strings.TrimSpace(name+" "+command.ArgsUsage)), escape(capitalised(command.Usage)))
	for line := range strings.Lines(command.Description) {
		switch line = strings.TrimRight(line, "\n"); {
		case line == "":
			fmt.Fprintln(w, ".PP")
		case strings.HasPrefix(line, "  "):
			fmt.Fprintf(w, ".EX\n%s\n.EE\n", escape(line))
		default:
			fmt.Fprintln(w, escape(line))
		}
	}
	for _, flag := range command.VisibleFlags() {
		names, usage, _ := strings.Cut(flag.String(), "\t")
		fmt.Fprintf(w, ".TP\n\\fB%s\\fR\n%s\n", escape(names), escape(usage))
	}
	for _, subcommand := range command.Subcommands {
		writeCommand(w, name, subcommand)
	}
}

func capitalised(text string) string {
	first := min(1, len(text))
	return strings.ToUpper(text[:first]) + text[first:]
}

// escape keeps one line of text from being read as roff, and keeps what is pasted from the page runnable.
func escape(line string) string {
	var out strings.Builder
	if strings.HasPrefix(line, ".") {
		out.WriteString(`\&`)
	}
	special := map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '"': `\(dq`, '`': `\(ga`, '~': `\(ti`}
	for _, c := range line {
		switch {
		case special[c] != "":
			out.WriteString(special[c])
		case c > '~':
			fmt.Fprintf(&out, `\[u%04X]`, c)
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}
