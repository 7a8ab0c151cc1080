package local

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"peon/internal/config"
)

var (
	//go:embed scripts/overlay.js
	macOverlayScript string
	//go:embed scripts/notify.js
	macNotifyScript string
)

// osascript prepares a JavaScript for Automation script, whose one argument is data as a JSON object.
func osascript(ctx context.Context, script string, data any) *exec.Cmd {
	encoded, _ := json.Marshal(data)
	return command(ctx, "osascript", "-l", "JavaScript", "-e", script, string(encoded))
}

// A macScreen shows overlays, and Notification Center's banners through terminal-notifier or else osascript.
type macScreen struct {
	overlays popups
	// waiting are the programs that wait for a button of Notification Center's to be pressed.
	waiting popups
	// clicks hears from the command that terminal-notifier runs on a click.
	clicks net.Listener
	// notified holds the keys that may be in Notification Center, so that most withdrawals start no program.
	notified recentKeys
	// lastUnsure is the last banner that was posted with no way to know whether it showed.
	lastUnsure string
}

func (s *macScreen) show(ctx context.Context, banner Banner, settings config.Settings) error {
	if s.showOverlay(ctx, banner, settings) {
		return nil
	}
	if s.waiting.onClick == nil {
		s.waiting.onClick = s.overlays.onClick
	}
	s.waiting.withdraw(banner.Key)
	if s.showWithButtons(ctx, banner) {
		return nil
	}
	if installed("terminal-notifier") {
		if _, err := run(ctx, "terminal-notifier", notifierArguments(banner, s.clickCommand(banner.Key))...); err == nil {
			s.notified.add(banner.Key)
			return nil
		}
	}
	// osascript succeeds even when Notification Center hides its banner, so it counts only where that is known to show.
	if scriptEditorMayNotify(ctx) {
		return postAsScriptEditor(ctx, banner)
	}
	if settings.Style != "overlay" {
		settings.Style = "overlay"
		if s.showOverlay(ctx, banner, settings) {
			return nil
		}
	}
	// A failed banner is tried again, and one that does show must not come each time.
	if text := banner.Key + banner.Title + banner.Body; text != s.lastUnsure || text == "" {
		if err := postAsScriptEditor(ctx, banner); err != nil {
			return err
		}
		s.lastUnsure = text
	}
	return errors.New("macOS may have hidden the banner; allow Script Editor under System Settings > Notifications, or install terminal-notifier")
}

func (s *macScreen) showOverlay(ctx context.Context, banner Banner, settings config.Settings) bool {
	shown := s.overlays.showOverlay(ctx, banner, settings, func(life context.Context, o overlay) *exec.Cmd {
		return osascript(life, macOverlayScript, o)
	})
	if shown {
		_ = s.removeNotification(ctx, banner.Key) // the new banner is up, which is what was asked
	}
	return shown
}

func postAsScriptEditor(ctx context.Context, banner Banner) error {
	_, err := output(osascript(ctx, macNotifyScript, map[string]string{"title": banner.Title, "body": banner.Body}))
	return err
}

// scriptEditorMayNotify reads Notification Center's own record of the application that osascript posts as. The record is
// not documented, so whatever is not understood counts as no.
func scriptEditorMayNotify(ctx context.Context) bool {
	const allowed, asBanners, asAlerts = 1 << 25, 1 << 3, 1 << 4
	apps, _ := run(ctx, "defaults", "read", "com.apple.ncprefs", "apps")
	_, entry, _ := strings.Cut(apps, `"com.apple.ScriptEditor2";`)
	entry, _, _ = strings.Cut(entry, "}")
	_, number, _ := strings.Cut(entry, "flags = ")
	var flags uint64
	_, _ = fmt.Sscanf(number, "%d", &flags)
	return flags&allowed != 0 && flags&(asBanners|asAlerts) != 0
}

// notifierArguments starts each text with a backslash, which terminal-notifier drops. Without it, a text that begins
// with a bracket, quote or dash is read as a property list or an option.
func notifierArguments(banner Banner, onClick string) []string {
	args := []string{"-title", `\` + banner.Title, "-message", `\` + cmp.Or(banner.Body, " ")}
	if banner.Key != "" {
		args = append(args, "-group", notifierGroup(banner.Key))
	}
	if banner.Icon != "" {
		args = append(args, "-contentImage", banner.Icon)
	}
	if onClick != "" {
		args = append(args, "-execute", onClick)
	}
	return args
}

func notifierGroup(key string) string { return appName + "-" + tagOf(key) }

// clickCommand returns a shell command that reports a click on key, or nothing if clicks cannot be heard.
func (s *macScreen) clickCommand(key string) string {
	if key == "" {
		return ""
	}
	if s.clicks == nil {
		dir, err := os.MkdirTemp("", appName)
		if err != nil {
			return ""
		}
		if s.clicks, err = net.Listen("unix", filepath.Join(dir, "clicks")); err != nil {
			os.Remove(dir)
			return ""
		}
		go hearClicks(s.clicks, s.overlays.onClick)
	}
	return "echo " + hex.EncodeToString([]byte(key)) + " | /usr/bin/nc -U " + shellquote.Join(s.clicks.Addr().String())
}

func hearClicks(listener net.Listener, onClick func(key string)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		line, _, _ := bufio.NewReader(conn).ReadLine()
		conn.Close()
		if key, err := hex.DecodeString(string(line)); err == nil && len(key) > 0 {
			onClick(string(key))
		}
	}
}

func (s *macScreen) withdraw(ctx context.Context, key string) error {
	s.overlays.withdraw(key)
	return s.removeNotification(ctx, key)
}

func (s *macScreen) removeNotification(ctx context.Context, key string) error {
	s.waiting.withdraw(key)
	if !s.notified.remove(key) {
		return nil
	}
	_, err := run(ctx, "terminal-notifier", "-remove", notifierGroup(key))
	return err
}

func (s *macScreen) check(context.Context) error {
	if !installed("osascript") {
		return errors.New("osascript is not on PATH; add /usr/bin to it")
	}
	return nil
}

func (s *macScreen) close() {
	s.overlays.close()
	s.waiting.close()
	if s.clicks != nil {
		s.clicks.Close()
		os.Remove(filepath.Dir(s.clicks.Addr().String()))
		s.clicks = nil
	}
}

// Notification Center keeps its banners when it restarts, and knows them by their keys.
func (*macScreen) service(context.Context) string { return "Notification Center" }
func (*macScreen) receipt(string) string          { return "" }
func (s *macScreen) adopt(key, _ string) {
	if installed("terminal-notifier") {
		s.notified.add(key)
	}
}

func (*macScreen) capacity() int { return maxPopups }

// An overlay keeps its slot when another closes, and Notification Center tells only of banners with buttons.
func (s *macScreen) lastClosed() time.Time { return s.waiting.closed.get() }
