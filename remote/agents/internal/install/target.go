package install

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"peon/internal/disk"
)

const (
	recordsFolder = "registrations"
	backupSuffix  = ".peon-backup"
)

// A format is one way that agents keep hooks in a file. Throughout, nil text means that there is no file.
type format interface {
	examine(text []byte, r registration) (finding, error)
	// add returns text with r in it, and peon-ping's hooks out.
	add(text []byte, r registration) ([]byte, error)
	// remove undoes add in a file that has been edited since. original is the file as it was before add.
	remove(text, original []byte, r registration) ([]byte, error)
}

// A finding is what a file holds.
type finding struct {
	binary   string // the peon that is registered, if any
	peonPing bool
	setAside bool // peon has turned some of its lines into comments
	problem  string
}

// A target is one file of one agent, and what is to be registered in it.
type target struct {
	file
	registration
	path       string
	recordPath string
	backupPath string // empty in a project, where a copy could be committed by mistake
}

// A record is what an installation must remember to be undone exactly.
type record struct {
	Path     string      `json:"path"`
	Original []byte      `json:"original"`
	Mode     fs.FileMode `json:"mode"`
	Link     string      `json:"link,omitempty"`    // the file was a symbolic link to this
	Folders  []string    `json:"folders,omitempty"` // made for the file, deepest first
	Written  string      `json:"written"`           // the digest of what peon left
}

// A change is what is about to happen to one file.
type change struct {
	target
	current, next []byte
	record        record
	undoes        bool
	movesPeonPing bool
}

func (c change) changes() bool { return !same(c.current, c.next) }

func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func digest(text []byte) string {
	if text == nil {
		return "none"
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func readIfThere(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

func (t target) read() (text []byte, found finding, err error) {
	text, err = readIfThere(t.path)
	if text != nil && err == nil {
		found, err = t.format.examine(text, t.registration)
	}
	return text, found, err
}

func (t target) planInstall() (change, error) {
	current, found, err := t.read()
	c := change{target: t, current: current, next: current}
	if err != nil || t.role == inherited && !found.peonPing && found.binary == "" {
		return c, err
	}
	c.movesPeonPing = found.peonPing
	c.next, err = t.format.add(current, t.registration)
	if err != nil || !c.changes() {
		return c, err
	}
	c.record, err = disk.Load[record](t.recordPath)
	if err != nil {
		return c, err
	}
	c.record.Original, err = t.withoutPeon(current, found, c.record)
	if err != nil {
		return c, err
	}
	c.record.Path, c.record.Written, c.record.Mode = t.path, digest(c.next), disk.Mode(t.path, 0o644)
	return c, nil
}

func (t target) planUninstall() (change, error) {
	current, found, err := t.read()
	c := change{target: t, current: current, next: current, undoes: true}
	if err != nil && !bytes.Contains(current, []byte("peon")) {
		return change{}, nil // whatever is wrong with the file, peon is not in it
	}
	if err != nil {
		return c, err
	}
	c.record, err = disk.Load[record](t.recordPath)
	if err != nil {
		return c, err
	}
	c.next, err = t.withoutPeon(current, found, c.record)
	if err != nil || c.next == nil {
		return c, err
	}
	restored, err := t.format.examine(c.next, t.registration)
	c.movesPeonPing = restored.peonPing && !found.peonPing
	return c, err
}

// withoutPeon returns the file as it would be had peon never been installed.
func (t target) withoutPeon(current []byte, found finding, kept record) (text []byte, err error) {
	if kept.Written == digest(current) {
		return kept.Original, nil
	}
	// The record may be on another machine, or in a container that is gone; the backup travels with the file.
	if kept.Path == "" && t.backupPath != "" {
		kept.Original, err = readIfThere(t.backupPath)
		if err != nil {
			return nil, err
		}
	}
	if _, gone := t.format.(peonPingFile); gone && current == nil {
		return kept.Original, nil
	}
	if found.binary == "" && !found.setAside {
		return current, nil
	}
	return t.format.remove(current, kept.Original, t.registration)
}

func (c change) apply() error {
	switch {
	case c.undoes:
		return c.undo()
	case !c.changes():
		return nil
	}
	// A package manager may have linked one of peon-ping's files here. The link goes, and what it points to stays.
	link, _ := os.Readlink(c.path)
	switch c.format.(type) {
	case ownFile, peonPingFile:
		if link != "" {
			c.record.Link = link
		}
	}
	for folder := filepath.Dir(c.path); !disk.Exists(folder) && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		c.record.Folders = append(c.record.Folders, folder)
	}
	if err := disk.Save(c.recordPath, c.record); err != nil {
		return err
	}
	if c.backupPath != "" && c.record.Original != nil {
		if err := disk.Write(c.backupPath, c.record.Original, c.record.Mode); err != nil {
			return err
		}
	}
	if c.next == nil || c.record.Link != "" {
		if err := os.Remove(c.path); err != nil || c.next == nil {
			return err
		}
	}
	return disk.Write(c.path, c.next, c.record.Mode)
}

func (c change) undo() (err error) {
	switch {
	case !c.changes():
	case c.record.Link != "":
		os.Remove(c.path)
		err = os.Symlink(c.record.Link, c.path)
	case c.next == nil:
		err = os.Remove(disk.Resolve(c.path))
	default:
		err = disk.Write(c.path, c.next, disk.Mode(c.path, cmp.Or(c.record.Mode, disk.Private)))
	}
	if err != nil {
		return err
	}
	// A backup stays unless the file is back to it.
	if backup, _ := readIfThere(c.backupPath); backup != nil && same(backup, c.next) {
		os.Remove(c.backupPath)
	}
	os.Remove(c.recordPath)
	return nil
}

// removeFolders removes those that were made for files that are now gone, unless they have come into other use.
func removeFolders(changes []change) {
	for _, c := range slices.Backward(changes) {
		for _, folder := range c.record.Folders {
			if c.undoes {
				os.Remove(folder)
			}
		}
	}
}
