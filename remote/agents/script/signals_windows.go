package script

import "os"

var forwarded = []os.Signal{os.Interrupt}

// cameFromKeyboard always holds, because the console sends Ctrl-C to every process that is attached to it.
func cameFromKeyboard(os.Signal) bool { return true }

// RepeatInterrupt does nothing on Windows, where the exit code says it all.
func (Outcome) RepeatInterrupt() {}
