package relay

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"peon/audio/packs"
	"peon/internal/config"
	"peon/transport"
)

// settingsRoom leaves a frame space for what goes around the settings.
const settingsRoom = transport.MaxFrame - 2<<10

type settingsState struct {
	sent atomic.Uint64 // how often they have changed for hosts

	mu     sync.Mutex
	loaded *config.Loaded
	pause  config.Pause
	shared transport.Settings // without the time that a pause has left
}

// current returns the settings and whether peon is paused, as the files stand this instant.
func (r *Relay) current() (settings *config.Settings, paused bool) {
	loaded, pause := r.config.Current(r.Paths), config.ReadPause(r.Paths)
	r.settings.mu.Lock()
	changed := loaded != r.settings.loaded || pause != r.settings.pause
	r.settings.mu.Unlock()
	if changed {
		r.refreshSettings()
	}
	return &loaded.Settings, pause.Active(r.Now())
}

// Refresh rereads the settings, the packs and the roster, and tells the hosts what has changed for them.
func (r *Relay) Refresh() {
	r.refreshRoster()
	r.refreshSettings()
}

func (r *Relay) refreshSettings() {
	s := &r.settings
	s.mu.Lock()
	loaded, pause := r.config.Current(r.Paths), config.ReadPause(r.Paths)
	if loaded != s.loaded {
		r.adopt(loaded, s.loaded)
	}
	shared := r.share(loaded.Settings)
	changed := pause != s.pause || !reflect.DeepEqual(shared, s.shared)
	reloaded := loaded != s.loaded
	s.loaded, s.pause, s.shared = loaded, pause, shared
	s.mu.Unlock()
	if changed {
		r.sendSettings()
	}
	if changed || reloaded {
		r.changes.announce()
	}
}

func (r *Relay) adopt(loaded, previous *config.Loaded) {
	if previous != nil && reflect.DeepEqual(loaded, previous) {
		return
	}
	if r.OnSettings != nil {
		r.OnSettings(loaded.Settings)
	}
	r.library.SetFolders(packs.FoldersDir(loaded.SoundFolders, r.Paths.Home))
	for _, err := range append(slices.Clip(loaded.Errors), loaded.Remember(r.Paths)) {
		if err != nil {
			r.Log.Warn().Err(err).Msg("config")
		}
	}
}

func (r *Relay) share(settings config.Settings) transport.Settings {
	shared := transport.Settings{
		Rules: settings.Rules, Phone: settings.Mobile, Debug: settings.Debug,
		Packs: append(r.library.Installed(), packs.Builtin, packs.Folders), FolderEvents: FolderEvents(r.library, settings),
	}
	fits := func() bool {
		encoded, _ := json.Marshal(shared)
		return len(encoded) <= settingsRoom
	}
	var problem error
	if !fits() {
		shared.Packs = nil
	}
	if !fits() {
		shared = transport.Settings{Rules: config.Defaults().Rules}
		problem = errors.New("the rules in config.json exceed 62 KiB, so hosts use the defaults; shorten its lists")
	}
	r.problems.set(problemSettings, problem)
	return shared
}

// FolderEvents lists the events that have a sound folder. It looks only if the settings use those folders, since on a
// Mac a look into Documents asks the user for permission.
func FolderEvents(library *packs.Library, settings config.Settings) []string {
	used := settings.DefaultPack == packs.Folders || settings.SoundFolders != "" ||
		slices.Contains(settings.PackRotation, packs.Folders) ||
		slices.ContainsFunc(settings.PathRules, func(rule config.PathRule) bool { return rule.Pack == packs.Folders }) ||
		slices.ContainsFunc(settings.IDERules, func(rule config.IDERule) bool { return rule.Pack == packs.Folders })
	if !used {
		return nil
	}
	return library.FolderEvents()
}

// settingsFor returns one host's part of the settings.
func (r *Relay) settingsFor(host transport.Host) transport.Settings {
	r.settings.mu.Lock()
	settings, pause := r.settings.shared, r.settings.pause
	r.settings.mu.Unlock()
	now := r.Now()
	if settings.Paused = pause.Active(now); settings.Paused && !pause.Until.IsZero() {
		settings.PauseFor = max(pause.Until.Sub(now), time.Millisecond)
	}
	phone := settings.Phone
	if settings.Direct = phone.On() && !host.NoPhone; !settings.Direct {
		settings.Phone = config.Mobile{Enabled: phone.Enabled, Service: phone.Service, When: phone.When, Detail: phone.Detail}
	} else if !host.HadPhone && host.Key != r.identity.Fingerprint {
		r.changeHost(host.Key, func(stored *transport.Host) { stored.HadPhone = true })
	}
	return settings
}

// OwnSettings returns the settings for the forwarder that runs inside this relay.
func (r *Relay) OwnSettings() transport.Settings {
	r.current()
	return r.settingsFor(r.ownHost())
}

func (r *Relay) sendSettings() {
	r.hosts.sending.Lock() // so that older settings never overtake newer ones
	defer r.hosts.sending.Unlock()
	r.settings.sent.Add(1)
	for _, linked := range r.linkedOrigins() {
		settings := r.settingsFor(linked.host)
		_ = linked.link.Send(transport.Frame{Type: transport.TypeSettings, Settings: &settings}) // share made them fit
	}
}
