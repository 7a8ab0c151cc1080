package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"peon/internal/event"
	"peon/internal/ipc"
	"peon/transport"
)

// notifierRepeat is how soon the same message again is taken for an echo.
const notifierRepeat = 300 * time.Millisecond

// A notifierMessage is the one line of claude-notifier's remote protocol.
type notifierMessage struct {
	Reason string   `json:"reason"`
	Sound  string   `json:"sound"`
	Volume *float64 `json:"volume"`
}

func (d *daemon) wantNotifier(wanted map[string]func(context.Context)) {
	settings, _ := d.current()
	if !d.legacyOn() || settings.LegacyNotifierPort == 0 {
		d.problems.set(problemNotifier, nil)
		return
	}
	at := net.JoinHostPort(bind(d.launch.Listen), strconv.Itoa(settings.LegacyNotifierPort))
	name := "notifier " + at
	if d.tasks[name] != nil {
		wanted[name] = func(context.Context) {}
		return
	}
	// Listening here, and not in the task, means that the port is open by the time the relay says that it serves.
	listener, err := net.Listen("tcp", at)
	if err != nil {
		d.problems.set(problemNotifier, fmt.Errorf("claude-notifier's port cannot be used: %w; stop cn-daemon, or set legacy_notifier_port", err))
		return
	}
	d.problems.set(problemNotifier, nil)
	wanted[name] = func(ctx context.Context) { d.serveNotifier(ctx, listener) }
}

func (d *daemon) serveNotifier(ctx context.Context, listener net.Listener) {
	var (
		mu     sync.Mutex
		last   string
		lastAt time.Time
	)
	ipc.Accept(ctx, netutil.LimitListener(listener, 256), func(conn net.Conn) {
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		_ = conn.SetDeadline(time.Now().Add(transport.HandshakeDeadline))
		var message notifierMessage // a browser's request does not begin with JSON
		if json.NewDecoder(io.LimitReader(conn, maxLegacyBody)).Decode(&message) != nil || !d.legacy.allow() {
			return
		}
		a, same := d.notifierArrival(message), message.Reason+"\x00"+message.Sound
		mu.Lock()
		if same == last && time.Since(lastAt) < notifierRepeat {
			a.event.Quiet = "the same message came under 300 ms ago"
		} else {
			last, lastAt = same, time.Now()
		}
		mu.Unlock()
		d.takeOwn(ctx, a)
	})
}

func (d *daemon) notifierArrival(message notifierMessage) arrival {
	e := event.Event{Kind: event.Other, Name: message.Reason, Agent: "claude-notifier", Category: event.TaskComplete}
	e.Wishes.MaxVolume = message.Volume
	switch reason := strings.ToLower(message.Reason); {
	case strings.Contains(reason, "question"):
		e.Kind, e.Category = event.Question, event.InputRequired
	case strings.Contains(reason, "input"), strings.Contains(reason, "permission"):
		e.Category = event.InputRequired
	}
	a := arrival{event: e, host: legacyHost}
	if preset, _, ok := d.namedSound(message.Sound); ok && preset.pack == systemPack {
		a.sounds = []sound{preset}
	}
	return a
}
