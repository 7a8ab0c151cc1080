package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"peon/local"
	"peon/relay/panel"
)

func panelCommand() *cli.Command {
	return &cli.Command{
		Name: "panel", Usage: "open a live web page of sessions, hosts, history and sounds",
		Description: "The page is served on loopback until Ctrl-C. Whoever has the printed address can use it.\n\n" +
			examples("peon panel", "peon panel --no-open --port 8123"),
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "port", Usage: "listen on `PORT`", DefaultText: "any free one"},
			&cli.BoolFlag{Name: "no-open", Usage: "only print the address"},
		},
		Action: onLaptop(servePanel),
	}
}

func servePanel(u user) error {
	port := u.Int("port")
	if port < 0 || port > 65535 {
		return fmt.Errorf("the port must be from 1 to 65535, not %d", port)
	}
	ctx, cancel := interruptible(u.Context)
	defer cancel()
	// The relay comes first, so that the panel can never take its port.
	if _, err := u.relay().Ensure(ctx); err != nil {
		return err
	}
	page, err := panel.Listen(u.paths, port)
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	u.say("%s", page.URL())
	u.warn("the panel is at that address until Ctrl-C")
	if !u.Bool("no-open") {
		go func() {
			if err := local.OpenBrowser(ctx, page.OneTimeURL()); err != nil && ctx.Err() == nil {
				u.warn("no browser opened (%v); paste the address into one", err)
			}
		}()
	}
	return page.Serve(ctx)
}
