package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/godbus/dbus/v5"

	"peon/internal/config"
)

const (
	notifications     = "org.freedesktop.Notifications"
	notificationsPath = "/org/freedesktop/Notifications"
	// GNOME shows the least of a body beside its buttons.
	busRows, busColumns, busLabelColumns = 6, 42, 20
)

// A busScreen shows banners through the desktop's notification daemon.
type busScreen struct {
	onClick func(key string)
	conn    *dbus.Conn
	bus     string
	closed  moment

	mu    sync.Mutex
	shown []busBanner
}

// A busBanner's id means something only to the run of the daemon that gave it. To the next, it may be another program's.
type busBanner struct {
	key    string
	bus    string // the id of the run of the bus, within which daemon is unique
	daemon string
	id     uint32
	// actions holds the buttons' keys by their ids, which differ each time that it is shown.
	actions map[string]string
}

func (s *busScreen) show(ctx context.Context, banner Banner, settings config.Settings) error {
	return s.withDaemon(ctx, func(daemon dbus.BusObject, capabilities []string) error {
		buttons, keys := banner.buttonsWithin(busRows, busColumns, busLabelColumns), map[string]string{}
		if !slices.Contains(capabilities, "body") {
			buttons = banner.buttonsWithin(0, busColumns, busLabelColumns)
		}
		if slices.Contains(capabilities, "body-markup") {
			banner.Body = escapeMarkup(banner.Body)
		}
		var actions []string
		if banner.Key != "" && slices.Contains(capabilities, "actions") {
			// A plain or middle click takes the default, and would take a button only if there were none.
			actions = []string{"default", "Show"}
			for _, button := range buttons {
				id := strings.Map(asciiLower, button.Label) + "-" + tagOf(button.Key)
				actions, keys[id] = append(actions, id, button.Label), button.Key
			}
		}
		timeout := int32(settings.DismissAfter.Duration().Milliseconds())
		if banner.stays() {
			timeout = 0
		}
		hints := map[string]dbus.Variant{
			"urgency":        dbus.MakeVariant(byte(banner.Urgency)),
			"suppress-sound": dbus.MakeVariant(true),
		}
		shown := busBanner{key: banner.Key, bus: s.bus, daemon: daemon.Destination(), actions: keys}
		err := daemon.CallWithContext(ctx, notifications+".Notify", 0, appName, s.idOf(banner.Key, daemon),
			cmp.Or(strings.ToValidUTF8(banner.Icon, ""), "utilities-terminal"), banner.Title, banner.Body, actions, hints, timeout,
		).Store(&shown.id)
		if err == nil && banner.Key != "" {
			s.remember(shown)
		}
		return err
	})
}

func (s *busScreen) remember(shown busBanner) {
	s.forget(func(old busBanner) bool { return old.key == shown.key })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = append(s.shown[max(0, len(s.shown)+1-maxRemembered):], shown)
}

func (s *busScreen) withdraw(ctx context.Context, key string) error {
	meant := func(b busBanner) bool { return b.key == key }
	old := s.find(meant)
	if old.key == "" {
		return nil
	}
	if s.conn == nil || !s.conn.Connected() {
		_ = s.connect(ctx) // with no bus, there is no banner either
	}
	if conn := s.conn; conn != nil && old.bus == s.bus {
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		// An error from the daemon means only that the banner, or the daemon, has gone already.
		conn.Object(old.daemon, notificationsPath).CallWithContext(ctx, notifications+".CloseNotification", dbus.FlagNoAutoStart, old.id)
	}
	if ctx.Err() == nil {
		s.forget(meant)
	}
	return ctx.Err()
}

func (s *busScreen) service(ctx context.Context) (run string) {
	_ = s.withDaemon(ctx, func(daemon dbus.BusObject, _ []string) error {
		run = s.bus + " " + daemon.Destination()
		return nil
	})
	return run
}

func (s *busScreen) receipt(key string) string {
	shown := s.find(func(b busBanner) bool { return b.key == key })
	return fmt.Sprint(shown.bus, " ", shown.daemon, " ", shown.id)
}

