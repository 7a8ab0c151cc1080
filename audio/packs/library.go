package packs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"peon/internal/event"
)

// A Library is the packs on this machine. It is safe for concurrent use, and sees a change on disk at the next call.
type Library struct {
	dir string

	mu      sync.Mutex
	folders string
	opened  map[string]*opening
}

// An opening is the result of reading a pack, which holds for as long as its stamps do.
type opening struct {
	stamps
	pack *Pack
	err  error
}

// NewLibrary returns the library whose packs are the folders in dir.
func NewLibrary(dir string) *Library { return &Library{dir: dir, opened: map[string]*opening{}} }

// SetFolders says where the pack Folders is. Until then there is none.
func (l *Library) SetFolders(dir string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if dir != l.folders {
		l.folders = dir
		delete(l.opened, Folders)
	}
}

// Installed lists the packs in the library's folder, in alphabetical order.
func (l *Library) Installed() []string {
	entries, _ := os.ReadDir(l.dir)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); usableName(name) && manifestIn(filepath.Join(l.dir, name)) != "" {
			names = append(names, name)
		}
	}
	return names
}

// Names lists the installed packs, Builtin, and Folders if it has a sound, in alphabetical order.
func (l *Library) Names() []string {
	names := append(l.Installed(), Builtin)
	if _, err := l.Open(Folders); err == nil {
		names = append(names, Folders)
	}
	slices.Sort(names)
	return names
}

// Open returns a pack, or ErrNotInstalled. Any name is safe: one that could be a path is simply not installed.
func (l *Library) Open(name string) (*Pack, error) {
	if name == Builtin {
		return builtin(), nil
	}
	l.mu.Lock()
	last, folders := l.opened[name], l.folders
	l.mu.Unlock()
	if last != nil && last.current() {
		return last.pack, last.err
	}
	next := l.read(name, folders)
	l.mu.Lock()
	defer l.mu.Unlock()
	if next.seen == nil || folders != l.folders { // names from remotes must not fill the map
		delete(l.opened, name)
	} else {
		l.opened[name] = next
	}
	return next.pack, next.err
}

func (l *Library) read(name, folders string) *opening {
	var o opening
	switch dir := filepath.Join(l.dir, name); {
	case name == Folders:
		o.pack, o.err = readFolders(folders, o.watch)
	case !usableName(name) || manifestIn(dir) == "":
		o.err = fmt.Errorf("pack %q is %w", event.Cut(name, event.MaxName), ErrNotInstalled)
	default:
		var read *packDir
		if read, o.err = readDir(dir, name, o.watch); o.err == nil {
			o.pack = read.Pack
		}
	}
	return &o
}

// usableName reports whether name can be that of an installed pack: one plain, visible folder name.
func usableName(name string) bool {
	return filepath.IsLocal(name) && name[0] != '.' && !strings.ContainsAny(name, `/\:,`) &&
		name == event.Line(name, event.MaxName) && name != Builtin && name != Folders
}
