package cli

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"peon/internal/config"
	"peon/internal/mcp"
	"peon/remote"
	"peon/transport"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "let a model play the laptop's sounds, as an MCP server on stdio",
		Description: "An agent starts this itself, on the laptop or a paired host. PEON_VOLUME can lower the volume.\n\n" +
			examples("claude mcp add peon-ping -- peon mcp", "codex mcp add peon-ping -- peon mcp"),
		Action: anywhere(func(u user) error {
			server := mcp.Server{Ask: u.askRelay}
			if text := os.Getenv("PEON_VOLUME"); text != "" {
				if level, err := strconv.ParseFloat(text, 64); err == nil && level >= 0 && level <= 1 {
					server.MaxVolume = &level
				} else {
					u.warn("PEON_VOLUME must be a number from 0 to 1, not %q, so it is ignored", text)
				}
			}
			return server.Serve(u.ctx())
		}),
	}
}

// askRelay reaches the relay that this machine is paired with, or else its own, which it starts if need be.
func (u user) askRelay(ctx context.Context, method string, params, result any) error {
	paired, _, err := remote.HasRole(u.paths)
	if paired && method == transport.MethodPlay && config.ReadPause(u.paths).Active(time.Now()) {
		return errors.New("paused on this host")
	}
	if err == nil && !paired {
		_, err = u.relay().Ensure(ctx)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, remote.WaitDeadline+time.Second)
	defer cancel()
	return remote.Ask(ctx, u.paths, method, params, result)
}
