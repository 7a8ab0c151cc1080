package install

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"peon/internal/disk"
)

// mostProjects bounds the search, since agents never forget a project.
const mostProjects = 500

// rivals words the other notifiers' hooks that sound along with peon's, and that installing leaves alone.
func (s Setup) rivals(a agent) (notes []string) {
	own := map[string]bool{}
	for _, t := range s.targets(a) {
		own[disk.Resolve(t.path)] = true
		if _, found, _ := t.read(); found.claudeNotifier {
			notes = append(notes, fmt.Sprintf("claude-notifier is still hooked in %s, so alerts sound twice; uninstall it.", t.path))
		}
	}
	if s.Project != "" {
		return notes
	}
	var files []string
	for _, s.Project = range s.projects(a) {
		for _, t := range s.targets(a) {
			if own[disk.Resolve(t.path)] || t.role == companion {
				continue
			}
			own[disk.Resolve(t.path)] = true
			if _, found, _ := t.read(); found.peonPing {
				files = append(files, t.path)
			} else if found.claudeNotifier {
				notes = append(notes, fmt.Sprintf("claude-notifier is still hooked in %s, so that project sounds twice; take it out.", t.path))
			}
		}
	}
	if len(files) > 0 {
		notes = append(notes, fmt.Sprintf(`peon-ping is still hooked in %s, so that project sounds twice; run "peon install --project %s" in it.`,
			strings.Join(files, " and "), a.id))
	}
	return notes
}

// projects lists the working directory, those above it, and the ones that the agent has been used in.
func (s Setup) projects(a agent) (folders []string) {
	for dir := s.Dir; dir != "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	list := map[string]string{
		"claude": filepath.Join(cmp.Or(os.Getenv(a.homeVariable), s.Paths.Home), ".claude.json"),
		"codex":  filepath.Join(a.folders(s.Paths.Home)[0], "config.toml"),
	}[a.id]
	known, _ := readSettings(list)["projects"].(object)
	folders = append(folders, slices.Sorted(maps.Keys(known))...)
	folders = slices.DeleteFunc(folders, func(dir string) bool { return !filepath.IsAbs(dir) || dir == s.Paths.Home })
	return folders[:min(len(folders), mostProjects)]
}
