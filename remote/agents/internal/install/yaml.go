package install

import (
	"errors"
	"slices"
	"strings"
)

// rovoHooks is Rovo Dev's config.yml, where eventHooks.events lists a name and commands for each event.
type rovoHooks struct{}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// member finds a key among lines of YAML. It returns the key's line and those that belong to it, and any value
// written on its line.
func (f *lineFile) member(within span, key string) (s span, inline string, found bool) {
	depth := -1
	for i := within.from; i < within.to; i++ {
		line := f.lines[i]
		if isBlankOrComment(line) {
			continue
		}
		if depth < 0 {
			depth = indentOf(line)
		}
		value, isKey := strings.CutPrefix(strings.TrimSpace(line), key+":")
		switch {
		case found && (indentOf(line) < depth || indentOf(line) == depth && line[depth] != '-'):
			return f.trimmed(span{s.from, i}), inline, true
		case !found && isKey && indentOf(line) == depth:
			inline, _, _ = strings.Cut(value, " #")
			s, inline, found = span{i, within.to}, strings.TrimSpace(inline), true
		}
	}
	return f.trimmed(s), inline, found
}

// An item is one entry of the list of events, with its command lines by line number.
type item struct {
	span
	commands map[int]string
}

func (rovoHooks) items(f *lineFile) (items []item) {
	section, _, _ := f.member(span{0, len(f.lines)}, "eventHooks")
	list, _, _ := f.member(span{section.from + 1, section.to}, "events")
	for i := list.from + 1; i < list.to; i++ {
		line := f.lines[i]
		if isBlankOrComment(line) {
			continue
		}
		if len(items) == 0 || indentOf(line) <= indentOf(f.lines[items[0].from]) {
			items = append(items, item{span{from: i}, map[int]string{}})
		}
		current := &items[len(items)-1]
		current.to = i + 1
		if command, ok := strings.CutPrefix(strings.TrimLeft(line, " -"), "command:"); ok {
			current.commands[i] = unquote(command)
		}
	}
	return items
}

// each calls edit, from the end of the file, on every matching command, or on its whole item if it has no other.
func (y rovoHooks) each(f *lineFile, matches func(command string) bool, edit func(span)) {
	for _, entry := range slices.Backward(y.items(f)) {
		for i := entry.to - 1; i >= entry.from; i-- {
			if !matches(entry.commands[i]) {
				continue
			}
			delete(entry.commands, i)
			if len(entry.commands) == 0 {
				edit(entry.span)
				break
			}
			edit(span{i, i + 1})
			entry.to = i
		}
	}
}

func (y rovoHooks) examine(text []byte, r registration) (found finding, _ error) {
	var events []string
	for _, entry := range y.items(splitLines(text)) {
		for _, command := range entry.commands {
			events = append(events, found.note(command, r))
		}
	}
	found.problem = r.missing(events)
	return found, nil
}

func (y rovoHooks) add(text []byte, r registration) ([]byte, error) {
	if found, _ := y.examine(text, r); found.binary == r.binary && found.problem == "" && !found.peonPing {
		return text, nil
	}
	f := splitLines(text)
	y.each(f, r.isOwn, func(s span) { f.replace(s) })
	section, err := y.open(f, span{0, len(f.lines)}, "eventHooks", "")
	if err != nil {
		return nil, err
	}
	indent := "  "
	if first := f.text(span{section.from + 1, section.to}); first != "" {
		indent = first[:indentOf(first)]
	}
	list, err := y.open(f, span{section.from + 1, section.to}, "events", indent)
	if err != nil {
		return nil, err
	}
	indent += "  "
	if list.to > list.from+1 {
		first := f.text(span{list.from + 1, list.to})
		indent = first[:indentOf(first)]
	}
	var lines []string
	for _, h := range r.hooks {
		lines = append(lines, indent+"- name: "+h.event, indent+"  commands:", indent+"    - command: "+literal(r.command(h.event)))
	}
	f.replace(span{list.to, list.to}, lines...)
	y.each(f, isPeonPing, f.setAside)
	return f.bytes(), nil
}

// open returns a key that lines can be added under, after adding it or clearing its empty value if need be.
func (rovoHooks) open(f *lineFile, within span, key, indent string) (span, error) {
	s, inline, found := f.member(within, key)
	switch {
	case !found:
		f.replace(span{within.to, within.to}, indent+key+":")
		return span{within.to, within.to + 1}, nil
	case oneOf(inline, "[]", "{}", "null", "~"):
		f.lines[s.from] = strings.Replace(f.lines[s.from], " "+inline, "", 1)
	case inline != "":
		return s, errors.New(key + " is written on one line; write it as a block and try again")
	}
	return s, nil
}

func (y rovoHooks) remove(text, original []byte, r registration) ([]byte, error) {
	f := splitLines(text)
	y.each(f, r.isOwn, func(s span) { f.replace(s) })
	f.bringBack(func(string) bool { return true })
	section, _, _ := f.member(span{0, len(f.lines)}, "eventHooks")
	if list, inline, found := f.member(span{section.from + 1, section.to}, "events"); found && inline == "" && list.to == list.from+1 {
		f.lines[list.from] = strings.Replace(f.lines[list.from], "events:", "events: []", 1)
	}
	return f.result(original), nil
}
