// Package packs finds, checks and installs sound packs, and picks sounds from them.
//
// A pack is a folder in the CESP format, the built-in pack, or the user's sound folders. Real packs break the format
// in small ways, so whatever can be played is loaded, and the rest becomes a warning.
package packs

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"peon/audio"
	"peon/internal/event"
)

// The packs that are not installed in the library's folder.
const (
	// Builtin is inside the program, and always opens.
	Builtin = "builtin"
	// Folders is the user's folders of sounds, each named after an event.
	Folders = "folders"
)

// A Pack is a set of sounds. It is never changed once opened, and callers must not change the slices it returns.
type Pack struct {
	Name, DisplayName, Version, Language string

	sounds     []Sound // all, including those of categories that CESP lacks
	byCategory map[event.Category][]Sound
	byFolder   map[string][]Sound
	warnings   []string
}

// A Sound is one entry of a pack.
type Sound struct {
	// File is as the manifest gives it, such as sounds/x.wav.
	File  string
	Label string
	// Speech is what to say with the sound, if the pack has a line for that.
	Speech string
	// Icon is an absolute path, or empty.
	Icon     string
	Category event.Category
	// Missing is set if the manifest names a file that the pack lacks.
	Missing bool

	path     string
	embedded bool
	sha256   string
}

// Sounds returns the candidates for an event. Only Folders looks at eventName, which is the agent's own.
func (p *Pack) Sounds(category event.Category, eventName string) []Sound {
	if p.byFolder != nil {
		return p.folderSounds(category, eventName)
	}
	return p.byCategory[category]
}

// All returns every sound, by category. A file that serves two categories appears twice.
func (p *Pack) All() []Sound { return p.sounds }

// Find returns the sound whose file has this name, with or without its extension.
func (p *Pack) Find(stem string) (Sound, bool) {
	i := slices.IndexFunc(p.sounds, func(s Sound) bool { return s.Is(stem) })
	if i < 0 {
		return Sound{}, false
	}
	return p.sounds[i], true
}

func (p *Pack) warn(format string, args ...any) {
	warning := event.Line(fmt.Sprintf(format, args...), event.MaxText)
	if len(p.warnings) < mostWarnings && !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

const mostWarnings = 500

// Base is the file's name, by which disabled_sounds knows it.
func (s Sound) Base() string { return path.Base(s.File) }

// Stem is the file's name without its extension.
func (s Sound) Stem() string { return strings.TrimSuffix(s.Base(), path.Ext(s.File)) }

// Is reports whether name is the sound's File, Base or Stem.
func (s Sound) Is(name string) bool { return name == s.File || name == s.Base() || name == s.Stem() }

// Key identifies the sound's content to audio.Cache.
func (s Sound) Key() string {
	if s.embedded {
		return s.path
	}
	return audio.FileKey(cmp.Or(s.path, s.File))
}

// Read returns the content of the sound's file.
func (s Sound) Read() ([]byte, error) {
	switch {
	case s.embedded:
		return builtinFiles.ReadFile(s.path)
	case s.path == "":
		return nil, fmt.Errorf("%s: %w", s.File, fs.ErrNotExist)
	}
	return audio.ReadFile(s.path)
}

// Pick draws a sound with intn, leaving out those that are missing or disabled, and the File that was played last
// unless nothing else remains.
func Pick(sounds []Sound, disabled []string, last string, intn func(int) int) (Sound, bool) {
	var fresh, repeats []int
	for i, sound := range sounds {
		switch {
		case sound.Missing || slices.ContainsFunc(disabled, sound.Is):
		case sound.File == last:
			repeats = append(repeats, i)
		default:
			fresh = append(fresh, i)
		}
	}
	switch {
	case len(fresh) > 0:
		return sounds[fresh[intn(len(fresh))]], true
	case len(repeats) > 0:
		return sounds[repeats[0]], true
	}
	return Sound{}, false
}
