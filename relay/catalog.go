package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/event"
	"peon/transport"
)

const catalogRoom = transport.MaxFrame - 4<<10

// PackNames lists the packs to choose sounds from, with the sound folders only if the settings use them.
func PackNames(library *packs.Library, settings config.Settings) []string {
	names := append(library.Installed(), packs.Builtin)
	if len(FolderEvents(library, settings)) > 0 {
		names = append(names, packs.Folders)
	}
	return names
}

// catalog lists the laptop's sounds, a frame at a time.
func (r *Relay) catalog(_ context.Context, query transport.CatalogQuery) (transport.CatalogPage, error) {
	names := []string{query.Pack}
	if query.Pack == "" {
		settings, _ := r.current()
		names = PackNames(r.library, *settings)
	}
	page, position, size := transport.CatalogPage{Sounds: []transport.CatalogSound{}}, 0, 0
	for _, name := range names {
		pack, err := r.library.Open(name)
		if err != nil && query.Pack != "" {
			return page, fmt.Errorf("pack %q %s", event.Line(name, 64), transport.NotOnLaptop)
		} else if err != nil {
			continue
		}
		for _, s := range pack.All() {
			if position++; position <= query.Offset || s.Missing {
				continue
			}
			listed := transport.CatalogSound{Key: name + "/" + s.Stem(), Label: event.Line(s.Label, event.MaxName), Category: s.Category}
			encoded, _ := json.Marshal(listed)
			if size += len(encoded) + 1; size > catalogRoom {
				page.Next = position - 1
				return page, nil
			}
			page.Sounds = append(page.Sounds, listed)
		}
	}
	return page, nil
}

// play queues sounds by name, in order, within the laptop's pause and volume.
func (c caller) play(ctx context.Context, request transport.PlayRequest) ([]transport.Played, error) {
	host, err := c.lookUp(c.key)
	if err != nil {
		return nil, err
	}
	var played []transport.Played
	var sounds []sound
	for _, key := range request.Keys[:min(len(request.Keys), transport.MaxPlayed)] {
		outcome := transport.Played{Key: event.Line(key, event.MaxText)}
		if found, label, ok := c.namedSound(key); !strings.Contains(key, "/") {
			outcome.Problem = `Invalid key; use "pack/sound"`
		} else if ok {
			sounds, outcome.Label = append(sounds, found), event.Line(label, event.MaxName)
		} else if found.file != "" {
			outcome.Problem = "Missing file"
		} else {
			outcome.Problem = "Not found"
		}
		played = append(played, outcome)
	}
	if sounds == nil {
		return played, nil
	}
	e := event.Event{Kind: event.Other, Name: "play_sound", Agent: "mcp", Wishes: event.Wishes{MaxVolume: request.MaxVolume}}
	row := c.takeOwn(ctx, arrival{event: e, host: host, sounds: sounds})
	for i := range played {
		if row.Sound == "" && played[i].Problem == "" {
			played[i].Problem = "Not played: " + row.Reason
		}
	}
	return played, nil
}
