package transport

import (
	"slices"
	"strings"
)

// machineOf returns the name that tells hello's sender from others with its key. It is empty where a new name is no sign of
// another machine: a Mac takes one from each network, and a container that keeps its home from each rebuild.
func machineOf(hello Hello) string {
	const notLinux = "this" // as statedir.Machine has it
	isContainerID := len(hello.Name) == 12 && strings.Trim(hello.Name, "0123456789abcdef") == ""
	if hello.Machine == "" || hello.Machine == notLinux || isContainerID {
		return ""
	}
	return HostName(hello.Name)
}

// onMachine returns the host with key that is known to be that machine, or else one that is not known to be another, or nil.
func (r *Roster) onMachine(key Fingerprint, machine string) *Host {
	i := slices.IndexFunc(r.Hosts, func(h Host) bool { return h.Key == key && h.Machine == machine })
	if i < 0 {
		i = slices.IndexFunc(r.Hosts, func(h Host) bool { return h.Key == key && (h.Machine == "" || machine == "") })
	}
	if i < 0 {
		return nil
	}
	return &r.Hosts[i]
}

// Identify returns the host that sent hello with key, or the Refusal. route names the tunnel that it came by, if any.
//
// A machine that shares a paired home, and was never added itself, is not listed. It has that home's terms, and its own name.
func (r *Roster) Identify(key Fingerprint, hello Hello, route string) (host Host, listed bool, err error) {
	sharer, err := r.Admit(key)
	if err != nil {
		return Host{}, false, err
	}
	machine := machineOf(hello)
	known := r.onMachine(key, machine)
	// A route may lead to a new machine each time, as with a pod, or a cluster's login nodes.
	if route != "" && (known == nil || machine == "" || known.Machine != machine) {
		if routed := r.Named(route); routed != nil && routed.Key == key {
			known = routed
		}
	}
	if known != nil {
		host = *known
		if host.Sponsor == "" && machine != "" {
			host.Machine = machine
		}
		return host, true, nil
	}
	host = *sharer
	host.Name, host.Machine = r.FreeName(machine), machine
	return host, false, nil
}

// Sharers names the other hosts that have this one's key.
func (r *Roster) Sharers(host Host) (names []string) {
	for _, other := range r.Hosts {
		if other.Key == host.Key && other.Name != host.Name {
			names = append(names, other.Name)
		}
	}
	return names
}
