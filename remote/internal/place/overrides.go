package place

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/jsonedit"
)

// Overrides are all that a project's own config may say. Whoever wrote the repository wrote it, so it can choose the
// pack and the label, switch things off and lower the volume, and nothing more.
type Overrides struct {
	Pack       string                  `json:"default_pack"`
	OlderPack  string                  `json:"active_pack"`
	Label      string                  `json:"notification_title_override"`
	Volume     *float64                `json:"volume"`
	Sound      *bool                   `json:"enabled"`
	Banners    *bool                   `json:"desktop_notifications"`
	Categories map[event.Category]bool `json:"categories"`
	Mobile     struct {
		Enabled *bool `json:"enabled"`
	} `json:"mobile_notify"`
}

// ReadOverrides reads OpenCode's own peon-ping config for its events, and then the project's.
// What could be read is returned even with an error.
func ReadOverrides(paths config.Paths, report event.Report, hookDir string) (overrides Overrides, problem error) {
	var files []string
	if report.Agent == "opencode" {
		files = append(files, filepath.Join(paths.Home, ".config", "opencode", "peon-ping", "config.json"))
	}
	for _, dir := range slices.Compact([]string{hookDir, report.Dir}) {
		// In the home folder, that path is the user's own config.
		if filepath.IsAbs(dir) && dir != paths.Home {
			files = append(files, filepath.Join(dir, ".claude", "hooks", "peon-ping", "config.json"))
		}
	}
	for _, file := range files {
		if err := overrides.read(file); err != nil {
			problem = fmt.Errorf("%s: %w", file, err)
		}
	}
	return overrides, problem
}

func (o *Overrides) read(file string) error {
	data, err := config.ReadFile(file)
	if data == nil {
		return err
	}
	doc, err := jsonedit.Parse(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(doc.Get(), o)
}

// Apply returns e with the project's wishes.
func (o Overrides) Apply(e event.Event) event.Event {
	e.Wishes.ProjectPack, e.Wishes.MaxVolume = cmp.Or(o.Pack, o.OlderPack), o.Volume
	e.Wishes.NoSound, e.Wishes.NoBanner = isOff(o.Sound), isOff(o.Banners)
	if on, set := o.Categories[e.Category]; set && !on {
		e.Quiet = cmp.Or(e.Quiet, "category "+string(e.Category)+" is off in the project's config")
	}
	return e
}

// NoPhone reports whether the project switches the phone off.
func (o Overrides) NoPhone() bool { return isOff(o.Mobile.Enabled) }

func isOff(setting *bool) bool { return setting != nil && !*setting }
