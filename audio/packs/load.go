package packs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"peon/internal/config"
	"peon/internal/disk"
)

// MaxSize bounds the sounds and icons of one pack.
const MaxSize = 100_000_000

var (
	// ErrNotInstalled means that the library has no pack of that name.
	ErrNotInstalled = errors.New("not installed")
	// ErrTooLarge refuses a pack of more than MaxSize bytes.
	ErrTooLarge = errors.New("larger than the limit of 100 MB for a pack")
)

// manifestIn returns the path of a folder's manifest, or nothing.
func manifestIn(dir string) string {
	for _, name := range []string{manifestName, legacyManifestName} {
		if path := filepath.Join(dir, name); disk.Exists(path) {
			return path
		}
	}
	return ""
}

// A packDir is a pack's folder, read.
type packDir struct {
	*Pack
	manifest     manifest
	manifestPath string
	root         string            // with links followed
	files        map[string]string // each clean path looked for, and where it is if it is there
	size         int64
	downloaded   bool
}

// readDir loads the pack in dir, under the given name or else its manifest's. It tells watch what the result
// depends on.
func readDir(dir, name string, watch func(path string)) (*packDir, error) {
	watch(dir)
	d := &packDir{manifestPath: manifestIn(dir), files: map[string]string{}}
	if d.manifestPath == "" {
		return nil, fmt.Errorf("%s holds no %s, so it is not a pack", dir, manifestName)
	}
	watch(d.manifestPath)
	data, err := config.ReadFile(d.manifestPath)
	if err == nil {
		d.manifest, err = parseManifest(data)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.manifestPath, err)
	}
	d.root, d.downloaded = disk.Resolve(dir), isDownloaded(dir)
	d.Pack = d.manifest.build(cmp.Or(name, d.manifest.Name, filepath.Base(dir)), func(file string) string {
		if _, seen := d.files[file]; !seen {
			watch(filepath.Dir(filepath.Join(dir, file)))
			d.files[file] = d.locate(file)
		}
		return d.files[file]
	})
	if d.size > MaxSize {
		return nil, fmt.Errorf("pack %q is %w", d.Name, ErrTooLarge)
	}
	return d, nil
}

// isDownloaded reports whether a pack is as a download left it. A receipt that is a link shows that a dotfile manager
// has taken the pack over.
func isDownloaded(dir string) bool {
	return slices.ContainsFunc([]string{receiptName, peonPingsReceipt}, func(name string) bool {
		info, err := os.Lstat(filepath.Join(dir, name))
		return err == nil && info.Mode().IsRegular()
	})
}

// holds reports whether path, with links followed, is inside the pack.
func (d *packDir) holds(path string) bool {
	within, err := filepath.Rel(d.root, disk.Resolve(path))
	return err == nil && filepath.IsLocal(within)
}

// locate returns the path of a regular file, unless a link takes it out of a downloaded pack.
func (d *packDir) locate(file string) string {
	path := filepath.Join(d.root, file)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || d.downloaded && !d.holds(path) {
		return ""
	}
	d.size += info.Size()
	return path
}
