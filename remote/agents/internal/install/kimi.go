package install

import (
	"errors"
	"slices"
	"strings"

	"peon/internal/peonping"
)

// kimiHooks is Kimi's config.toml, with a [[hooks]] table for each event.
type kimiHooks struct{}

func (kimiHooks) examine(text []byte, r registration) (found finding, err error) {
	f, err := parseTOML(text)
	for _, entry := range listAt(f.values, "hooks") {
		found.note(textAt(entry, "command"), textAt(entry, "event"), r)
	}
	found.problem = r.missing(found.events)
	return found, err
}

// A kimiHook is one [[hooks]] table.
type kimiHook struct {
	span
	event, matcher, command string
}

func (kimiHooks) entries(f tomlFile) (entries []kimiHook) {
	for _, t := range f.tables {
		if !slices.Equal(t.name, []string{"hooks"}) {
			continue
		}
		for _, entry := range listAt(f.decode(t.span), "hooks") {
			entries = append(entries, kimiHook{t.span, textAt(entry, "event"), textAt(entry, "matcher"), textAt(entry, "command")})
		}
	}
	return entries
}

func (k kimiHooks) add(text []byte, r registration) ([]byte, error) {
	f, err := parseTOML(text)
	if err != nil {
		return nil, err
	}
	entries := k.entries(f)
	if len(entries) == 0 && len(listAt(f.values, "hooks")) > 0 {
		return k.keepInlineList(text, r)
	}
	f.setAside(f.tables[0].setting("hooks").span)
	served := map[string]bool{}
	for _, entry := range entries {
		served[entry.event] = served[entry.event] || r.recognise(entry.command).isUsers()
	}
	for _, entry := range slices.Backward(entries) {
		switch c := r.recognise(entry.command); {
		case c.isUsers():
		case r.wants(entry.event) && !served[entry.event] && entry.command == r.command(entry.event):
			served[entry.event] = true
			if h := r.hooks[slices.IndexFunc(r.hooks, func(h hook) bool { return h.event == entry.event })]; h.matcher != entry.matcher {
				f.replace(entry.span, k.table(h, r)...)
			}
		case c.binary != "":
			k.delete(f, entry)
		case peonping.InCommand(entry.command):
			f.setAside(entry.span)
		}
	}
	for _, h := range r.hooks {
		if !served[h.event] {
			f.append(append([]string{""}, k.table(h, r)...)...)
		}
	}
	return f.bytes(), nil
}

func (kimiHooks) table(h hook, r registration) []string {
	lines := []string{"[[hooks]]", "event = " + literal(h.event), "command = " + literal(r.command(h.event)), "timeout = 10"}
	if h.matcher != "" {
		lines = append(lines, "matcher = "+literal(h.matcher))
	}
	return lines
}

var errInlineList = errors.New("its hooks are an inline list; write them as [[hooks]] tables and try again")

// keepInlineList accepts a list that needs no change, since peon edits only tables.
func (k kimiHooks) keepInlineList(text []byte, r registration) ([]byte, error) {
	if found, _ := k.examine(text, r); found.works && found.problem == "" && !found.peonPing {
		return text, nil
	}
	return nil, errInlineList
}

// delete takes along the blank line that add puts first.
func (kimiHooks) delete(f tomlFile, entry kimiHook) {
	if entry.from > 0 && strings.TrimSpace(f.lines[entry.from-1]) == "" {
		entry.from--
	}
	f.replace(entry.span)
}

func (k kimiHooks) remove(text, original []byte, r registration) ([]byte, error) {
	f, err := parseTOML(text)
	if err != nil {
		return nil, err
	}
	entries, othersRemain := k.entries(f), false
	if len(entries) == 0 && len(listAt(f.values, "hooks")) > 0 {
		return nil, errInlineList
	}
	for _, entry := range slices.Backward(entries) {
		if r.recognise(entry.command).isRemovable() {
			k.delete(f, entry)
		} else {
			othersRemain = true
		}
	}
	// An empty inline list cannot stand beside tables that were added since.
	f.bringBack(func(line string) bool {
		return !othersRemain || !strings.HasPrefix(strings.TrimLeft(line, " \t\"'"), "hooks")
	})
	return f.result(original), nil
}
