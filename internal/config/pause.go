package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"peon/internal/disk"
)

// A Pause silences sound, banners and the phone. The zero value is no pause.
type Pause struct {
	On    bool      `json:"on"`
	Until time.Time `json:"until,omitzero"` // zero means until resumed
}

// Active reports whether the pause holds at now.
func (p Pause) Active(now time.Time) bool { return p.On && (p.Until.IsZero() || now.Before(p.Until)) }

// Left is how long the pause still lasts. It is zero if it has no end, or is over.
func (p Pause) Left(now time.Time) time.Duration {
	if !p.Active(now) || p.Until.IsZero() {
		return 0
	}
	return p.Until.Sub(now)
}

// PauseFile is peon-ping's marker. A timed pause writes its end inside.
func (p Paths) PauseFile() string { return filepath.Join(p.Data, ".paused") }

// ReadPause returns this machine's pause.
func ReadPause(paths Paths) Pause {
	data, err := os.ReadFile(paths.PauseFile())
	if err != nil {
		return Pause{}
	}
	until, _ := time.Parse(time.RFC3339Nano, strings.TrimSpace(string(data)))
	return Pause{On: true, Until: until}
}

// WritePause starts, changes or ends this machine's pause.
func WritePause(paths Paths, pause Pause) error {
	if !pause.On {
		if err := os.Remove(paths.PauseFile()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	var end []byte
	if !pause.Until.IsZero() {
		end = []byte(pause.Until.Format(time.RFC3339Nano) + "\n")
	}
	return disk.Write(paths.PauseFile(), end, 0o644)
}
