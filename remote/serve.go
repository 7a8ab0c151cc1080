package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/net/netutil"

	"peon/internal/disk"
	"peon/internal/ipc"
	"peon/internal/process"
	"peon/remote/hook"
	"peon/transport"
)

const (
	// linger keeps the link up between one session and the next.
	linger           = 30 * time.Second
	electionDeadline = 10 * time.Second
	lockName         = "forwarder.lock"

	errStopping ipc.Refusal = "the forwarder is stopping"
)

// Serve runs this machine's forwarder, unless there is one already.
//
// Inside a relay, it takes over from one that runs alone, and returns when ctx ends; ready is called once hooks are
// heard. Alone, it also returns when it has nothing left to do, or after starting a newer binary in its place.
func Serve(ctx context.Context, options Options, ready func()) error {
	if err := os.MkdirAll(options.Paths.OnThisMachine(), 0o700); err != nil {
		return err
	}
	lock := flock.New(options.Paths.OnThisMachine(lockName))
	defer lock.Close()
	if won, err := elect(ctx, lock, options); !won {
		return err
	}
	successor, err := serveElected(ctx, options, ready)
	lock.Close()
	if successor != "" {
		_, err = process.Start(successor, WakeCommand)
	}
	return err
}

func elect(ctx context.Context, lock *flock.Flock, options Options) (won bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, electionDeadline)
	defer cancel()
	for {
		won, err = lock.TryLock()
		if won || err != nil {
			return won, err
		}
		if options.Own != nil {
			_ = Stop(ctx, options.Paths)
		} else if hook.Ring(options.Paths.State) {
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, fmt.Errorf("another forwarder holds %s and does not answer; end it", lock.Path())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// serveElected returns the binary to start next, if the work is not over.
func serveElected(parent context.Context, options Options, ready func()) (successor string, err error) {
	binary := process.OwnBinary()
	f, err := NewForwarder(options)
	if err != nil {
		return "", err
	}
	listener, err := ipc.Listen(f.Paths.Socket(hook.Doorbell))
	if err != nil {
		return "", errors.Join(err, f.box.Close())
	}
	holds, err := ipc.Listen(f.Paths.Socket(hook.HoldSocket))
	if err != nil {
		return "", errors.Join(err, listener.Close(), f.box.Close())
	}
	ctx, stop := context.WithCancel(parent)
	defer stop()
	var running sync.WaitGroup
	running.Go(func() { f.Run(ctx) })
	running.Go(func() { ipc.Serve(ctx, listener, f.methods(ctx, stop), f.Ring) })
	running.Go(func() {
		ipc.Accept(ctx, netutil.LimitListener(holds, maxHolds), func(conn net.Conn) { f.ServeHold(ctx, conn) })
	})
	ready()

	idle := false
	if f.Own == nil {
		successor, idle = f.watchOwnEnd(ctx, binary)
		stop()
	}
	running.Wait()
	// A hook that rang just as the socket closed believes that it was heard.
	if idle && f.untaken() > 0 {
		successor = binary.Path
	}
	return successor, nil
}

// watchOwnEnd returns when a forwarder that runs alone should end.
func (f *Forwarder) watchOwnEnd(ctx context.Context, binary process.Binary) (successor string, idle bool) {
	ticker := time.NewTicker(patrolInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return "", false
		case newer := <-f.intake.newer:
			if disk.Exists(newer) && !f.holdsUnwritten() {
				return newer, false
			}
		case <-ticker.C:
		}
		switch {
		case !disk.Exists(f.machine):
			return "", false // its home was deleted
		case f.holdsUnwritten():
		case binary.Replaced() || !disk.Exists(filepath.Join(f.machine, lockName)): // without its lock, there could be two
			return binary.Path, false
		case f.idleFor() > linger:
			return "", true
		}
	}
}

func (f *Forwarder) methods(ctx context.Context, stop context.CancelFunc) ipc.Methods {
	methods := ipc.Methods{
		methodReceipt:  ipc.Handle(f.receipt),
		methodAsk:      ipc.Handle(f.ask),
		methodStatus:   ipc.Handle(f.status),
		methodSessions: ipc.Handle(f.sessions),
		methodSubmit:   ipc.Handle(f.submit),
		methodRedial: ipc.Handle(func(ctx context.Context, _ ipc.None) (ipc.None, error) {
			err := f.await(ctx, f.running)
			f.update(f.redial)
			return ipc.None{}, err
		}),
	}
	for name, handler := range methods {
		methods[name] = func(call context.Context, params json.RawMessage) (any, error) {
			result, err := handler(call, params)
			if err != nil && ctx.Err() != nil {
				err = errStopping
			}
			return result, err
		}
	}
	maps.Copy(methods, f.localAnswerMethods())
	methods[methodStop] = ipc.Handle(func(context.Context, ipc.None) (pid int, err error) {
		if f.Own != nil {
			return 0, errors.New("the forwarder runs inside the relay")
		}
		stop()
		return os.Getpid(), nil
	})
	return methods
}

func (f *Forwarder) redial() {
	f.active = time.Now()
	f.followSwitch()
	f.followPairings()
	for _, p := range f.peers {
		if p.link == nil && p.abortDial != nil && p.tried {
			p.abortDial()
		}
	}
	f.wakePeers()
}

// receipt returns a call's event id once every linked relay, and at least one, has recorded it.
func (f *Forwarder) receipt(ctx context.Context, callID string) (string, error) {
	f.drain(ctx)
	f.intake.mu.Lock()
	r, known := f.intake.receipts[callID]
	f.intake.mu.Unlock()
	if r.err != nil || ctx.Err() != nil {
		return "", errors.Join(r.err, ctx.Err())
	}
	f.mu.Lock()
	if !known {
		r.number = f.box.Last // an earlier forwarder took it
	}
	f.mu.Unlock()
	recorded := func(p *peer) bool { return !p.Revoked && f.box.Acked[p.Relay] >= r.number }
	err := f.awaitRelay(ctx, func() bool {
		return slices.ContainsFunc(f.peers, recorded) &&
			!slices.ContainsFunc(f.peers, func(p *peer) bool { return p.link != nil && !recorded(p) })
	})
	return r.id, err
}

func (f *Forwarder) ask(ctx context.Context, request ipc.Request) (result json.RawMessage, err error) {
	var link *transport.Link
	f.update(f.wakePeers)
	err = f.awaitRelay(ctx, func() bool {
		for _, p := range f.peers {
			if p.link != nil && (link == nil || p == f.primary()) {
				link = p.link
			}
		}
		return link != nil
	})
	if err == nil {
		err = link.Call(ctx, request.Method, request.Params, &result)
	}
	return result, err
}

// awaitRelay is await with an error that says why no relay was reached.
func (f *Forwarder) awaitRelay(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, WaitDeadline-250*time.Millisecond)
	defer cancel()
	done, cause := false, ErrNoRole
	_ = f.await(ctx, func() bool {
		for _, p := range f.peers {
			cause = cmp.Or(p.err, errors.New("the relay did not answer in time"))
		}
		done = ready()
		return done || f.running() && f.primary() == nil
	})
	if done {
		return nil
	}
	return cause
}
