package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"peon/audio"
	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/ipc"
	"peon/transport"
)

func (r *Relay) inspectDesk(ctx context.Context, settings *config.Settings) (sound, banner error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	sound, banner = r.Desk.Inspect(ctx, Output(*settings))
	r.problems.set(problemSound, sound)
	r.problems.set(problemBanner, banner)
	return sound, banner
}

// checkOutputs lets doctor see the last hops from either side.
func (r *Relay) checkOutputs(ctx context.Context, _ ipc.None) (transport.Outputs, error) {
	settings, paused := r.current()
	sound, banner := r.inspectDesk(ctx, settings)
	if errors.Is(sound, audio.ErrDeviceAbsent) {
		sound = nil // the default device plays, and status mentions it
	}
	pack, packErr := r.checkPack(ctx, settings)
	words := func(err error) string {
		if err == nil {
			return ""
		}
		return event.Line(err.Error(), event.MaxText)
	}
	return transport.Outputs{
		SettingsProblem: event.Join("; ", words(errors.Join(r.config.Current(r.Paths).Errors...)), r.problems.all(r.Now())[problemSettings]),
		Pack:            pack, PackProblem: words(packErr),
		SoundOn: settings.Enabled && settings.Volume > 0, SoundProblem: words(sound),
		BannersOn: settings.DesktopNotifications, BannerProblem: words(banner),
		Paused: paused,
	}, nil
}

// checkPack makes sure that the default pack opens, and that its most needed sounds decode.
func (r *Relay) checkPack(ctx context.Context, settings *config.Settings) (name string, err error) {
	name = settings.DefaultPack
	pack, err := r.library.Open(name)
	if errors.Is(err, packs.ErrNotInstalled) && name == config.Defaults().DefaultPack {
		return packs.Builtin, nil
	} else if err != nil {
		return name, err
	}
	for _, category := range []event.Category{event.TaskComplete, event.InputRequired} {
		for _, s := range pack.Sounds(category, "") {
			if _, err := r.packSound(name, s).load(ctx); err != nil && !s.Missing {
				return name, fmt.Errorf("pack %s: %w", name, err)
			}
		}
	}
	return name, nil
}
