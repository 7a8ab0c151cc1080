// Package disk writes files so that a reader, or a crash, sees the old content or the new and nothing between.
package disk

import (
	"context"
	"errors"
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

// Write replaces the file at path, creating private folders as needed. A symbolic link is followed, not replaced.
func Write(path string, data []byte, mode os.FileMode) error {
	path = Resolve(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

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

// Resolve follows symbolic links, including a last one whose target does not exist yet.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return path
	case filepath.IsAbs(target):
		return target
	default:
		return filepath.Join(filepath.Dir(path), target)
	}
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
