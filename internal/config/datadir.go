package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"peon/internal/disk"
)

// dataDir is the folder of config.json and packs: peon-ping's if it has one, or else ~/.openpeon.
func dataDir(home, profile string) string {
	own, theirs := filepath.Join(home, ".openpeon"), PeonPingFolders(home)
	if holdsSettings(own) {
		theirs = theirs[:1] // as in peon-ping, only Claude Code's goes ahead of it
	}
	for _, dir := range append([]string{os.Getenv("CLAUDE_PEON_DIR"), peonPingIn(profile)}, theirs...) {
		if dir != "" && disk.Exists(filepath.Join(dir, "packs")) {
			return dir
		}
	}
	return own
}

// PeonPingFolders lists where peon-ping installs itself: by default, and with --kimi, --openclaw and --openpeon.
func PeonPingFolders(home string) (folders []string) {
	for _, name := range []string{".claude", ".kimi", ".openclaw", ".openpeon"} {
		folders = append(folders, peonPingIn(filepath.Join(home, name)))
	}
	return folders
}

func peonPingIn(folder string) string { return filepath.Join(folder, "hooks", "peon-ping") }

func holdsSettings(dir string) bool {
	return slices.ContainsFunc([]string{"config.json", "packs", "trainer"}, func(name string) bool { return disk.Exists(filepath.Join(dir, name)) })
}

func currentProfile(home string) string {
	return absolute(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")))
}

// SettleProfile makes this process's Claude Code profile the one in which every later process looks for peon-ping's
// folder, whatever its own CLAUDE_CONFIG_DIR. An earlier choice stands for as long as it leads to any settings.
func SettleProfile(paths Paths) error {
	return UpdateRole(paths, func(role *Role) {
		if role.Profile == "" || !holdsSettings(paths.Data) {
			role.Profile = currentProfile(paths.Home)
		}
	})
}
