package decide

import (
	"maps"
	"slices"
	"time"

	"peon/internal/config"
	"peon/internal/event"
)

const (
	// BuiltinPack always opens.
	BuiltinPack = "builtin"

	parentWindow    = 30 * time.Second
	neighbourWindow = 15 * time.Second
	maxPins         = 2000
)

// Voices is what pack choice remembers. Its zero value is ready.
type Voices struct {
	Next  int                  `json:"next"` // for round-robin
	Pins  map[string]Pin       `json:"pins"`
	Hosts map[string]HostVoice `json:"hosts"`
	// Imported holds peon-ping's session_packs, by session id.
	Imported map[string]string `json:"-"`
}

// A Pin is the pack that rotation gave a session.
type Pin struct {
	Pack string    `json:"pack"`
	Used time.Time `json:"used"`
}

// A HostVoice is what a host's next session may inherit.
type HostVoice struct {
	Pack     string     `json:"pack"`
	Session  string     `json:"session"`
	Kind     event.Kind `json:"kind"`
	At       time.Time  `json:"at"`
	Parent   string     `json:"parent,omitempty"` // the pack of the session that last began a subagent
	ParentAt time.Time  `json:"parent_at,omitzero"`
}

// A Casting is what pack choice looks at.
type Casting struct {
	Event     event.Event
	Host      string
	Settings  *config.Settings
	Now       time.Time
	Installed func(pack string) bool
	Intn      func(n int) int
}

// Choose returns the pack of the first layer that names an installed one, and whether a session was newly pinned.
func (v *Voices) Choose(c Casting) (pack string, pinned bool) {
	e, settings := c.Event, c.Settings
	session := c.Host + "/" + event.SessionKey(e.Agent, e.Session, e.Dir)
	choose := func(candidates ...string) bool {
		i := slices.IndexFunc(candidates, func(name string) bool { return name != "" && c.Installed(name) })
		if i >= 0 {
			pack = candidates[i]
		}
		return i >= 0
	}
	overriding := settings.PackRotationMode == "session_override" || settings.PackRotationMode == "agentskill"
	switch {
	case choose(e.Wishes.SessionPack):
	case overriding && choose(v.Imported[e.Session], v.Imported["default"]):
	case choose(e.Wishes.ProjectPack), choose(byPath(c)...), choose(byAgent(c)...):
	case !overriding && slices.ContainsFunc(settings.PackRotation, c.Installed):
		pack, pinned = v.rotate(c, session)
	case choose(settings.DefaultPack, "peon"):
	default:
		pack = BuiltinPack
	}
	if settings.PinsPacks() {
		v.note(c, session, pack)
	}
	return pack, pinned
}

func byPath(c Casting) (packs []string) {
	for _, rule := range c.Settings.PathRules {
		onHost := rule.Host == "" || config.MatchGlob(rule.Host, c.Host)
		inDir := rule.Pattern == "" && rule.Host != "" || config.MatchDir(rule.Pattern, c.Event.Dir, c.Event.Home)
		if onHost && inDir {
			packs = append(packs, rule.Pack)
		}
	}
	return packs
}

func byAgent(c Casting) (packs []string) {
	for _, rule := range c.Settings.IDERules {
		// To peon-ping, Pi and oh-my-pi are one agent, so its users' rules name either.
		if id, _ := event.AgentID(rule.IDE); id == c.Event.Agent || id == "omp" && c.Event.Agent == "pi" {
			packs = append(packs, rule.Pack)
		}
	}
	return packs
}

func (v *Voices) rotate(c Casting, session string) (pack string, pinned bool) {
	settings := c.Settings
	choices := slices.DeleteFunc(slices.Clone(settings.PackRotation), func(name string) bool { return !c.Installed(name) })
	if !settings.PinsPacks() {
		return choices[c.Intn(len(choices))], false
	}
	life := time.Duration(settings.SessionTTLDays * float64(24*time.Hour))
	pin := v.Pins[session]
	if pinned = !slices.Contains(choices, pin.Pack) || life > 0 && c.Now.Sub(pin.Used) > life; pinned {
		switch pin.Pack = v.Hosts[c.Host].bequest(c, session); {
		case slices.Contains(choices, pin.Pack):
		case settings.PackRotationMode == "round-robin":
			pin.Pack = choices[max(v.Next, 0)%len(choices)]
			v.Next = (v.Next + 1) % len(choices)
		default:
			pin.Pack = choices[c.Intn(len(choices))]
		}
		v.makeRoom()
	}
	v.Pins[session] = Pin{pin.Pack, c.Now}
	return pin.Pack, pinned
}

// bequest returns the pack that a starting session takes over instead of drawing one, or "".
func (h HostVoice) bequest(c Casting, session string) string {
	switch {
	case c.Event.Kind != event.Started:
		return ""
	case c.Event.Source == "resume":
		return h.Pack
	case c.Now.Sub(h.ParentAt) < parentWindow:
		return h.Parent
	case h.Session != session && h.Kind != event.Finished && h.Kind != event.Ended && c.Now.Sub(h.At) < neighbourWindow:
		return h.Pack
	default:
		return ""
	}
}

func (v *Voices) makeRoom() {
	if v.Pins == nil {
		v.Pins = map[string]Pin{}
	}
	if len(v.Pins) >= maxPins {
		oldestFirst := slices.SortedFunc(maps.Keys(v.Pins), func(a, b string) int { return v.Pins[a].Used.Compare(v.Pins[b].Used) })
		for _, session := range oldestFirst[:maxPins/2] {
			delete(v.Pins, session)
		}
	}
}

func (v *Voices) note(c Casting, session, pack string) {
	if v.Hosts == nil {
		v.Hosts = map[string]HostVoice{}
	}
	voice := v.Hosts[c.Host]
	voice.Pack, voice.Session, voice.Kind, voice.At = pack, session, c.Event.Kind, c.Now
	if c.Event.Kind == event.SubagentBegan {
		voice.Parent, voice.ParentAt = pack, c.Now
	}
	v.Hosts[c.Host] = voice
	if c.Event.Kind == event.Ended {
		delete(v.Pins, session)
	}
}
