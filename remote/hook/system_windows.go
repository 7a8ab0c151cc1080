package hook

import (
	"errors"
	"os"
	"syscall"

	"peon/internal/statedir"
)

// Ring wakes the forwarder, and reports whether there is one. It never waits, even for one that is hung.
func Ring(state string) bool {
	const pipeBusy = syscall.Errno(231) // it is taking another ring, and reads the whole spool after each
	pipe, err := os.OpenFile(statedir.Socket(state, Doorbell), os.O_RDWR, 0)
	if err == nil {
		pipe.Close()
	}
	return err == nil || errors.Is(err, pipeBusy)
}

func parents() []int { return []int{os.Getppid()} }
