package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"peon/audio"
	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/disk"
	"peon/internal/event"
	"peon/local"
	"peon/relay/internal/decide"
)

const (
	reasonMerged  = "one of a burst, so its sound was merged with those already waiting"
	reasonNoSound = "has no usable sound"
	speechGap     = 150 * time.Millisecond
	systemPack    = "system"
)

type voiceState struct {
	mu      sync.Mutex
	voices  decide.Voices
	unsaved bool

	// These are guarded by the relay's deciding lock.
	lastPlayed map[event.Category]string
	lastFolder time.Time
}

// A sound is something that can be played, from a pack or not.
type sound struct {
	pack, file   string
	speech, icon string
	load         func(context.Context) (audio.Clip, error)
	gap          time.Duration // of silence before it
}

func (r *Relay) packSound(pack string, s packs.Sound) sound {
	return sound{pack: pack, file: s.File, speech: s.Speech, icon: s.Icon, load: func(ctx context.Context) (audio.Clip, error) {
		return r.clips.Load(ctx, s.Key(), s.Read)
	}}
}

func (r *Relay) fileSound(pack, path string) sound {
	return sound{pack: pack, file: filepath.Base(path), load: func(ctx context.Context) (audio.Clip, error) {
		return r.clips.LoadFile(ctx, path)
	}}
}

// namedSound finds a system sound such as "Hero", or a pack's as "pack/name".
func (r *Relay) namedSound(name string) (found sound, label string, ok bool) {
	packName, stem, inPack := strings.Cut(name, "/")
	if !inPack {
		path, ok := local.SystemSound(name)
		return r.fileSound(systemPack, path), name, ok
	}
	pack, err := r.library.Open(packName)
	if err != nil {
		return sound{}, "", false
	}
	s, ok := pack.Find(stem)
	return r.packSound(packName, s), s.Label, ok && !s.Missing
}

func (r *Relay) voicesFile() string { return r.Paths.Stored("voices.json") }

func (r *Relay) loadVoices() (err error) {
	if r.voice.voices, err = disk.Load[decide.Voices](r.voicesFile()); errors.Is(err, disk.ErrNewerFormat) {
		return err
	}
	r.voice.lastPlayed, r.voice.voices.Imported = map[event.Category]string{}, peonPingPins(r.Paths)
	return nil
}

// peonPingPins reads the packs that peon-ping's sessions were given, each a name or an object that holds one.
func peonPingPins(paths config.Paths) map[string]string {
	var state struct {
		Pins map[string]json.RawMessage `json:"session_packs"`
	}
	data, _ := config.ReadFile(filepath.Join(paths.Data, ".state.json"))
	_ = json.Unmarshal(data, &state)
	pins := map[string]string{}
	for session, raw := range state.Pins {
		var pin struct{ Pack string }
		if json.Unmarshal(raw, &pin.Pack) == nil || json.Unmarshal(raw, &pin) == nil {
			pins[session] = pin.Pack
		}
	}
	return pins
}

func (r *Relay) saveVoices() error {
	r.voice.mu.Lock()
	encoded, err := json.Marshal(r.voice.voices)
	unsaved := r.voice.unsaved
	r.voice.unsaved = false
	r.voice.mu.Unlock()
	if !unsaved || err != nil {
		return err
	}
	return disk.Save(r.voicesFile(), json.RawMessage(encoded))
}

func (r *Relay) choosePack(a arrival, settings *config.Settings) string {
	r.voice.mu.Lock()
	defer r.voice.mu.Unlock()
	if a.origin == (originID{}) { // no session, so nothing to rotate
		plain := *settings
		plain.PackRotation, settings = nil, &plain
	}
	pack, pinned := r.voice.voices.Choose(decide.Casting{
		Event: a.event, Host: a.host.Name, Settings: settings, Now: r.Now(), Intn: rand.IntN,
		Installed: func(name string) bool {
			_, err := r.library.Open(name)
			return err == nil
		},
	})
	if r.voice.unsaved = r.voice.unsaved || settings.PinsPacks(); pinned {
		r.saveSoon()
	}
	return pack
}

