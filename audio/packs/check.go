package packs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"peon/audio"
	"peon/internal/event"
)

// registrySoundSize is the most that CESP allows a published sound, though peon plays larger ones.
const registrySoundSize = 1_000_000

var errNoSounds = errors.New("no event has a sound that can be played")

// A Report is what Check found.
type Report struct {
	Name string
	// Decoded counts the files that play.
	Decoded int
	// Warnings are departures from CESP that do not stop the pack from working.
	Warnings []string
	// Errors name the sounds that are there but cannot be decoded, or say that nothing plays.
	Errors []error
}

// Check validates the pack in dir and decodes every sound. Its error means that dir cannot be read as a pack.
func Check(ctx context.Context, dir string) (Report, error) {
	d, err := readDir(dir, "", func(string) {})
	if err != nil {
		return Report{}, err
	}
	d.checkManifest()
	report := Report{Name: event.Line(d.Name, event.MaxName)}
	results, playable := map[string]error{}, false
	for _, sound := range d.sounds {
		if sound.Missing {
			continue
		}
		if _, seen := results[sound.path]; !seen {
			if results[sound.path] = d.checkSound(ctx, sound); results[sound.path] == nil {
				report.Decoded++
			} else {
				report.Errors = append(report.Errors, results[sound.path])
			}
		}
		playable = playable || results[sound.path] == nil && sound.Category != ""
	}
	if !playable {
		report.Errors = append(report.Errors, errNoSounds)
	}
	d.checkUnlisted(ctx)
	report.Warnings = d.warnings
	return report, ctx.Err()
}

func (d *packDir) checkManifest() {
	m := d.manifest
	if filepath.Base(d.manifestPath) == legacyManifestName {
		d.warn("%s is the legacy format; the registry needs %s", legacyManifestName, manifestName)
	}
	for _, field := range [][2]string{
		{"cesp_version", string(m.CESPVersion)}, {"name", m.Name}, {"display_name", m.DisplayName}, {"version", string(m.Version)},
	} {
		if field[1] == "" {
			d.warn("the manifest has no %s", field[0])
		}
	}
	if m.Name != "" && (len(m.Name) > 64 || strings.Trim(m.Name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "") {
		d.warn("the name %q should be at most 64 of a-z, 0-9, _ and -", m.Name)
	}
	for _, category := range []event.Category{event.TaskComplete, event.InputRequired} {
		if len(d.byCategory[category]) == 0 {
			d.warn("%s has no sound, so it will be silent", category)
		}
	}
}

func (d *packDir) checkSound(ctx context.Context, sound Sound) error {
	data, err := sound.Read()
	if err != nil {
		return err
	}
	if !matchesHash(data, sound.sha256) {
		d.warn(wrongHash, sound.File)
	}
	if len(data) > registrySoundSize {
		d.warn("%s is over the 1 MB that CESP allows", sound.File)
	}
	_, err = audio.Decode(ctx, sound.File, data)
	return err
}

func (d *packDir) checkUnlisted(ctx context.Context) {
	_ = fs.WalkDir(os.DirFS(d.root), "sounds", func(file string, entry fs.DirEntry, err error) error {
		path := filepath.Join(d.root, file)
		if err != nil || entry.IsDir() || !audio.IsSoundFile(file) || slices.ContainsFunc(d.sounds, func(s Sound) bool { return s.path == path }) {
			return ctx.Err()
		}
		data, err := audio.ReadFile(path)
		if err == nil {
			_, err = audio.Decode(ctx, file, data)
		}
		if d.warn("%s is not in the manifest, so it never plays", file); err != nil {
			d.warn("%v", err)
		}
		return ctx.Err()
	})
}

const wrongHash = "%s does not match its sha256"

// matchesHash reports whether data has the hash, if one is given.
func matchesHash(data []byte, hash string) bool {
	return hash == "" || strings.EqualFold(hash, hashOf(data))
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
