package remote

import (
	"context"
	"errors"

	"peon/internal/disk"
	"peon/transport"
)

// loadIdentity goes on without a key that is damaged, since the spool must be bounded and the phone can be reached.
func (f *Forwarder) loadIdentity() (*transport.Identity, error) {
	if f.Own != nil && f.Own.Identity != nil {
		return f.Own.Identity, nil
	}
	identity, err := transport.LoadIdentity(f.Paths)
	if errors.Is(err, disk.ErrDamaged) {
		f.Log.Error().Err(err).Msg("no link can be made")
		f.keyless = true
		return transport.TemporaryIdentity()
	}
	return identity, err
}

// dial reads the key each time, so that one that has been restored or made anew takes effect at once. If it has been
// damaged meanwhile, the one in memory still serves.
func (f *Forwarder) dial(ctx context.Context, pairing transport.Pairing, stated string) (*transport.Link, transport.Address, error) {
	identity := f.identity
	if f.keyless || disk.Exists(f.Paths.Stored("key.json")) {
		stored, err := transport.LoadIdentity(f.Paths)
		if err == nil {
			identity = stored
		} else if f.keyless {
			return nil, transport.Address{}, err
		}
	}
	link, address, err := f.Dial(ctx, identity, pairing.Relay, transport.Search(f.Paths, pairing, stated))
	return link, address, pairing.Explain(err)
}
