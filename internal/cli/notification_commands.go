package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"peon/internal/config"
)

var templateKeys = []string{"stop", "permission", "idle", "question", "error"}

func notificationsCommand() *cli.Command {
	style := func(name, usage string) *cli.Command {
		return &cli.Command{Name: name, Usage: usage, Action: onLaptop(func(u user) error {
			return u.showOrSet("notification_style", name)
		})}
	}
	setting := func(name, key, argument, usage string) *cli.Command {
		return &cli.Command{Name: name, Usage: usage, ArgsUsage: argument, Action: onLaptop(func(u user) error {
			words := u.Args().Slice()
			if name == "label" && u.Args().First() == "reset" {
				words = []string{""}
			}
			return u.showOrSet(key, words...)
		})}
	}
	return &cli.Command{
		Name: "notifications", Usage: "switch, place and word the banners",
		Description: examples("peon notifications standard", "peon notifications position top-right",
			"peon notifications template stop '{project}: {summary}'"),
		Subcommands: append(switchCommands("desktop_notifications", "banners"),
			style("overlay", "use peon's own large banners, on macOS and Windows"),
			style("standard", "use the system's banners"),
			&cli.Command{Name: "test", Usage: "send a test alert", Action: anywhere(sendTest)},
			setting("position", "notification_position", "[POSITION]", "print or set where overlays show, such as top-right"),
			setting("dismiss", "notification_dismiss_seconds", "[SECONDS]", "print or set how long a banner stays; 0 keeps it"),
			setting("label", "notification_title_override", "[TEXT...]", `print or set the project's name in banners; "reset" clears it`),
			setting("marker", "notification_title_marker", "[TEXT]", `print or set what begins tab titles; "" for nothing`),
			&cli.Command{
				Name: "template", Usage: "print or set a banner's body, for " + strings.Join(templateKeys, ", "), ArgsUsage: "[EVENT] [FORMAT...]",
				Flags:  []cli.Flag{&cli.BoolFlag{Name: "reset", Usage: "remove every template"}},
				Action: onLaptop(template),
			},
		),
	}
}

// showOrSet sets a key to words, if there are any, and prints its value.
func (u user) showOrSet(key string, words ...string) error {
	if len(words) > 0 {
		err := u.changeSetting(key, func(paths config.Paths, key string) error {
			return config.SetText(paths, key, strings.Join(words, " "))
		})
		if err != nil {
			return err
		}
	}
	value, err := u.settings().Get(key)
	if err == nil {
		u.say("peon: %s is %s", key, value)
	}
	return err
}

func template(u user) error {
	const group = "notification_templates"
	switch name := u.Args().First(); {
	case u.Bool("reset"):
		key := strings.TrimSuffix(group+"."+name, ".")
		if err := u.changeSetting(key, config.Unset); err != nil {
			return err
		}
		u.say("peon: %s removed", cmp.Or(name, "templates"))
		return nil
	case name == "":
		return u.showOrSet(group)
	case !slices.Contains(templateKeys, name):
		return fmt.Errorf("%q has no template; choose from %s", name, strings.Join(templateKeys, ", "))
	default:
		return u.showOrSet(group+"."+name, u.Args().Tail()...)
	}
}
