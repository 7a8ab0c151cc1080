package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"peon/internal/disk"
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
	home, homeErr := os.UserHomeDir()
	if dir := os.Getenv("PEON_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		paths := Under(dir)
		paths.Home = home
		return paths, err
	}
	if homeErr != nil {
		return Paths{}, errors.New("no home folder; set HOME or PEON_HOME")
	}
	return Paths{Data: dataDir(home), State: stateDir(home), Home: home}, nil
}

// Under returns the paths that PEON_HOME=dir gives.
func Under(dir string) Paths {
	return Paths{Data: dir, State: filepath.Join(dir, "state")}
}

// dataDir follows peon-ping: the first of its folders that holds packs.
func dataDir(home string) string {
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	for _, dir := range []string{os.Getenv("CLAUDE_PEON_DIR"), filepath.Join(claude, "hooks", "peon-ping")} {
		if dir != "" && disk.Exists(filepath.Join(dir, "packs")) {
			return dir
		}
	}
	return filepath.Join(home, ".openpeon")
}

func stateDir(home string) string {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(home, "Library", "Application Support", "peon")
	case "windows":
		return filepath.Join(cmp.Or(os.Getenv("LOCALAPPDATA"), filepath.Join(home, "AppData", "Local")), "peon")
	default:
		return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "peon")
	}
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
	return p.Stored(append([]string{"machines", machineKey()}, name...)...)
}

// Expand replaces a leading ~ with the home folder.
func (p Paths) Expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return p.Home + path[1:]
	}
	return path
}

// machineKey is short, because socket paths are.
func machineKey() string {
	if runtime.GOOS != "linux" {
		return "this" // a Mac takes a new host name from each network that it joins
	}
	name, _ := os.Hostname()
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:4])
}
