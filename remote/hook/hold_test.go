package hook

import (
	"os"
	"testing"

	"peon/internal/statedir"
)

func TestOnlyARequestInAnAttendedTerminalIsHeld(t *testing.T) {
	t.Setenv("PEON_HOME", t.TempDir())
	state, err := statedir.Find()
	if err == nil {
		err = os.MkdirAll(state, 0o700)
	}
	if err == nil {
		err = os.WriteFile(statedir.Answering(state), nil, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		agent, entry, attended string
		held                   bool
	}{
		{"claude", "cli", "1", true},
		{"claude", "", "", true},
		{"claude", "sdk-cli", "", false}, // claude -p
		{"claude", "sdk-ts", "1", false},
		{"claude", "cli", "0", false},
		{"codex", "cli", "1", false},
	} {
		t.Setenv("CLAUDE_CODE_ENTRYPOINT", c.entry)
		t.Setenv("CLAUDE_CODE_SESSION_ATTENDED", c.attended)
		if wantsHold(Call{Args: []string{c.agent}, Payload: []byte(`{"hook_event_name":"PermissionRequest"}`)}) != c.held {
			t.Errorf("want %+v", c)
		}
	}
}
