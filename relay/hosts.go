package relay

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"peon/internal/disk"
	"peon/internal/event"
	"peon/transport"
)

const (
	maxMachinesPerHost = 64
	// absenceLife is how long the sessions of a machine that cannot be reached are still listed.
	absenceLife = 12 * time.Hour
)

type hostsState struct {
	reading sync.Mutex // taken before mu, so that an older roster never replaces a newer one
	sending sync.Mutex

	mu      sync.Mutex
	roster  transport.Roster
	origins map[originID]*origin
	unsaved bool
}

// An originID names one forwarder: machines that share a home share a key.
type originID struct {
	Key     transport.Fingerprint `json:"key"`
	Machine string                `json:"machine"`
}

// An origin is a forwarder that is linked, or was and had sessions.
type origin struct {
	ID       originID               `json:"id"`
	Sessions map[string]liveSession `json:"sessions"`
	Lost     time.Time              `json:"lost,omitzero"`

	link    *transport.Link
	carrier string
}

func (r *Relay) ownHost() transport.Host {
	return transport.Host{Name: transport.LocalName, Key: r.identity.Fingerprint}
}

func (r *Relay) loadHosts() (err error) {
	if r.hosts.roster, err = transport.LoadRoster(r.Paths); err != nil {
		return err
	}
	stored, err := disk.Load[[]*origin](r.sessionsFile())
	if errors.Is(err, disk.ErrNewerFormat) {
		return err
	}
	r.hosts.origins = map[originID]*origin{}
	for _, o := range stored {
		if o.Lost.IsZero() {
			o.Lost = r.Now()
		}
		r.hosts.origins[o.ID] = o
	}
	return nil
}

// host returns who holds key, or the refusal. The lock is held.
func (r *Relay) host(key transport.Fingerprint) (transport.Host, error) {
	if key == r.identity.Fingerprint {
		return r.ownHost(), nil
	}
	host, err := r.hosts.roster.Admit(key)
	if err != nil {
		return transport.Host{}, err
	}
	return *host, nil
}

func (r *Relay) lookUp(key transport.Fingerprint) (transport.Host, error) {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	return r.host(key)
}

// roster returns the roster in force. It must not be changed.
func (r *Relay) roster() transport.Roster {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	return r.hosts.roster
}

// refreshRoster rereads the roster, and cuts off whoever is no longer on it.
func (r *Relay) refreshRoster() {
	h := &r.hosts
	h.reading.Lock()
	roster, err := transport.LoadRoster(r.Paths)
	if r.problems.set(problemRoster, err); err != nil {
		h.reading.Unlock()
		return
	}
	h.mu.Lock()
	previous := h.roster
	h.roster = roster
	gone := map[*transport.Link]error{}
	maps.DeleteFunc(h.origins, func(id originID, o *origin) bool {
		_, refusal := r.host(id.Key)
		if refusal != nil && o.link != nil {
			gone[o.link] = refusal
		}
		over := refusal != nil || o.link == nil && r.Now().Sub(o.Lost) > absenceLife
		h.unsaved = h.unsaved || over
		return over
	})
	h.mu.Unlock()
	h.reading.Unlock()

	for link, refusal := range gone {
		reason, _ := errors.AsType[transport.Refusal](refusal)
		link.Refuse(reason)
	}
	if reflect.DeepEqual(previous, roster) {
		return
	}
	for _, host := range previous.Hosts {
		if now, err := roster.Admit(host.Key); err != nil {
			r.history.Forget(string(host.Key))
		} else if now.NoPhone != host.NoPhone {
			r.sendSettings()
		}
	}
	r.saveSoon()
	r.changes.announce()
}

// changeHost changes what is stored of one host, and what is in force.
func (r *Relay) changeHost(key transport.Fingerprint, change func(*transport.Host)) {
	apply := func(roster *transport.Roster) error {
		if host, err := roster.Admit(key); err == nil {
			change(host)
		}
		return nil
	}
	if err := transport.UpdateRoster(r.Paths, apply); err != nil {
		r.Log.Warn().Err(err).Msg("the list of hosts cannot be saved")
	}
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	r.hosts.roster.Hosts = slices.Clone(r.hosts.roster.Hosts)
	_ = apply(&r.hosts.roster)
}

// admit pairs the peer if it brings a secret, and returns who it is, or the refusal.
func (r *Relay) admit(key transport.Fingerprint, hello transport.Hello) (transport.Host, error) {
	if hello.Secret != nil {
		// A stranger's guess costs a read, and only a real token a write.
		roster, err := transport.LoadRoster(r.Paths)
		if err == nil {
			err = roster.Redeem(key, hello, r.Now())
		}
		if err == nil {
			err = transport.UpdateRoster(r.Paths, func(roster *transport.Roster) error { return roster.Redeem(key, hello, r.Now()) })
		}
		if err != nil {
			return transport.Host{}, err
		}
		r.refreshRoster()
	}
	host, err := r.lookUp(key)
	if release := event.Line(hello.Release, 32); err == nil && host.Release != release && key != r.identity.Fingerprint {
		r.changeHost(key, func(stored *transport.Host) { stored.Release = release })
	}
	return host, err
}

// attach makes link the origin's own, in place of any older one. The origin will tell its sessions afresh.
func (r *Relay) attach(id originID, link *transport.Link, carrier string) (*origin, error) {
	h := &r.hosts
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := r.host(id.Key); err != nil {
		return nil, err
	}
	machines := 0
	for other := range h.origins {
		if other.Key == id.Key && other != id {
			machines++
		}
	}
	if machines >= maxMachinesPerHost {
		return nil, transport.Refusal("too many machines share this host's key")
	}
	if old := h.origins[id]; old != nil && old.link != nil {
		r.workers.Go(old.link.Close) // closing a frozen carrier can take a while
	}
	o := &origin{ID: id, Sessions: map[string]liveSession{}, link: link, carrier: carrier}
	h.origins[id] = o
	r.sessionsChanged()
	return o, nil
}

func (r *Relay) detach(o *origin) {
	h := &r.hosts
	h.mu.Lock()
	defer h.mu.Unlock()
	o.link, o.Lost = nil, r.Now()
	if h.origins[o.ID] == o && len(o.Sessions) == 0 {
		delete(h.origins, o.ID)
	}
	r.sessionsChanged()
}

type linkedOrigin struct {
	host    transport.Host
	link    *transport.Link
	carrier string
}

func (r *Relay) linkedOrigins() (linked []linkedOrigin) {
	r.hosts.mu.Lock()
	defer r.hosts.mu.Unlock()
	for id, o := range r.hosts.origins {
		if host, err := r.host(id.Key); err == nil && o.link != nil {
			linked = append(linked, linkedOrigin{host, o.link, o.carrier})
		}
	}
	return linked
}
