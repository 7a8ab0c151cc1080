package local

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"peon/internal/config"
	"peon/internal/event"
)

// appName is the one identity under which every banner appears.
const appName = "peon"

// bannerDeadline is long enough for PowerShell's first start after login.
const bannerDeadline = 15 * time.Second

const maxBodyLines = 8

// An Urgency says how insistent a banner is.
type Urgency byte

// The urgencies. A critical banner stays until it is answered, where the system allows.
const (
	Low Urgency = iota
	Normal
	Critical
)

// A Banner is one notification. Its text is shown as text, whatever it holds.
type Banner struct {
	// Key names the banner: a later one with the same key replaces it. Banners without a key replace nothing.
	Key         string
	Title, Body string
	// Icon is the path of an image on this machine, or empty.
	Icon    string
	Urgency Urgency
	// Stays keeps a banner that is not critical up as long as one that is.
	Stays bool
	// Buttons are shown where the system has them.
	Buttons [3]Button
	// Fallback, if set, takes the place of Buttons wherever those that grant are left out.
	Fallback [2]Button
	// Standing says that its sender counts on it until it is withdrawn, so it never makes way for another.
	Standing bool
}

func (b Banner) stays() bool { return b.Stays || b.Urgency == Critical }

// A screen is one system's way of showing banners. It is given one call at a time.
type screen interface {
	show(ctx context.Context, banner Banner, settings config.Settings) error
	withdraw(ctx context.Context, key string) error
	check(ctx context.Context) error
	close()
	// The rest are as on Banners. The first two may be called at any time.
	capacity() int
	lastClosed() time.Time
	service(ctx context.Context) string
	receipt(key string) string
	adopt(key, receipt string)
}

// Banners shows notifications on this desktop. It is safe for concurrent use. It connects when first needed, and
// again after the desktop's notification service restarts.
type Banners struct {
	screen screen
	turn   chan struct{}
	closed context.Context
	close  context.CancelFunc
}

// NewBanners returns banners that call onClick, on a goroutine of their own, with the key of a banner that is clicked or
// a button that is pressed.
func NewBanners(onClick func(key string)) *Banners {
	if onClick == nil {
		onClick = func(string) {}
	}
	return bannersOn(here().screen(onClick))
}

func bannersOn(s screen) *Banners {
	b := &Banners{screen: s, turn: make(chan struct{}, 1)}
	b.closed, b.close = context.WithCancel(context.Background())
	return b
}

// Show returns once the system has taken the banner.
func (b *Banners) Show(ctx context.Context, banner Banner, settings config.Settings) error {
	banner.Title = event.Line(banner.Title, event.MaxText)
	lines := strings.SplitN(banner.Body, "\n", maxBodyLines)
	for i, line := range lines {
		lines[i] = event.Line(line, 2*event.MaxText)
	}
	banner.Body = event.Join("\n", lines...)
	for i := range banner.Buttons {
		banner.Buttons[i].Label = event.Line(banner.Buttons[i].Label, event.MaxName)
	}
	banner.Urgency = min(banner.Urgency, Critical)
	return b.inTurn(ctx, func(ctx context.Context) error { return b.screen.show(ctx, banner, settings) })
}

// Withdraw takes down the banner with this key, if there is one.
func (b *Banners) Withdraw(ctx context.Context, key string) error {
	if key == "" {
		return nil
	}
	return b.inTurn(ctx, func(ctx context.Context) error { return b.screen.withdraw(ctx, key) })
}

// Check returns the reason that no banner could be shown now, or nil. It shows nothing.
func (b *Banners) Check(ctx context.Context) error { return b.inTurn(ctx, b.screen.check) }

// Service names this run of the system's notification service. When that changes, the banners that were up are gone.
func (b *Banners) Service(ctx context.Context) (run string) {
	_ = b.inTurn(ctx, func(ctx context.Context) error {
		run = b.screen.service(ctx)
		return nil
	})
	return run
}

// Capacity is how many banners can be up at once, or 0 if there is no limit.
func (b *Banners) Capacity() int { return b.screen.capacity() }

// LastClosed is when a banner last expired or was closed, which moves the others, as far as the system tells. One that
// closes because its button reports a key of its own does not count.
func (b *Banners) LastClosed() time.Time { return b.screen.lastClosed() }

// Receipt returns what another process needs to Adopt the banner with this key.
func (b *Banners) Receipt(key string) string { return b.screen.receipt(key) }

// Adopt lets Withdraw take down a banner that an earlier process left up.
func (b *Banners) Adopt(key, receipt string) {
	_ = b.inTurn(context.Background(), func(context.Context) error {
		b.screen.adopt(key, receipt)
		return nil
	})
}

// Close ends calls in progress and stops listening for clicks.
func (b *Banners) Close() {
	b.close()
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	b.screen.close()
}

func (b *Banners) inTurn(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, bannerDeadline)
	defer cancel()
	defer context.AfterFunc(b.closed, cancel)()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return errors.New("the desktop is still busy with an earlier banner")
	}
	if b.closed.Err() != nil {
		return errors.New("banners are closed")
	}
	return call(ctx)
}

// A moment is when something last happened. It is safe for concurrent use.
type moment struct{ at atomic.Value }

func (m *moment) mark() { m.at.Store(time.Now()) }

func (m *moment) get() time.Time {
	at, _ := m.at.Load().(time.Time)
	return at
}

// maxRemembered bounds the banners that can still be withdrawn, since not every system says when one has gone.
const maxRemembered = 256

// recentKeys are the keys of banners that the system may still show.
type recentKeys []string

func (r *recentKeys) add(key string) {
	r.remove(key)
	if key != "" {
		*r = append((*r)[max(0, len(*r)+1-maxRemembered):], key)
	}
}

// remove reports whether key was there.
func (r *recentKeys) remove(key string) bool {
	before := len(*r)
	*r = slices.DeleteFunc(*r, func(other string) bool { return other == key })
	return len(*r) < before
}

// escapeMarkup makes text fit to stand between XML tags.
func escapeMarkup(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\uFFFE", "", "\uFFFF", "").Replace(text)
}
