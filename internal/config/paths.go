package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"peon/internal/disk"
	"peon/internal/statedir"
)

// Paths says where one user's files live.
type Paths struct {
	// Data holds what people edit and share: config.json and packs.
	Data string
	// State holds what must stay private: keys, spool and history.
	State string
	// Home is the user's home folder. It may be empty under PEON_HOME.
	Home string
}

// Locate finds the user's files from the environment. It creates nothing.
func Locate() (Paths, error) {
	home, _ := os.UserHomeDir()
	state, err := statedir.Find()
	if err != nil {
		return Paths{}, err
	}
	data := os.Getenv("PEON_HOME")
	if data == "" {
		role, _ := LoadRole(Paths{State: state}) // whoever needs the role reports a file that cannot be read
		data = dataDir(home, cmp.Or(role.Profile, currentProfile(home)))
	}
	if data, err = filepath.Abs(data); err == nil {
		state, err = filepath.Abs(state)
	}
	return Paths{Data: data, State: state, Home: home}, err
}

// Under returns the paths that PEON_HOME=dir gives.
func Under(dir string) Paths {
	return Paths{Data: dir, State: filepath.Join(dir, "state")}
}

// Config is the settings file.
func (p Paths) Config() string { return filepath.Join(p.Data, "config.json") }

// Packs is the folder of installed packs.
func (p Paths) Packs() string { return filepath.Join(p.Data, "packs") }

// Logs is the folder of log files.
func (p Paths) Logs() string { return filepath.Join(p.State, "logs") }

// Stored is the path of one of peon's private files.
func (p Paths) Stored(name ...string) string {
	return filepath.Join(append([]string{p.State}, name...)...)
}

// OnThisMachine is like Stored, for files that machines sharing one home over NFS must not share.
func (p Paths) OnThisMachine(name ...string) string {
	return statedir.Join(statedir.Machine(p.State), name...)
}

// Socket is the address of one of this machine's private sockets.
func (p Paths) Socket(name string) string { return statedir.Socket(p.State, name) }

// Expand replaces a leading ~ with the home folder.
func (p Paths) Expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return p.Home + path[1:]
	}
	return path
}

// UseDataDir makes dir the data folder of this process and of those that it starts.
func UseDataDir(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if !disk.Exists(filepath.Join(dir, "packs")) {
		return fmt.Errorf("%s has no packs folder; make one, or set PEON_HOME to keep everything elsewhere", dir)
	}
	return os.Setenv("CLAUDE_PEON_DIR", dir)
}

// StableBinary returns the path by which hooks and services should run peon. The one on PATH is preferred if it leads
// to this same file, since a package manager's own path for it changes with each upgrade.
func StableBinary() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(self, string(os.PathSeparator)+"go-build") {
		return "", errors.New(`"go run" deletes its binary afterwards; run "go run ./deploy/install" and use that peon`)
	}
	for _, name := range []string{"peon", os.Args[0]} {
		if found, err := exec.LookPath(name); err == nil && disk.Resolve(absolute(found)) == disk.Resolve(self) {
			return absolute(found), nil
		}
	}
	return self, nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
