package packs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"peon/audio"
	"peon/internal/disk"
)

// Folders that hold a pack on its way in or out. Their dot hides them from the library.
const (
	incoming       = ".incoming"
	outgoingPrefix = ".outgoing-"
	trashPrefix    = ".trash-"
)

// An Installed describes a pack that has been put in the library.
type Installed struct {
	Name string
	// Changed is false if the same pack was there already.
	Changed  bool
	Warnings []string
}

// InstallLocal copies the pack in dir into the library, under its manifest's name. Only the manifest and the files
// that it names are copied. Without force, it does not replace a pack.
func (l *Library) InstallLocal(dir string, force bool) (Installed, error) {
	source, err := readDir(dir, "", func(string) {})
	if err != nil {
		return Installed{}, err
	}
	name := source.Name
	switch target := filepath.Join(l.dir, name); {
	case !usableName(name):
		return Installed{}, fmt.Errorf("%q cannot be a pack's name; change \"name\" in %s", name, source.manifestPath)
	case disk.Resolve(target) == source.root:
		return Installed{Name: name, Warnings: source.warnings}, nil
	case disk.Exists(target) && !force:
		return Installed{}, fmt.Errorf("pack %q is installed already; add --force to replace it", name)
	}
	source.files[filepath.Base(source.manifestPath)] = source.manifestPath
	warnings, err := l.install(name, func(staging string) error {
		for file, path := range source.files {
			if path == "" || path != source.manifestPath && !source.mayCopy(path) {
				continue
			}
			data, err := os.ReadFile(path)
			if err == nil {
				err = writeInto(staging, file, data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return Installed{name, true, warnings}, err
}

// mayCopy keeps a link in someone else's pack from bringing an unrelated file into the library.
func (d *packDir) mayCopy(path string) bool {
	target := disk.Resolve(path)
	return d.holds(path) || audio.IsSoundFile(target) || isImage(target)
}

// install has fill build a pack in a hidden folder, and moves it into place only once it is whole and usable.
func (l *Library) install(name string, fill func(staging string) error) (warnings []string, err error) {
	err = l.change(func() error {
		staging, target := filepath.Join(l.dir, incoming), filepath.Join(l.dir, name)
		if err := fill(staging); err != nil {
			return err
		}
		staged, err := readDir(staging, name, func(string) {})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(staged.sounds, func(s Sound) bool { return !s.Missing && s.Category != "" }) {
			return fmt.Errorf("pack %q: %w", name, errNoSounds)
		}
		for _, sound := range staged.sounds {
			if data, err := sound.Read(); err == nil && !matchesHash(data, sound.sha256) {
				staged.warn(wrongHash, sound.File)
			} else if errors.Is(err, audio.ErrTooLarge) {
				staged.warn("%s: %v", sound.File, audio.ErrTooLarge)
			}
		}
		warnings = staged.warnings
		if err := disk.Rename(target, filepath.Join(l.dir, outgoingPrefix+name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return disk.Rename(staging, target)
	})
	return warnings, err
}

// Remove deletes an installed pack. Of a link to a pack, only the link goes.
func (l *Library) Remove(name string) error {
	if name == Builtin || name == Folders {
		return fmt.Errorf("%q is not a pack that can be removed", name)
	}
	if !slices.Contains(l.Installed(), name) {
		return fmt.Errorf("pack %q is %w", name, ErrNotInstalled)
	}
	return l.change(func() error { return discard(filepath.Join(l.dir, name)) })
}

// change runs one change to the library at a time, and tidies up before and after it.
func (l *Library) change(apply func() error) error {
	if err := os.MkdirAll(l.dir, 0o755); err != nil {
		return err
	}
	return disk.Locked(filepath.Join(filepath.Dir(l.dir), ".packs.lock"), func() error {
		if err := l.tidy(); err != nil {
			return err
		}
		return errors.Join(apply(), l.tidy())
	})
}

// tidy deletes what was half downloaded, and puts back a pack that was moved aside but never replaced.
func (l *Library) tidy() error {
	entries, err := os.ReadDir(l.dir)
	for _, entry := range entries {
		path := filepath.Join(l.dir, entry.Name())
		name, outgoing := strings.CutPrefix(entry.Name(), outgoingPrefix)
		if outgoing && !disk.Exists(filepath.Join(l.dir, name)) {
			err = errors.Join(err, disk.Rename(path, filepath.Join(l.dir, name)))
		} else if outgoing || name == incoming || strings.HasPrefix(name, trashPrefix) {
			err = errors.Join(err, discard(path))
		}
	}
	return err
}

// discard renames a folder out of the way before deleting it. Windows cannot delete a file that is open; what remains
// harms nothing, and the next change tries again.
func discard(path string) error {
	trash := filepath.Join(filepath.Dir(path), trashPrefix+rand.Text())
	err := disk.Rename(path, trash)
	_ = os.RemoveAll(trash)
	return err
}

func writeInto(dir, file string, data []byte) error {
	path := filepath.Join(dir, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return disk.Write(path, data, 0o644)
}
