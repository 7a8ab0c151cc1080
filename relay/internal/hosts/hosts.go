// Package hosts knows who may link to the relay, and holds the links that are up.
package hosts

import (
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"peon/internal/config"
	"peon/transport"
)

const maxMachinesPerHost = 64

// An Origin names one forwarder: machines that share a home share a key.
type Origin struct {
	Key     transport.Fingerprint `json:"key"`
	Machine string                `json:"machine"`
}

// SessionID names one of the origin's sessions among those of every host.
func (o Origin) SessionID(key string) string { return o.Key.Short() + "." + o.Machine + "/" + key }

// A Caller is what tells an origin from others with its key: what it calls itself, and the route that it came by, if any.
type Caller struct {
	Name  string `json:"name,omitempty"`
	Route string `json:"route,omitempty"`
}

// A Linked is an origin whose link is up.
type Linked struct {
	Origin  Origin
	Caller  Caller
	Host    transport.Host
	Link    *transport.Link
	Carrier string
}

// Hosts is safe for concurrent use.
type Hosts struct {
	paths config.Paths
	own   transport.Fingerprint

	reading sync.Mutex // taken before mu, so that an older roster never replaces a newer one

	mu     sync.Mutex
	roster transport.Roster
	links  map[Origin]Linked
}

// Load reads the roster. own is the relay's key, which its own forwarder has too.
func Load(paths config.Paths, own transport.Fingerprint) (*Hosts, error) {
	roster, err := transport.LoadRoster(paths)
	return &Hosts{paths: paths, own: own, roster: roster, links: map[Origin]Linked{}}, err
}

// Own is the laptop, as a host.
func (h *Hosts) Own() transport.Host { return transport.Host{Name: transport.LocalName, Key: h.own} }

func (h *Hosts) find(key transport.Fingerprint) (transport.Host, error) {
	if key == h.own {
		return h.Own(), nil
	}
	host, err := h.roster.Admit(key)
	if err != nil {
		return transport.Host{}, err
	}
	return *host, nil
}

// Find returns who holds key, or the refusal.
func (h *Hosts) Find(key transport.Fingerprint) (transport.Host, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.find(key)
}

func (h *Hosts) identify(origin Origin, caller Caller) (host transport.Host, listed bool, err error) {
	if origin.Key == h.own {
		return h.Own(), false, nil
	}
	return h.roster.Identify(origin.Key, transport.Hello{Name: caller.Name, Machine: origin.Machine}, caller.Route)
}

// Identify is Find for one of the machines that may share a key.
func (h *Hosts) Identify(origin Origin, caller Caller) (transport.Host, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	host, _, err := h.identify(origin, caller)
	return host, err
}

// Paused reports whether the laptop has paused the named host by itself, or the session with that id.
func (h *Hosts) Paused(name, sessionID string, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.roster.PauseOf(name, "", now).On || h.roster.PauseOf(name, sessionID, now).On
}

// Roster returns the roster in force. It must not be changed.
func (h *Hosts) Roster() transport.Roster {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.roster
}

// Reload rereads the roster, and cuts off whoever is no longer on it. If it has changed, the one before is returned.
func (h *Hosts) Reload() (before *transport.Roster, err error) {
	h.reading.Lock()
	roster, err := transport.LoadRoster(h.paths)
	if err != nil {
		h.reading.Unlock()
		return nil, err
	}
	h.mu.Lock()
	previous := h.roster
	h.roster = roster
	gone := map[*transport.Link]error{}
	for origin, linked := range h.links {
		if _, refusal := h.find(origin.Key); refusal != nil {
			gone[linked.Link] = refusal
			delete(h.links, origin)
		}
	}
	h.mu.Unlock()
	h.reading.Unlock()

	for link, refusal := range gone {
		reason, _ := errors.AsType[transport.Refusal](refusal)
		link.Refuse(reason)
	}
	if reflect.DeepEqual(previous, roster) {
		return nil, nil
	}
	return &previous, nil
}

// Change changes what is in force of the hosts with a key, and what is stored. The first holds even if the second fails.
func (h *Hosts) Change(key transport.Fingerprint, change func(*transport.Host)) error {
	apply := func(roster *transport.Roster) error {
		for i := range roster.Hosts {
			if roster.Hosts[i].Key == key {
				change(&roster.Hosts[i])
			}
		}
		return nil
	}
	err := transport.UpdateRoster(h.paths, apply)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.roster.Hosts = slices.Clone(h.roster.Hosts)
	return errors.Join(err, apply(&h.roster))
}

// Redeem pairs a peer that brings a token's secret, or returns the refusal. Reload then puts that in force.
func (h *Hosts) Redeem(key transport.Fingerprint, hello transport.Hello, now time.Time) error {
	// A stranger's guess costs a read, and only a real token a write.
	roster, err := transport.LoadRoster(h.paths)
	if err != nil {
		return err
	}
	if err := roster.Redeem(key, hello, now); err != nil {
		return err
	}
	return transport.UpdateRoster(h.paths, func(roster *transport.Roster) error { return roster.Redeem(key, hello, now) })
}

// Note stores what has been learned of an origin, if it is listed and that is news.
func (h *Hosts) Note(origin Origin, caller Caller, learn func(*transport.Host)) (changed bool, err error) {
	h.mu.Lock()
	host, listed, _ := h.identify(origin, caller)
	var before transport.Host
	if listed {
		before = *h.roster.Named(host.Name)
	}
	h.mu.Unlock()
	learn(&host)
	if !listed || host == before {
		return false, nil
	}
	return true, h.Change(host.Key, func(stored *transport.Host) {
		if stored.Name == host.Name {
			stored.Machine = host.Machine
			learn(stored)
		}
	})
}

// Attach makes link the origin's own, and returns any that it replaces, for the caller to close.
func (h *Hosts) Attach(origin Origin, caller Caller, link *transport.Link, carrier string) (replaced *transport.Link, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := h.find(origin.Key); err != nil {
		return nil, err
	}
	machines := 0
	for other := range h.links {
		if other.Key == origin.Key && other != origin {
			machines++
		}
	}
	if machines >= maxMachinesPerHost {
		return nil, transport.Refusal("too many machines share this host's key")
	}
	replaced = h.links[origin].Link
	h.links[origin] = Linked{Origin: origin, Caller: caller, Link: link, Carrier: carrier}
	return replaced, nil
}

// Detach forgets link, unless a newer one has taken its place.
func (h *Hosts) Detach(origin Origin, link *transport.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.links[origin].Link == link {
		delete(h.links, origin)
	}
}

// LinkTo returns the origin's link, or nil.
func (h *Hosts) LinkTo(origin Origin) *transport.Link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.links[origin].Link
}

// Links lists those that are up.
func (h *Hosts) Links() (all []Linked) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for origin, linked := range h.links {
		if host, _, err := h.identify(origin, linked.Caller); err == nil {
			linked.Host = host
			all = append(all, linked)
		}
	}
	return all
}
