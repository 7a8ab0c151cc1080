package relay

import (
	"time"

	"peon/internal/listing"
	"peon/relay/internal/hosts"
	"peon/relay/internal/inbox"
	"peon/transport"
)

// LastKnown lists the sessions as the last relay left them, for when none is running. None is reachable, or sure.
func (c Client) LastKnown() ([]listing.Session, error) {
	self, err := transport.LoadIdentity(c.Paths)
	if err != nil {
		return nil, err
	}
	roster, err := hosts.Load(c.Paths, self.Fingerprint)
	if err != nil {
		return nil, err
	}
	stored := inbox.Inbox{Paths: c.Paths, Now: time.Now, Hosts: roster}
	if err := stored.Load(); err != nil {
		return nil, err
	}
	return stored.List(), nil
}
