package local

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"

	"golang.org/x/text/encoding/unicode"

	"peon/internal/event"
)

//go:embed scripts/prelude.ps1
var powerShellPrelude string

// A powerShell is the path of Windows PowerShell, from Windows itself or from WSL.
type powerShell string

// script prepares a script, which finds data in $data. That travels in the environment, so it is never parsed as code.
func (p powerShell) script(ctx context.Context, script string, data any) *exec.Cmd {
	source, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(powerShellPrelude + script))
	encoded, _ := json.Marshal(data)
	cmd := command(ctx, string(p), "-NoProfile", "-NonInteractive", "-EncodedCommand", base64.StdEncoding.EncodeToString(source))
	cmd.Env = append(os.Environ(), "PEON_DATA="+base64.StdEncoding.EncodeToString(encoded),
		"WSLENV="+event.Join(":", os.Getenv("WSLENV"), "PEON_DATA"))
	return cmd
}
