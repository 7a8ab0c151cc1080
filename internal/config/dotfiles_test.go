package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"peon/internal/rig"
)

func TestAReadOnlyConfigIsNamedWithWhatToSet(t *testing.T) {
	paths := Under(t.TempDir())
	const content = `{"volume": 0.5}`
	rig.WriteFile(t, paths.Config(), content)
	rig.Check(t, os.Chmod(paths.Config(), 0o444))
	rig.Contains(t, fmt.Sprint(Set(paths, "volume", 0.25)), paths.Config()+" is read-only", "set volume to 0.25")
	if said := fmt.Sprint(Set(paths, "mobile_notify.token", "tk_secret")); strings.Contains(said, "tk_secret") || !strings.Contains(said, "token") {
		t.Errorf("got %s", said)
	}
	_, err := Modernise(paths)
	if err != nil || rig.ReadFile(t, paths.Config()) != content {
		t.Errorf("with nothing to change: %v", err)
	}
}
