package banners

import (
	"crypto/rand"
	"strings"
	"time"

	"peon/internal/wait"
	"peon/local"
)

const (
	buttonPrefix = keySeparator + "button "
	// settleTime is how long a banner must have been up, and not have moved, before a press on it can allow anything.
	settleTime = 600 * time.Millisecond
)

// A pressable is one button that is on the screen.
type pressable struct {
	answer   wait.Answer
	standing string
}

// withButtons returns the banner with a new token in each button, which only that press on that showing of it holds.
func (s *Screen) withButtons(w Standing) local.Banner {
	s.dropButtons(w.ID)
	if len(w.Choices) == 0 {
		return w.Banner
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buttons == nil {
		s.buttons = map[string]pressable{}
	}
	for i, choice := range w.Choices {
		key := buttonPrefix + rand.Text()
		s.buttons[key] = pressable{choice.Answer, w.ID}
		w.Buttons[i] = local.Button{Key: key, Label: choice.Label, Grants: choice.Answer.Choice != wait.Deny}
	}
	if len(w.Choices) < len(w.Buttons) {
		w.Buttons[len(w.Choices)] = local.Button{Key: w.Key, Label: "Open"}
	}
	return w.Banner
}

func (s *Screen) dropButtons(standing string) {
	s.noteMoved()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropButtonsLocked(standing)
}

func (s *Screen) noteMoved() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moved = time.Now()
}

func (s *Screen) dropButtonsLocked(standing string) {
	for key, button := range s.buttons {
		if button.standing == standing {
			delete(s.buttons, key)
		}
	}
}

// IsButton reports whether a click's key is that of a button.
func IsButton(key string) bool { return strings.HasPrefix(key, buttonPrefix) }

// Press spends a button, and all others of its banner. It returns the answer or, with the answer if that is known, why
// it is not to be given. Call Pressed if it is not delivered.
func (s *Screen) Press(key string) (a wait.Answer, standing, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	button, known := s.buttons[key]
	if !known {
		return a, "", "that banner is out of date"
	}
	s.dropButtonsLocked(button.standing)
	if button.answer.Choice != wait.Deny && time.Since(s.moved) < settleTime {
		refusal = "the banners had only just changed, so you may have meant another; press again"
	}
	return button.answer, button.standing, refusal
}

// Pressed shows a banner afresh, if its wait is still open after a press.
func (s *Screen) Pressed(standing string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pressed = append(s.pressed, standing)
	s.WaitsChanged.Announce()
}

func (s *Screen) takePressed() (standing []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	standing, s.pressed = s.pressed, nil
	return standing
}
