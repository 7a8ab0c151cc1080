package packs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/jsonedit"
)

const (
	manifestName       = "openpeon.json"
	legacyManifestName = "manifest.json"
	defaultIcon        = "icon.png"
)

var legacyCategories = map[string]event.Category{
	"greeting": event.SessionStart, "acknowledge": event.TaskAcknowledge, "complete": event.TaskComplete,
	"error": event.TaskError, "permission": event.InputRequired, "resource_limit": event.ResourceLimit,
	"annoyed": event.UserSpam,
}

// ParseCategory reads a category's CESP name or its legacy one.
func ParseCategory(name string) (event.Category, error) {
	if category, ok := legacyCategories[name]; ok {
		return category, nil
	}
	if category := event.Category(name); category.Valid() {
		return category, nil
	}
	return "", fmt.Errorf("unknown category %q; it is one of %s", name, strings.Trim(fmt.Sprint(event.Categories), "[]"))
}

type manifest struct {
	CESPVersion config.Word               `json:"cesp_version"`
	Name        string                    `json:"name"`
	DisplayName string                    `json:"display_name"`
	Version     config.Word               `json:"version"`
	Language    string                    `json:"language"`
	Icon        string                    `json:"icon"`
	Categories  map[string]manifestGroup  `json:"categories"`
	Aliases     map[string]event.Category `json:"category_aliases"`

	mistyped string // a field whose value could not be used
}

type manifestGroup struct {
	Icon   string          `json:"icon"`
	Sounds []manifestSound `json:"sounds"`
}

type manifestSound struct {
	File   string `json:"file"`
	Label  string `json:"label"`
	Line   string `json:"line"` // the legacy name of Label
	Speech string `json:"speech_text"`
	Icon   string `json:"icon"`
	SHA256 string `json:"sha256"`
}

func parseManifest(data []byte) (manifest, error) {
	doc, err := jsonedit.Parse(data)
	if err != nil {
		return manifest{}, err
	}
	var m manifest
	err = json.Unmarshal(doc.Get(), &m)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && len(m.Categories) > 0 {
		m.mistyped, err = mistyped.Field, nil
	}
	major, _, _ := strings.Cut(string(m.CESPVersion), ".")
	switch {
	case major != "" && major != "1":
		return manifest{}, fmt.Errorf("it is for CESP %q, and this peon reads version 1; upgrade peon", m.CESPVersion)
	case len(m.Categories) == 0:
		return manifest{}, errors.New(`it needs "categories", an object such as {"task.complete": {"sounds": [{"file": "sounds/done.wav"}]}}`)
	}
	return m, err
}

// categoryOf returns the CESP category that one of the manifest's keys stands for, or nothing.
func (m manifest) categoryOf(key string) event.Category {
	if alias := m.Aliases[key]; alias.Valid() && !event.Category(key).Valid() {
		return alias
	}
	category, _ := ParseCategory(key)
	return category
}

// keys returns the manifest's categories in CESP's order, each ahead of its aliases, and unknown ones last.
func (m manifest) keys() []string {
	rank := func(key string) int {
		switch i := slices.Index(event.Categories, m.categoryOf(key)); {
		case i < 0:
			return 2 * len(event.Categories)
		case event.Category(key).Valid():
			return 2 * i
		default:
			return 2*i + 1
		}
	}
	keys := slices.Sorted(maps.Keys(m.Categories))
	slices.SortStableFunc(keys, func(a, b string) int { return rank(a) - rank(b) })
	return keys
}

// inPack cleans a manifest's path, and reports whether it stays inside the pack on every system.
func inPack(file string) (string, bool) {
	clean := path.Clean(strings.ReplaceAll(file, `\`, "/"))
	_, err := filepath.Localize(clean)
	return clean, err == nil && clean != "." && !strings.Contains(clean, ":")
}

// soundPlaces lists where in the pack a sound may be, best first. peon-ping keeps every sound directly in sounds/.
func soundPlaces(file string) []string {
	clean, ok := inPack(file)
	flat := "sounds/" + path.Base(clean)
	switch {
	case !ok:
		return nil
	case clean == flat:
		return []string{clean}
	case !strings.Contains(clean, "/"):
		return []string{flat, clean}
	}
	return []string{clean, flat}
}

func isImage(file string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".webp", ".svg", ".gif", ".ico", ".icns"}, strings.ToLower(path.Ext(file)))
}

// build makes a pack. locate turns a clean path inside the pack into one to read, or into nothing if it is not there.
func (m manifest) build(name string, locate func(string) string) *Pack {
	text := func(s string) string { return event.Line(s, event.MaxText) }
	p := &Pack{
		Name: name, DisplayName: text(m.DisplayName), Version: text(string(m.Version)), Language: text(m.Language),
		byCategory: map[event.Category][]Sound{},
	}
	if m.mistyped != "" {
		p.warn("%s has a value of the wrong type, which is ignored", m.mistyped)
	}
	icon := func(file, otherwise string) string {
		if clean, ok := inPack(file); ok && isImage(clean) && locate(clean) != "" {
			return locate(clean)
		}
		if file != "" {
			p.warn("icon %s is not an image in the pack", file)
		}
		return otherwise
	}
	packIcon := icon(m.Icon, locate(defaultIcon))
	for _, key := range m.keys() {
		category, group := m.categoryOf(key), m.Categories[key]
		groupIcon, first := icon(group.Icon, packIcon), len(p.sounds)
		for _, entry := range group.Sounds {
			sound := Sound{
				File: entry.File, Label: text(cmp.Or(entry.Label, entry.Line)), Speech: text(entry.Speech),
				Icon: icon(entry.Icon, groupIcon), Category: category, sha256: entry.SHA256,
			}
			if p.place(&sound, locate) {
				p.sounds = append(p.sounds, sound)
			}
		}
		if category == "" {
			p.warn("%q is not a CESP category or an alias of one, so no event plays its sounds", key)
		} else if len(p.byCategory[category]) == 0 {
			p.byCategory[category] = slices.Clone(p.sounds[first:])
		}
	}
	return p
}

// place finds the sound's file, and reports whether the entry is worth keeping.
func (p *Pack) place(sound *Sound, locate func(string) string) bool {
	places := soundPlaces(sound.File)
	switch {
	case sound.File == "":
		p.warn(`a sound has no "file"`)
		return false
	case places == nil || strings.ContainsFunc(sound.File, unicode.IsControl):
		p.warn("%q is refused: a path must be plain and stay inside the pack", sound.File)
		return false
	}
	for _, place := range places {
		if sound.path = locate(place); sound.path != "" {
			return true
		}
	}
	sound.Missing = true
	p.warn("%s is missing", sound.File)
	return true
}
