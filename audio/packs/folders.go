package packs

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"peon/audio"
	"peon/internal/config"
	"peon/internal/event"
)

// eventFamilies lists what Claude Code, Pi and OpenCode call the same event. A family with a category is also where
// that category looks, in this order, when an event has no folder of its own.
var eventFamilies = []struct {
	category event.Category
	names    []string
}{
	{event.SessionStart, []string{"SessionStart", "session_start", "session.created"}},
	{event.SessionEnd, []string{"SessionEnd", "session_shutdown"}},
	{event.TaskComplete, []string{"Stop", "agent_end", "session.idle"}},
	{event.TaskAcknowledge, []string{"UserPromptSubmit", "input", "tui.prompt.append"}},
	{event.ResourceLimit, []string{"PreCompact", "session_compact", "session.compacted"}},
	{event.InputRequired, []string{"PermissionRequest", "permission.asked"}},
	{event.InputRequired, []string{"Notification"}},
	{event.TaskError, []string{"StopFailure", "session.error"}},
	{event.TaskError, []string{"PostToolUseFailure"}},
	{"", []string{"PreToolUse", "tool_call", "tool.execute.before"}},
	{"", []string{"PostToolUse", "tool_result", "tool.execute.after"}},
	{"", []string{"user_bash", "tui.command.execute"}},
}

// FoldersDir returns where the sound folders are: the setting, else $SOUNDS_BASE, else ~/Documents/sounds.
func FoldersDir(setting, home string) string {
	return filepath.Clean(config.Paths{Home: home}.Expand(cmp.Or(setting, os.Getenv("SOUNDS_BASE"), "~/Documents/sounds")))
}

// FolderEvents lists the events that have a folder with a sound in it, under every agent's name for them.
func (l *Library) FolderEvents() []string {
	pack, err := l.Open(Folders)
	if err != nil {
		return nil
	}
	var events []string
	for folder := range pack.byFolder {
		_, names := familyOf(folder)
		events = append(events, names...)
	}
	slices.Sort(events)
	return slices.Compact(events)
}

func familyOf(name string) (event.Category, []string) {
	for _, family := range eventFamilies {
		if slices.Contains(family.names, name) {
			return family.category, family.names
		}
	}
	if category := event.Category(name); category.Valid() {
		return category, nil
	}
	return "", []string{name}
}

func (p *Pack) folderSounds(category event.Category, eventName string) []Sound {
	_, equivalents := familyOf(eventName)
	folders := slices.Concat([]string{eventName}, equivalents, []string{string(category)})
	for _, family := range eventFamilies {
		if category != "" && family.category == category {
			folders = append(folders, family.names...)
		}
	}
	for _, folder := range folders {
		if sounds := p.byFolder[folder]; len(sounds) > 0 {
			return sounds
		}
	}
	return nil
}

// readFolders follows links freely: these are the user's own files.
func readFolders(dir string, watch func(path string)) (*Pack, error) {
	p := &Pack{Name: Folders, DisplayName: "Your sound folders", byFolder: map[string][]Sound{}}
	watch(dir)
	for _, folder := range visibleIn(dir) {
		if folder.Type().IsRegular() {
			continue
		}
		watch(filepath.Join(dir, folder.Name()))
		category, _ := familyOf(folder.Name())
		for _, file := range visibleIn(filepath.Join(dir, folder.Name())) {
			sound := Sound{File: folder.Name() + "/" + file.Name(), Category: category}
			sound.Label, sound.path = event.Line(sound.Stem(), event.MaxText), filepath.Join(dir, sound.File)
			if info, err := os.Stat(sound.path); err == nil && info.Mode().IsRegular() && audio.IsSoundFile(sound.File) {
				p.sounds, p.byFolder[folder.Name()] = append(p.sounds, sound), append(p.byFolder[folder.Name()], sound)
			}
		}
	}
	if len(p.sounds) == 0 {
		return nil, fmt.Errorf("pack %q is %w: put sounds in folders such as %s", Folders, ErrNotInstalled, filepath.Join(dir, "Stop"))
	}
	return p, nil
}

func visibleIn(dir string) []os.DirEntry {
	entries, _ := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") })
}
