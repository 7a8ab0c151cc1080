package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"peon/audio/packs"
	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/jsonedit"
)

// A wizard asks questions, and gathers the settings that the answers change.
type wizard struct {
	user
	answers *bufio.Scanner
	changes map[string]any // by path, with / between its keys
	ended   bool
}

func runWizard(u user) error {
	settings := u.settings()
	w := wizard{user: u, answers: bufio.NewScanner(u.App.Reader), changes: map[string]any{}}
	u.say("Enter keeps what is in brackets. Nothing is saved until the end.")

	w.ask("volume", "Volume, from 0 to 1", fmt.Sprint(settings.Volume), func(answer string) (any, bool) {
		level, err := strconv.ParseFloat(answer, 64)
		return level, err == nil && level >= 0 && level <= 1
	})
	installed, current := append(u.library(settings).Installed(), packs.Builtin), settings.DefaultPack
	if !slices.Contains(installed, current) && current != packs.Folders {
		current = packs.Builtin
	}
	w.choose("default_pack", "Pack", current, installed)
	for _, question := range []struct {
		category event.Category
		when     string
	}{
		{event.TaskComplete, "an agent finishes"}, {event.InputRequired, "it needs you"}, {event.TaskError, "a command or a turn fails"},
		{event.ResourceLimit, "it hits a limit"}, {event.SessionStart, "a session starts"}, {event.TaskAcknowledge, "you send a prompt"},
		{event.UserSpam, "you send prompts very fast"},
	} {
		w.yesOrNo("categories/"+string(question.category), "Alert when "+question.when, settings.CategoryOn(question.category))
	}
	w.yesOrNo("desktop_notifications", "Show banners", settings.DesktopNotifications)
	w.choose("notification_style", "Banner style on macOS and Windows", settings.Style, []string{"overlay", "standard"})
	w.yesOrNo("tts/enabled", "Also say the project's name aloud", settings.Speech.Enabled)
	if w.ended {
		return errors.New(`the input ended before the last question, so nothing was saved; in scripts, use "peon config set"`)
	}
	err := config.Edit(u.paths, func(doc *jsonedit.Document, _ config.Settings) (err error) {
		for _, path := range slices.Sorted(maps.Keys(w.changes)) {
			err = cmp.Or(err, doc.Set(strings.Split(path, "/"), w.changes[path]))
		}
		return err
	})
	if err == nil {
		u.say("Saved %s in %s.\nNext: \"peon test\", \"peon hosts add HOST\" or \"peon mobile ntfy\".", event.Count(len(w.changes), "change"), u.paths.Config())
	}
	return err
}

func (w *wizard) ask(path, question, current string, read func(answer string) (value any, ok bool)) {
	for !w.ended {
		fmt.Fprintf(w.App.Writer, "%s [%s]: ", question, current)
		if w.ended = !w.answers.Scan(); w.ended {
			w.say("")
			return
		}
		answer := strings.TrimSpace(w.answers.Text())
		if answer == "" {
			return
		}
		if value, ok := read(answer); ok {
			w.changes[path] = value
			return
		}
		w.say("  That is not one of the answers.")
	}
}

func (w *wizard) choose(path, question, current string, choices []string) {
	w.ask(path, question+" ("+strings.Join(choices, ", ")+")", current, func(answer string) (any, bool) {
		return answer, slices.Contains(choices, answer)
	})
}

func (w *wizard) yesOrNo(path, question string, current bool) {
	w.ask(path, question+"? (y or n)", map[bool]string{true: "y", false: "n"}[current], func(answer string) (any, bool) {
		answer = strings.ToLower(answer)
		return answer[0] == 'y', strings.HasPrefix("yes", answer) || strings.HasPrefix("no", answer)
	})
}
