package local

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"strings"

	"peon/internal/config"
)

// An overlay is all that a script needs to draw a banner of peon's own.
type overlay struct {
	Title   string   `json:"title"`
	Body    string   `json:"body"`
	Icon    string   `json:"icon"`
	Buttons []string `json:"buttons"`
	// Parent is the relay's process. An overlay that stays ends with it.
	Parent int `json:"parent"`

	Across      float64 `json:"across"` // 0 is the left edge, 1 the right
	Bottom      bool    `json:"bottom"`
	Slot        int     `json:"slot"`    // how many overlays lie between this one and the edge
	Seconds     float64 `json:"seconds"` // 0 stays
	AllScreens  bool    `json:"allScreens"`
	CloseButton bool    `json:"closeButton"`

	Background rgb     `json:"background"`
	Text       rgb     `json:"text"`
	Accent     rgb     `json:"accent"`
	Opacity    float64 `json:"opacity"`
	Radius     int     `json:"radius"`
	Monospace  bool    `json:"monospace"`
}

type rgb [3]uint8

func newOverlay(banner Banner, settings config.Settings, slot int) overlay {
	o := themed(settings.OverlayTheme)
	o.Title, o.Body, o.Icon = banner.Title, banner.Body, banner.Icon
	edge, side, _ := strings.Cut(settings.Position, "-")
	o.Across, o.Bottom = map[string]float64{"center": 0.5, "right": 1}[side], edge == "bottom"
	o.Slot, o.Seconds = slot, float64(settings.DismissAfter)
	o.AllScreens, o.CloseButton = settings.AllScreens, settings.CloseButton
	o.Buttons = labelsOf(banner.overlayButtons())
	if banner.stays() {
		o.Seconds, o.CloseButton, o.Parent = 0, true, os.Getpid()
	}
	if banner.Urgency == Critical {
		o.Accent = rgb{239, 68, 68}
	}
	return o
}

// overlayButtons goes by the three rows that an overlay with buttons has, at its widest font, and by its buttons of 100 px.
func (b Banner) overlayButtons() []Button { return b.buttonsWithin(3, 54, 12) }

func themed(theme string) overlay {
	switch theme {
	case "neon":
		return overlay{Background: rgb{22, 8, 40}, Text: rgb{250, 232, 255}, Accent: rgb{217, 70, 239}, Opacity: 0.96, Radius: 12}
	case "jarvis":
		return overlay{Background: rgb{4, 20, 32}, Text: rgb{165, 243, 252}, Accent: rgb{34, 211, 238}, Opacity: 0.92, Radius: 3, Monospace: true}
	case "glass":
		return overlay{Background: rgb{241, 245, 249}, Text: rgb{15, 23, 42}, Accent: rgb{148, 163, 184}, Opacity: 0.85, Radius: 20}
	case "sakura":
		return overlay{Background: rgb{255, 241, 245}, Text: rgb{92, 28, 56}, Accent: rgb{244, 143, 177}, Opacity: 0.97, Radius: 20}
	default:
		return overlay{Background: rgb{28, 30, 36}, Text: rgb{244, 244, 245}, Accent: rgb{59, 130, 246}, Opacity: 0.96, Radius: 12}
	}
}

// tagOf turns any text into a short plain word, for systems that restrict such names. Empty stays empty.
func tagOf(key string) string {
	if key == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:8])
}
