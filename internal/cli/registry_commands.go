package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/event"
)

func registryCommands() []*cli.Command {
	force := &cli.BoolFlag{Name: "force", Usage: "also replace a pack that you made or edited"}
	return []*cli.Command{
		{
			Name: "search", Usage: "search the registry by name, description and tag", ArgsUsage: "WORD...",
			Description: examples("peon packs search warcraft orc"), Flags: []cli.Flag{languageFlag()}, Action: anywhere(searchPacks),
		},
		{
			Name: "community", Usage: "list the registry's packs by trust tier",
			Description: examples("peon packs community"), Flags: []cli.Flag{languageFlag()}, Action: anywhere(listPacksByTier),
		},
		{
			Name: "install", Usage: "download packs from the registry", ArgsUsage: "[PACK,...]",
			Description: examples("peon packs install peon,glados", "peon packs install --all --lang=fr"),
			Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "install every pack"}, languageFlag(), force},
			Action:      onLaptop(installPacks),
		},
		{
			Name: "update", Usage: "bring packs up to date, all of them unless some are named", ArgsUsage: "[PACK,...]",
			Description: examples("peon packs update"), Flags: []cli.Flag{force}, Action: onLaptop(updatePacks),
		},
	}
}

func languageFlag() cli.Flag {
	return &cli.StringFlag{Name: "lang", Usage: "only packs in these `LANGUAGES`, such as en,pt"}
}

func installFlag() cli.Flag {
	return &cli.BoolFlag{Name: "install", Usage: "download the pack first if it is missing"}
}

func registryOf(settings config.Settings) packs.Registry {
	return packs.NewRegistry(settings.RegistryURL, settings.RegistryFilesURL)
}

// index returns the registry's packs in the languages of --lang.
func (u user) index(settings config.Settings) (packs.Index, error) {
	index, err := registryOf(settings).Index(u.ctx())
	return index.InLanguages(commaList(u.String("lang"))), err
}

func searchPacks(u user) error {
	index, err := u.index(u.settings())
	if err != nil {
		return err
	}
	return u.showIndex(index.Search(strings.Join(u.Args().Slice(), " ")))
}

func listPacksByTier(u user) error {
	index, err := u.index(u.settings())
	if err != nil {
		return err
	}
	tiers := []string{"community", "verified", "official"}
	slices.SortStableFunc(index, func(a, b packs.Entry) int {
		return cmp.Compare(slices.Index(tiers, b.Tier), slices.Index(tiers, a.Tier))
	})
	return u.showIndex(index)
}

func (u user) showIndex(index packs.Index) error {
	if len(index) == 0 {
		u.say("No pack in the registry matches.")
		return nil
	}
	installed := packs.NewLibrary(u.paths.Packs()).Installed()
	rows := [][]string{{"NAME", "LANGUAGE", "SOUNDS", "SIZE", "TIER", "TITLE"}}
	for _, e := range index {
		if slices.Contains(installed, e.Name) {
			e.DisplayName += " (installed)"
		}
		rows = append(rows, []string{e.Name, e.Language, strconv.Itoa(e.Sounds), fmt.Sprintf("%.1f MB", float64(e.Size)/1e6), e.Tier, e.DisplayName})
	}
	return u.table(rows)
}

func installPacks(u user) error {
	names, err := u.namesOrAll()
	if err != nil {
		return err
	}
	return u.fetchPacks(u.settings(), names)
}

// fetchPacks installs the named packs from the registry, or all of them if none is named.
func (u user) fetchPacks(settings config.Settings, names []string) error {
	index, err := u.index(settings)
	if err != nil {
		return err
	}
	if len(index) == 0 {
		return errors.New("no pack in the registry matches; see \"peon packs list --registry\"")
	}
	if len(names) == 0 {
		for _, entry := range index {
			names = append(names, entry.Name)
		}
	}
	ctx, stop := interruptible(u.Context)
	defer stop()
	return u.forEachPack(names, func(name string) error { return u.fetchPack(ctx, settings, index, name) })
}

func updatePacks(u user) error {
	settings := u.settings()
	installed, names := u.library(settings).Installed(), commaList(u.Args().Slice()...)
	for _, name := range names {
		if !slices.Contains(installed, name) {
			return fmt.Errorf("pack %q is %w; \"peon packs install\" fetches it", name, packs.ErrNotInstalled)
		}
	}
	if len(names) > 0 {
		return u.fetchPacks(settings, names)
	}
	if len(installed) == 0 {
		u.say("No packs are installed.")
		return nil
	}
	index, err := u.index(settings)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(u.Context)
	defer stop()
	return u.forEachPack(installed, func(name string) error {
		if _, err := index.Find(name); err != nil {
			return u.confirm(nil, "%s is not in the registry, and was left as it is.", name)
		}
		err := u.fetchPack(ctx, settings, index, name)
		if errors.Is(err, packs.ErrOwnPack) {
			return u.confirm(nil, "%s was made or edited here, and was left as it is.", name)
		}
		return err
	})
}

func (u user) fetchPack(ctx context.Context, settings config.Settings, index packs.Index, name string) error {
	entry, err := index.Find(name)
	if err != nil {
		return err
	}
	options := packs.InstallOptions{Force: u.Bool("force")}
	if isTerminal(os.Stderr) {
		options.Progress = func(done, total int) {
			fmt.Fprintf(u.App.ErrWriter, "\r%s %s %d/%d", event.Line(name, 40), bar(done, total), done, total)
		}
	}
	installed, err := u.library(settings).Install(ctx, registryOf(settings), entry, options)
	if options.Progress != nil {
		fmt.Fprintf(u.App.ErrWriter, "\r%79s\r", "")
	}
	switch {
	case err == nil:
		u.reportInstalled(installed)
	case ctx.Err() != nil:
		u.warn("interrupted; %s was left as it was", name)
		return exitCode(130)
	}
	return err
}

// bar draws progress toward a total that is above zero.
func bar(done, total int) string {
	const width = 20
	filled := width * min(max(done, 0), total) / total
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", width-filled) + "]"
}
