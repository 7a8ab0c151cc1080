package legacy

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"peon/internal/event"
	"peon/internal/ipc"
	"peon/relay/internal/alerts"
	"peon/relay/internal/voice"
	"peon/transport"
)

// notifierRepeat is how soon the same message again is taken for an echo.
const notifierRepeat = 300 * time.Millisecond

// A NotifierMessage is the one line of claude-notifier's remote protocol.
type NotifierMessage struct {
	Reason string   `json:"reason"`
	Sound  string   `json:"sound"`
	Volume *float64 `json:"volume"`
}

// ServeNotifier hears claude-notifier's remotes until ctx ends.
func (s *Server) ServeNotifier(ctx context.Context, listener net.Listener) {
	var (
		mu     sync.Mutex
		last   string
		lastAt time.Time
	)
	ipc.Accept(ctx, netutil.LimitListener(listener, 256), func(conn net.Conn) {
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		_ = conn.SetDeadline(time.Now().Add(transport.HandshakeDeadline))
		var message NotifierMessage // a browser's request does not begin with JSON
		if json.NewDecoder(io.LimitReader(conn, maxLegacyBody)).Decode(&message) != nil || !s.limiter.Allow() {
			return
		}
		a, same := s.Arrival(message), message.Reason+"\x00"+message.Sound
		mu.Lock()
		if same == last && time.Since(lastAt) < notifierRepeat {
			a.Event.Quiet = "the same message came under 300 ms ago"
		} else {
			last, lastAt = same, time.Now()
		}
		mu.Unlock()
		s.Alerts.TakeOwn(ctx, a)
	})
}

// Arrival returns the event that a message stands for.
func (s *Server) Arrival(message NotifierMessage) alerts.Arrival {
	e := event.Event{Kind: event.Other, Name: message.Reason, Agent: "claude-notifier", Category: event.TaskComplete}
	e.Wishes.MaxVolume = message.Volume
	switch reason := strings.ToLower(message.Reason); {
	case strings.Contains(reason, "question"):
		e.Kind, e.Category = event.Question, event.InputRequired
	case strings.Contains(reason, "input"), strings.Contains(reason, "permission"):
		e.Category = event.InputRequired
	}
	a := alerts.Arrival{Event: e, Host: legacyHost}
	if preset, _, ok := s.Voice.Named(message.Sound); ok && preset.Pack == voice.SystemPack {
		a.Sounds = []voice.Sound{preset}
	}
	return a
}
