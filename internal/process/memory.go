package process

import "runtime/debug"

// ReleaseMemory gives back what a process that has gone idle does not need.
func ReleaseMemory() { debug.FreeOSMemory() }
