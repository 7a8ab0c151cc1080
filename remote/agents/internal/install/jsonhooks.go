package install

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/kballard/go-shellquote"
	"github.com/tidwall/gjson"

	"peon/internal/jsonedit"
)

// jsonHooks is a JSON file that lists hooks under one key.
type jsonHooks struct {
	root     string                            // that key; "hooks" if empty
	required object                            // other keys, added if they are missing
	entry    func(hook, registration) jsonHook // nil to add none, and only take peon-ping's out
	// listStyle is the one entry for a file whose root is a list, in an agent that has had both styles.
	listStyle func(registration) jsonHook
}

type object = map[string]any

// A jsonHook is an entry, and the list under the root that it belongs in. One that is named is a member instead.
type jsonHook struct {
	place []string
	named bool
	value object
}

// A handler is an object in a file that runs a command.
type handler struct {
	path    []string
	command string
}

func (f jsonHooks) key() string { return cmp.Or(f.root, "hooks") }

func (f jsonHooks) handlers(doc *jsonedit.Document) (found []handler) {
	var walk func(value gjson.Result, path []string)
	walk = func(value gjson.Result, path []string) {
		if command := commandIn(value); command != "" {
			found = append(found, handler{path, command})
		} else if value.Type == gjson.JSON && len(path) < 6 {
			value.ForEach(func(key, child gjson.Result) bool {
				walk(child, append(slices.Clone(path), key.String()))
				return true
			})
		}
	}
	walk(gjson.ParseBytes(doc.Get(f.key())), []string{f.key()})
	return found
}

func commandIn(value gjson.Result) string {
	if !value.IsObject() {
		return ""
	}
	if list := value.Get("command"); list.IsArray() {
		var words []string
		for _, word := range list.Array() {
			words = append(words, word.Str)
		}
		return shellquote.Join(words...)
	}
	return cmp.Or(value.Get("command").Str, value.Get("bash").Str, value.Get("powershell").Str, value.Get("shell").Str)
}

func (f jsonHooks) examine(text []byte, r registration) (found finding, err error) {
	doc, err := jsonedit.Parse(text)
	if err != nil {
		return found, err
	}
	var events []string
	for _, h := range f.handlers(doc) {
		event := found.note(h.command, r)
		if r.isOwn(h.command) {
			events = append(events, cmp.Or(event, h.path[min(1, len(h.path)-1)]))
		}
	}
	if !f.usesListStyle(doc) {
		found.problem = r.missing(events)
	}
	if string(doc.Get("disableAllHooks")) == "true" || string(doc.Get("hooksConfig", "enabled")) == "false" {
		found.problem = "all hooks are switched off there"
	}
	return found, nil
}

func (f jsonHooks) usesListStyle(doc *jsonedit.Document) bool {
	return f.listStyle != nil && gjson.ParseBytes(doc.Get(f.key())).IsArray()
}

func (f jsonHooks) add(text []byte, r registration) ([]byte, error) {
	doc, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	wanted, order := map[string]jsonHook{}, []string{}
	if f.usesListStyle(doc) {
		wanted[""], order = f.listStyle(r), []string{""}
	} else if f.entry != nil {
		for _, h := range r.hooks {
			wanted[h.event], order = f.entry(h, r), append(order, h.event)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.required)) {
		if doc.Get(key) == nil {
			if err := doc.Set([]string{key}, f.required[key]); err != nil {
				return nil, err
			}
		}
	}
	// An entry that is there already keeps its place, because Codex ties its trust to that.
	kept := map[string][]string{}
	for _, h := range f.handlers(doc) {
		binary, event := r.recognise(h.command)
		if entry, ok := wanted[event]; binary != "" && ok && kept[event] == nil {
			kept[event] = update(doc, h, entry)
		}
	}
	f.deleteWhere(doc, func(h handler) bool {
		binary, event := r.recognise(h.command)
		if binary == "" {
			return isPeonPing(h.command)
		}
		return kept[event] == nil || !startsWith(h.path, kept[event])
	})
	for _, event := range order {
		entry, put := wanted[event], doc.Append
		if entry.named {
			put = doc.Set
		}
		if kept[event] == nil {
			if err := put(append([]string{f.key()}, entry.place...), entry.value); err != nil {
				return nil, err
			}
		}
	}
	return doc.Bytes(), nil
}

func startsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// update brings the entry that holds h up to date, and returns its path.
// It returns nil for one that is in the wrong list or runs other commands too.
func update(doc *jsonedit.Document, h handler, entry jsonHook) []string {
	depth := 2 + len(entry.place)
	if entry.named {
		depth--
	}
	if len(h.path) < depth || !startsWith(h.path[1:], entry.place) {
		return nil
	}
	path := h.path[:depth]
	if gjson.GetBytes(doc.Get(path...), "hooks.#").Int() > 1 {
		return nil
	}
	var have, want any
	_ = json.Unmarshal(doc.Get(path...), &have)
	_ = json.Unmarshal([]byte(literal(entry.value)), &want)
	if reflect.DeepEqual(have, want) {
		return path
	}
	if err := doc.Set(path, entry.value); err != nil {
		return nil
	}
	return path
}

// deleteHandler also deletes whatever held only that handler.
func deleteHandler(doc *jsonedit.Document, path []string) {
	for doc.Delete(path...) && len(path) > 1 {
		wrapped := oneOf(path[len(path)-1], "hooks", "actions", "action")
		path = path[:len(path)-1]
		if !wrapped && !oneOf(string(doc.Get(path...)), "[]", "{}") {
			return
		}
	}
}

func (f jsonHooks) deleteWhere(doc *jsonedit.Document, matches func(handler) bool) {
	for _, h := range slices.Backward(f.handlers(doc)) {
		if matches(h) {
			deleteHandler(doc, h.path)
		}
	}
}

func (f jsonHooks) remove(text, original []byte, r registration) ([]byte, error) {
	doc, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	reinstalled := slices.ContainsFunc(f.handlers(doc), func(h handler) bool { return isPeonPing(h.command) })
	f.deleteWhere(doc, func(h handler) bool { return r.isOwn(h.command) })
	if old, err := jsonedit.Parse(original); err == nil && !reinstalled {
		f.deleteWhere(old, func(h handler) bool { return !isPeonPing(h.command) })
		if err := f.restore(doc, old); err != nil {
			return nil, err
		}
	}
	for key := range gjson.ParseBytes(doc.Get()).Map() {
		if f.required[key] == nil {
			return doc.Bytes(), nil
		}
	}
	if original == nil {
		return nil, nil
	}
	return doc.Bytes(), nil
}

// restore copies every entry of old that runs a command into doc.
func (f jsonHooks) restore(doc, old *jsonedit.Document) error {
	var previous []string
	for _, h := range f.handlers(old) {
		path := h.path[:min(2, len(h.path))]
		if gjson.ParseBytes(old.Get(path...)).IsArray() {
			path = h.path[:3]
		}
		if slices.Equal(path, previous) {
			continue
		}
		previous = path
		put, place := doc.Set, path
		if _, err := strconv.Atoi(path[len(path)-1]); err == nil {
			put, place = doc.Append, path[:len(path)-1]
		}
		if err := put(place, old.Get(path...)); err != nil {
			return err
		}
	}
	return nil
}
