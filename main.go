// These spare every hook, and an idle relay, the runtime's reading of cgroup limits and its naming of memory.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command peon tells you when a coding agent, on any machine, has finished or needs you.
package main

import (
	"os"

	"peon/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