func (r *Relay) soundsOf(packName string, e event.Event) []packs.Sound {
	pack, err := r.library.Open(packName)
	if err != nil {
		return nil
	}
	return pack.Sounds(e.Category, e.Name)
}

// hasFolder reports whether a folder bears the event's own name, or an equivalent one.
func (r *Relay) hasFolder(pack string, e event.Event) bool {
	e.Category = ""
	return pack == packs.Folders && len(r.soundsOf(pack, e)) > 0
}

func (r *Relay) iconOf(pack string, e event.Event) string {
	if sounds := r.soundsOf(pack, e); len(sounds) > 0 {
		return sounds[0].Icon
	}
	return ""
}

// planSound picks what an event that may sound will play, or adds the reason that there is nothing.
func (r *Relay) planSound(p *plan, a arrival, settings *config.Settings) {
	e, row := a.event, &p.entry.Row
	withhold := func(reason string) { row.Reason = event.Join("; ", reason, row.Reason) }
	if !r.Desk.Admits(e.Category.Urgency()) {
		withhold(reasonMerged)
		return
	}
	sounds, speaks := a.sounds, settings.Speech.Enabled && e.Category != "" && a.origin != (originID{})
	if sounds == nil {
		picked, problem := r.pickSound(row.Pack, e, settings)
		if withhold(problem); problem == "" {
			sounds = []sound{picked}
		}
	}
	var files []string
	for _, s := range sounds {
		p.parts = append(p.parts, audio.Part{
			Load: s.load, Gap: s.gap, Volume: decide.Volume(*settings, e), Normalize: settings.NormalizeLoudness,
		})
		files, row.Pack, p.icon = append(files, s.file), s.pack, s.icon
	}
	row.Sound = strings.Join(files, ", ")
	if !speaks {
		return
	}
	var line string
	if len(sounds) > 0 {
		line = sounds[0].speech
	}
	speech := speechPart(decide.Speech(e, a.host.Name, line, settings.Templates), settings.Speech)
	if wish := e.Wishes.MaxVolume; wish != nil {
		speech.Volume = max(0, min(speech.Volume, *wish))
	}
	switch settings.Speech.Mode {
	case "speak-only":
		p.parts, row.Sound = []audio.Part{speech}, ""
		withhold("spoken instead (tts.mode is speak-only)")
	case "speak-then-sound":
		p.parts = slices.Insert(p.parts, 0, speech)
	default:
		speech.Gap = speechGap
		p.parts = append(p.parts, speech)
	}
}

func (r *Relay) pickSound(pack string, e event.Event, settings *config.Settings) (picked sound, problem string) {
	if name := settings.Events.For(e).Sound; name != "" {
		if chosen, _, ok := r.namedSound(name); ok {
			return chosen, ""
		}
	}
	// Folders can give a sound to events that come many times a second. An alert is never held back for those.
	if now := r.Now(); pack == packs.Folders && !e.Notify {
		if now.Sub(r.voice.lastFolder).Abs() < folderInterval() {
			return sound{}, "too soon after the last folder sound (SOUND_MIN_INTERVAL_MS)"
		}
		r.voice.lastFolder = now
	}
	all := r.soundsOf(pack, e)
	s, ok := packs.Pick(all, settings.DisabledSounds[pack][string(e.Category)], r.voice.lastPlayed[e.Category], rand.IntN)
	if !ok {
		return sound{}, "pack " + pack + " " + reasonNoSound + " for " + cmp.Or(string(e.Category), e.Name)
	}
	r.voice.lastPlayed[e.Category] = s.File
	return r.packSound(pack, s), ""
}

func folderInterval() time.Duration {
	milliseconds, err := strconv.Atoi(os.Getenv("SOUND_MIN_INTERVAL_MS"))
	if err != nil {
		milliseconds = 250
	}
	return time.Duration(milliseconds) * time.Millisecond
}

func speechPart(text string, speech config.Speech) audio.Part {
	return audio.Part{Volume: speech.Volume, Load: func(ctx context.Context) (audio.Clip, error) {
		wav, err := local.Synthesize(ctx, text, speech)
		if err != nil {
			return audio.Clip{}, err
		}
		return audio.Decode(ctx, "speech.wav", wav)
	}}
}
