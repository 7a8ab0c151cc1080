// Package disk writes files so that a reader, or a crash, sees the old content or the new and nothing between.
package disk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// Private is the mode of files that only their owner may read.
const Private os.FileMode = 0o600

const lockDeadline = 10 * time.Second

// Mode returns the permissions of the file at path, or fallback if there is none.
func Mode(path string, fallback os.FileMode) os.FileMode {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().Perm()
	}
	return fallback
}

// Exists reports whether there is a file or folder at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Resolve follows symbolic links, including those whose target does not exist yet.
func Resolve(path string) string {
	const mostLinks = 40
	for range mostLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(Resolve(filepath.Dir(path)), target) // its ".." starts from the real folder
		}
		path = target
	}
	return path
}

// Locked runs change while no other process does so for the same lock file.
func Locked(lockPath string, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockDeadline)
	defer cancel()
	lock := flock.New(lockPath)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lockPath, err)
	}
	defer lock.Close()
	return change()
}

// Shielded reports whether dir, or a folder above it, keeps other users out. On Windows a profile's folders do.
func Shielded(dir string) bool {
	for dir = Resolve(dir); runtime.GOOS != "windows"; dir = filepath.Dir(dir) {
		if Mode(dir, 0o777)&0o011 == 0 {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}
