package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/tidwall/gjson"

	"peon/internal/jsonedit"
	"peon/internal/peonping"
)

// jsonHooks is a JSON file that lists hooks under one key.
type jsonHooks struct {
	root     string                            // that key; "hooks" if empty
	required object                            // other keys, added if they are missing
	entry    func(hook, registration) jsonHook // nil to add none, and only take peon-ping's out
	// listStyle is the one entry for a file whose root is a list, in an agent that has had both styles.
	listStyle func(registration) jsonHook
	// byPosition says that the agent trusts a hook by its place in its list, so that none may move.
	byPosition bool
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

// listedUnder is the name of the list that holds the handler, which for most agents is its event.
func (h handler) listedUnder() string { return h.path[min(1, len(h.path)-1)] }

// isGrouped reports whether the handler's path is root, event, group, "hooks", index.
func (h handler) isGrouped() bool { return len(h.path) == 5 && h.path[3] == "hooks" }

func (f jsonHooks) examine(text []byte, r registration) (found finding, err error) {
	doc, err := jsonedit.Parse(text)
	if err != nil {
		return found, err
	}
	for _, h := range f.handlers(doc) {
		if isOthers := found.note(h.command, h.listedUnder(), r); isOthers && f.byPosition && h.isGrouped() {
			found.place(h.command, h.path[1], h.path[2], h.path[4])
		}
		if r.recognise(h.command).binary != "" && isSwitchedOff(doc, h.path) {
			found.problem = "peon's hook is switched off there; take out its \"enabled\": false"
		}
	}
	if !f.usesListStyle(doc) {
		found.problem = cmp.Or(found.problem, r.missing(found.events))
	}
	found.installNotes = append(found.installNotes, f.overruled(doc, r)...)
	return found, nil
}

func isSwitchedOff(doc *jsonedit.Document, path []string) bool {
	for depth := range path {
		if string(doc.Get(append(slices.Clone(path[:depth+1]), "enabled")...)) == "false" {
			return true
		}
	}
	return false
}

// overruled words what the user has added to peon's entries, and installing takes out again.
func (f jsonHooks) overruled(doc *jsonedit.Document, r registration) (notes []string) {
	for _, h := range f.handlers(doc) {
		c := r.recognise(h.command)
		if c.binary == "" || c.isUsers() || f.entry == nil {
			continue
		}
		own := literal(f.entry(hook{event: c.event}, r).value)
		for _, member := range gjson.GetBytes(doc.Get(h.path...), "@keys").Array() {
			if !strings.Contains(own, member.Raw+":") {
				notes = addOnce(notes, fmt.Sprintf("%s, which you added to peon's hook, is taken out; to keep it, name peon through ~ or $HOME.", member.Raw))
			}
		}
	}
	return notes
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
	vacant := f.vacancies(doc)
	served := f.keepOrDelete(doc, wanted, r)
	for _, event := range order {
		entry, put := wanted[event], doc.Append
		place := append([]string{f.key()}, entry.place...)
		if entry.named {
			put = doc.Set
		} else if vacant[event] != nil && isVacant(doc, vacant[event]) {
			put, place = doc.Set, vacant[event]
		}
		if !served[event] {
			if err := put(place, entry.value); err != nil {
				return nil, err
			}
		}
	}
	return doc.Bytes(), nil
}

// keepOrDelete leaves one hook of peon's for each wanted event that has any, in its place, and none of peon-ping's.
// Those that the user wrote all stay. It returns the events that have a hook.
func (f jsonHooks) keepOrDelete(doc *jsonedit.Document, wanted map[string]jsonHook, r registration) (served map[string]bool) {
	served = map[string]bool{}
	eventOf := func(h handler, c call) string {
		if f.usesListStyle(doc) {
			return ""
		}
		return cmp.Or(c.event, h.listedUnder())
	}
	handlers := f.handlers(doc)
	for _, h := range handlers {
		if c := r.recognise(h.command); c.isUsers() {
			served[eventOf(h, c)] = true
		}
	}
	var kept [][]string
	for _, h := range handlers {
		c := r.recognise(h.command)
		event := eventOf(h, c)
		if entry, ok := wanted[event]; ok && c.binary != "" && !served[event] {
			if path := update(doc, h, entry); path != nil {
				served[event], kept = true, append(kept, path)
			}
		}
	}
	f.deleteWhere(doc, func(h handler) bool {
		c := r.recognise(h.command)
		if c.binary == "" {
			return peonping.InCommand(h.command)
		}
		return !c.isUsers() && !slices.ContainsFunc(kept, func(path []string) bool { return startsWith(h.path, path) })
	})
	return served
}

// vacancies finds, for each event, a group that was emptied to keep those after it in their places.
func (f jsonHooks) vacancies(doc *jsonedit.Document) map[string][]string {
	vacant := map[string][]string{}
	for event, groups := range gjson.ParseBytes(doc.Get(f.key())).Map() {
		for i := range groups.Array() {
			if path := []string{f.key(), event, strconv.Itoa(i)}; f.byPosition && isVacant(doc, path) {
				vacant[event] = path
			}
		}
	}
	return vacant
}

func isVacant(doc *jsonedit.Document, group []string) bool {
	return string(doc.Get(append(slices.Clone(group), "hooks")...)) == "[]"
}

func startsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// update brings the entry that holds h up to date, and returns its path.
// It returns nil for one that is in the wrong list. In a group that has other commands too, only h changes.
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
		group, _ := entry.value["hooks"].([]object)
		if len(group) != 1 || !h.isGrouped() {
			return nil
		}
		path, entry.value = h.path, group[0]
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
		switch {
		case !matches(h):
		case f.byPosition && h.isGrouped() && isFollowed(doc, h.path[:3]):
			doc.Delete(h.path...) // its group stays, even if empty
		default:
			deleteHandler(doc, h.path)
		}
	}
}

// isFollowed reports whether another item comes after the one at path.
func isFollowed(doc *jsonedit.Document, path []string) bool {
	last := len(path) - 1
	index, _ := strconv.Atoi(path[last])
	return doc.Get(append(slices.Clone(path[:last]), strconv.Itoa(index+1))...) != nil
}

func (f jsonHooks) remove(text, original []byte, r registration) ([]byte, error) {
	doc, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	reinstalled := slices.ContainsFunc(f.handlers(doc), func(h handler) bool { return peonping.InCommand(h.command) })
	f.deleteWhere(doc, func(h handler) bool { return r.recognise(h.command).isRemovable() })
	if old, err := jsonedit.Parse(original); err == nil && !reinstalled {
		f.deleteWhere(old, func(h handler) bool { return !peonping.InCommand(h.command) })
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
		if _, err := strconv.Atoi(path[len(path)-1]); err == nil && !isVacant(doc, path) {
			put, place = doc.Append, path[:len(path)-1]
		}
		if err := put(place, old.Get(path...)); err != nil {
			return err
		}
	}
	return nil
}
