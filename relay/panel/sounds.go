package panel

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"peon/audio"
	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/event"
	"peon/local"
	"peon/relay"
)

// A soundGroup is a pack, or the system's sounds.
type soundGroup struct {
	Name   string   `json:"name"`
	Sounds []choice `json:"sounds"`
}

type choice struct {
	Key   string `json:"key"`
	Label string `json:"label"`
}

type loader = func(context.Context) (audio.Clip, error)

// previews plays one sound at a time; a new one cuts the last short.
type previews struct {
	clips audio.Cache

	mu   sync.Mutex
	stop context.CancelFunc
}

// settings returns those in force, and points the library at their sound folders.
func (p *Panel) settings() config.Settings {
	settings := config.Load(p.paths).Settings
	p.library.SetFolders(packs.FoldersDir(settings.SoundFolders, p.paths.Home))
	return settings
}

func (p *Panel) sounds(context.Context, struct{}) (groups []soundGroup, _ error) {
	for _, name := range relay.PackNames(p.library, p.settings()) {
		pack, err := p.library.Open(name)
		if err != nil {
			continue
		}
		group := soundGroup{Name: name, Sounds: []choice{}}
		for _, s := range pack.All() {
			key := name + "/" + s.Stem()
			if !s.Missing && !slices.ContainsFunc(group.Sounds, func(c choice) bool { return c.Key == key }) {
				group.Sounds = append(group.Sounds, choice{key, event.Line(event.Join(" · ", s.Label, key), event.MaxName)})
			}
		}
		groups = append(groups, group)
	}
	system := soundGroup{Name: "System sounds"}
	for _, name := range local.SystemSounds() {
		system.Sounds = append(system.Sounds, choice{name, name})
	}
	if system.Sounds != nil {
		groups = append(groups, system)
	}
	return groups, nil
}

func (p *Panel) packSound(s packs.Sound) loader {
	return func(ctx context.Context) (audio.Clip, error) { return p.previews.clips.Load(ctx, s.Key(), s.Read) }
}

func (p *Panel) namedSound(name string) (loader, error) {
	if path, ok := local.SystemSound(name); ok {
		return func(ctx context.Context) (audio.Clip, error) { return p.previews.clips.LoadFile(ctx, path) }, nil
	}
	packName, stem, _ := strings.Cut(name, "/")
	if pack, err := p.library.Open(packName); err == nil {
		if s, ok := pack.Find(stem); ok && !s.Missing {
			return p.packSound(s), nil
		}
	}
	return nil, fmt.Errorf("there is no sound %q on this machine; choose another", event.Line(name, event.MaxName))
}

// soundOf returns the alert's own sound, or one that the default pack might pick for it.
func (p *Panel) soundOf(a alert, settings config.Settings) (loader, error) {
	if a.Sound != "" {
		return p.namedSound(a.Sound)
	}
	pack, err := p.library.Open(settings.DefaultPack)
	if err != nil {
		pack, _ = p.library.Open(packs.Builtin)
	}
	s, ok := packs.Pick(pack.Sounds(a.category, ""), settings.DisabledSounds[pack.Name][string(a.category)], "", rand.IntN)
	if !ok {
		return nil, fmt.Errorf("pack %s has no sound for %s; choose one from the list", pack.Name, a.category)
	}
	return p.packSound(s), nil
}

// preview plays an event's sound as it is set now, paused or not.
func (p *Panel) preview(ctx context.Context, name string) error {
	settings := p.settings()
	a, known := alerts(settings.Events)[name]
	if !known {
		return fmt.Errorf("there is no event %q", name)
	}
	load, err := p.soundOf(a, settings)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p.previews.replace(stop)
	part := audio.Part{Load: load, Volume: settings.Volume, Normalize: settings.NormalizeLoudness}
	if err := (audio.Job{Parts: []audio.Part{part}, Output: relay.Output(settings)}).Play(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (p *previews) replace(stop context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop != nil {
		p.stop()
	}
	p.stop = stop
}
