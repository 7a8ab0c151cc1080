package install

import (
	"bytes"
	"slices"
	"strings"

	"peon/internal/jsonedit"
)

const droidEvents = "SessionStart SessionEnd UserPromptSubmit Stop Notification PostToolUse PreCompact"

// droidHooks is Droid's hooks.json, whose events are at its top. Each event in it hides the same one in settings.json.
// So peon joins those events here, and adds no other, which would hide the user's.
type droidHooks struct{}

const droidOpening, droidClosing = `{"hooks":`, "\n}"

// nested returns the file as the "hooks" of a settings file.
func (droidHooks) nested(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	return slices.Concat([]byte(droidOpening), text, []byte(droidClosing))
}

// bare undoes nested. before is the file as it was.
func (droidHooks) bare(nested, before []byte) []byte {
	text, whole := bytes.CutPrefix(bytes.TrimRight(nested, "\r\n"), []byte(droidOpening))
	if !whole {
		return []byte("{}\n")
	}
	text = bytes.TrimSuffix(text, []byte(droidClosing))
	if bytes.HasPrefix(before, []byte("\ufeff")) {
		return append([]byte("\ufeff"), text...)
	}
	return text
}

func (d droidHooks) examine(text []byte, r registration) (finding, error) {
	if _, err := jsonedit.Parse(text); err != nil { // so that its position is the file's own
		return finding{}, err
	}
	return jsonHooks{entry: grouped(10)}.examine(d.nested(text), r)
}

func (d droidHooks) add(text []byte, r registration) ([]byte, error) {
	doc, err := jsonedit.Parse(text)
	if err != nil || d.nested(text) == nil {
		return text, err
	}
	r.hooks = slices.DeleteFunc(slices.Clone(r.hooks), func(h hook) bool { return doc.Get(h.event) == nil })
	added, err := jsonHooks{entry: grouped(10)}.add(d.nested(text), r)
	return d.bare(added, text), err
}

func (d droidHooks) remove(text, original []byte, r registration) ([]byte, error) {
	removed, err := jsonHooks{}.remove(d.nested(text), d.nested(original), r)
	return d.bare(removed, text), err
}

func droidObstacle(here site) string {
	files := readLayers(here.user, "hooks.json", "hooks/hooks.json")
	if len(files) == 0 {
		return ""
	}
	for event := range strings.FieldsSeq(droidEvents) {
		if hooks, listed := files[0].values[event]; listed && !strings.Contains(literal(hooks), "peon") {
			return files[0].path + ": its " + event + ` hides peon's in settings.json; run "peon install"`
		}
	}
	return ""
}