func (s *busScreen) adopt(key, receipt string) {
	shown := busBanner{key: key}
	if _, err := fmt.Sscan(receipt, &shown.bus, &shown.daemon, &shown.id); err == nil {
		s.remember(shown)
	}
}

func (*busScreen) capacity() int           { return 0 }
func (s *busScreen) lastClosed() time.Time { return s.closed.get() }

func (s *busScreen) check(ctx context.Context) error {
	return s.withDaemon(ctx, func(dbus.BusObject, []string) error { return nil })
}

func (s *busScreen) close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

// withDaemon finds the daemon that runs now. A bus that went away unnoticed gets one more try, on a new connection.
func (s *busScreen) withDaemon(ctx context.Context, use func(daemon dbus.BusObject, capabilities []string) error) error {
	reused := s.conn != nil && s.conn.Connected()
	if !reused {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	conn := s.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })() // a write to a frozen bus ends no other way
	var capabilities []string
	var owner string
	err := conn.Object(notifications, notificationsPath).CallWithContext(ctx, notifications+".GetCapabilities", 0).Store(&capabilities)
	if err == nil {
		err = conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetNameOwner", 0, notifications).Store(&owner)
	}
	if err == nil {
		return use(conn.Object(owner, notificationsPath), capabilities)
	}
	if _, answered := errors.AsType[dbus.Error](err); reused && !answered && ctx.Err() == nil {
		conn.Close()
		return s.withDaemon(ctx, use)
	}
	return fmt.Errorf("no notification daemon answers; start one, such as dunst or mako (%w)", err)
}

func (s *busScreen) connect(ctx context.Context) error {
	conn, err := dialSessionBus(ctx)
	if err != nil {
		return err
	}
	var bus string
	err = conn.AddMatchSignalContext(ctx, dbus.WithMatchSender(notifications), dbus.WithMatchInterface(notifications))
	if err == nil {
		err = conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetId", 0).Store(&bus)
	}
	if err != nil {
		conn.Close()
		return fmt.Errorf("the desktop session bus: %w", err)
	}
	signals := make(chan *dbus.Signal, 16)
	conn.Signal(signals)
	s.conn, s.bus = conn, bus
	go s.listen(bus, signals)
	return nil
}

// listen ends when the connection does.
func (s *busScreen) listen(bus string, signals <-chan *dbus.Signal) {
	var pressed string // the id of the last button, which no other showing has
	for signal := range signals {
		if len(signal.Body) != 2 {
			continue
		}
		meant := func(b busBanner) bool { return b.bus == bus && b.daemon == signal.Sender && signal.Body[0] == b.id }
		switch signal.Name {
		case notifications + ".NotificationClosed":
			if s.find(meant).actions[pressed] == "" {
				s.closed.mark()
			}
			s.forget(meant)
		case notifications + ".ActionInvoked":
			if clicked := s.find(meant); clicked.key != "" {
				action, _ := signal.Body[1].(string)
				key := cmp.Or(clicked.actions[action], clicked.key)
				if key != clicked.key {
					pressed = action
				}
				go s.onClick(key) // it may take a while, and ends by its own deadline
			}
		}
	}
}

func (s *busScreen) idOf(key string, daemon dbus.BusObject) uint32 {
	return s.find(func(b busBanner) bool { return b.key == key && b.bus == s.bus && b.daemon == daemon.Destination() }).id
}

func (s *busScreen) find(match func(busBanner) bool) (found busBanner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.shown, match); i >= 0 {
		found = s.shown[i]
	}
	return found
}

func (s *busScreen) forget(match func(busBanner) bool) busBanner {
	found := s.find(match)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = slices.DeleteFunc(s.shown, match)
	return found
}

func asciiLower(r rune) rune {
	if r > unicode.MaxASCII || !unicode.IsLetter(r) {
		return -1
	}
	return unicode.ToLower(r)
}
