// Package process looks at other processes, and starts ones that outlive their parent.
package process

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Info describes one running process.
type Info struct {
	PID, Parent int
	Name        string
	TTY         string // the controlling terminal's device, if any
}

// Ancestors returns the process and those above it, nearest first.
func Ancestors(pid int) []Info {
	const deepest = 64
	var chain []Info
	for pid > 0 && len(chain) < deepest {
		info, ok := lookup(pid)
		if !ok {
			break
		}
		chain, pid = append(chain, info), info.Parent
	}
	return chain
}

// Alive reports whether the process runs. One that has ended but has not been waited for does not.
func Alive(pid int) bool {
	_, ok := lookup(pid)
	return ok
}

// StartSelf runs this binary again, in its own session and holding none of the caller's streams or folders, so that
// neither a signal to the caller's group nor a reader of its output ever notices it. The channel closes when it ends.
func StartSelf(args ...string) (ended <-chan struct{}, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.SysProcAttr = filepath.VolumeName(self)+string(os.PathSeparator), detached()
	cmd.Env = os.Environ()
	if home := os.Getenv("PEON_HOME"); home != "" {
		if home, err = filepath.Abs(home); err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "PEON_HOME="+home)
	}
	keepDescriptorsBack()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	return done, nil
}
