package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"peon/internal/config"
	"peon/internal/disk"
	"peon/internal/ipc"
	"peon/internal/process"
	"peon/remote/hook"
)

const (
	// On a full disk a hook waits handOverDeadline for a forwarder to start, and replyDeadline for one that runs.
	handOverDeadline = 3 * time.Second
	replyDeadline    = 200 * time.Millisecond
	maxHanded        = 1000
)

// spool stores a call or, if the disk is full, hands it to the forwarder to hold in memory. An empty file, which needs no
// room, then marks its place, and has it counted if it is lost.
func spool(paths config.Paths, call hook.Call) error {
	err := call.Spool(paths.State)
	if err == nil {
		return nil
	}
	_ = os.WriteFile(filepath.Join(hook.SpoolDir(paths.State), call.ID), nil, disk.Private)
	if handOver(paths, call) == nil {
		return nil
	}
	return fmt.Errorf("the spool cannot be written: %w", err)
}

func handOver(paths config.Paths, call hook.Call) error {
	submit := func() (absent bool, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), replyDeadline)
		defer cancel()
		err = ipc.Call(ctx, paths.Socket(hook.Doorbell), methodSubmit, call.Encode(), nil)
		return errors.Is(err, ipc.ErrNotRunning) || errors.Is(err, errStopping), err
	}
	if absent, err := submit(); !absent {
		return err
	}
	ended, err := process.StartSelf(WakeCommand)
	if err != nil {
		return err
	}
	for deadline, last := time.After(handOverDeadline), false; ; {
		select {
		case <-ended: // it could not start, or another did first
			last = true
		case <-deadline:
			last = true
		case <-time.After(2 * time.Millisecond):
		}
		if absent, err := submit(); !absent || last {
			return err
		}
	}
}

// handedCalls are those that wait in memory to be taken. The zero value is ready, and safe for concurrent use.
type handedCalls struct {
	mu    sync.Mutex
	calls map[string]hook.Call
}

func (h *handedCalls) add(call hook.Call) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		h.calls = map[string]hook.Call{}
	} else if len(h.calls) >= maxHanded {
		return errors.New("too many calls wait in memory")
	}
	h.calls[call.ID] = call
	return nil
}

// waiting returns their ids, oldest first.
func (h *handedCalls) waiting() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.calls))
}

func (h *handedCalls) take(id string) (hook.Call, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	call, ok := h.calls[id]
	delete(h.calls, id)
	return call, ok
}

func (f *Forwarder) submit(ctx context.Context, content []byte) (ipc.None, error) {
	call, err := hook.Decode(content)
	if err == nil && ctx.Err() == nil {
		err = f.intake.handed.add(call)
		f.spoolFailed.Store(true)
		f.Ring()
	}
	return ipc.None{}, errors.Join(err, ctx.Err())
}
