// Command peon tells you when a coding agent, on any machine, has finished or needs you.
package main

import (
	"os"

	"peon/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
