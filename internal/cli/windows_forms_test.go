package cli

import (
	"strings"
	"testing"
)

func TestPeonPingsWindowsFormsAreCommands(t *testing.T) {
	for typed, want := range map[string]string{
		"--pause": "pause", "--unmute": "unmute", "--status --verbose": "status --verbose", "--volume 0.3": "volume 0.3",
		"--packs": "packs list", "--packs use x": "packs use x", "--pack": "packs next", "--pack x": "packs use x", "--pack use x": "packs use x",
		"--notifications off": "notifications off", "--version": "--version", "--help": "--help", "--nonsense": "--nonsense", "--": "--",
	} {
		if got := strings.Join(fromWindowsForm(newApp(), strings.Fields("peon "+typed))[1:], " "); got != want {
			t.Errorf("%s became %s", typed, got)
		}
	}
}
