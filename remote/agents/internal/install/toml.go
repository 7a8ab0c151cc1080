package install

import (
	"errors"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/tidwall/gjson"
)

// A table is a TOML header and its settings. The first table of a file has no header.
type table struct {
	span
	header   string
	settings map[string]span
}

// tables finds a TOML file's structure. It follows strings and brackets only to know where a value ends.
func (f *lineFile) tables() ([]table, error) {
	tables := []table{{settings: map[string]span{}}}
	var open openValue
	key := ""
	for i, line := range f.lines {
		current := &tables[len(tables)-1]
		line = strings.TrimSpace(line)
		switch {
		case open != openValue{}:
			current.settings[key] = span{current.settings[key].from, i + 1}
		case isBlankOrComment(line):
			continue
		case line[0] == '[':
			tables = append(tables, table{span{i, i + 1}, line[:strings.LastIndexByte(line, ']')+1], map[string]span{}})
			continue
		default:
			name, _, _ := strings.Cut(line, "=")
			key = strings.Trim(name, " \t\"'")
			current.settings[key] = span{i, i + 1}
		}
		current.to = i + 1
		open.follow(line)
	}
	if open != (openValue{}) {
		return nil, errors.New("the value of " + key + " never ends; mend the file and try again")
	}
	return tables, nil
}

// An openValue is what must still be closed at the end of a line.
type openValue struct {
	quote    string
	brackets int
}

func (o *openValue) follow(line string) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case o.quote != "" && strings.HasPrefix(line[i:], o.quote):
			i, o.quote = i+len(o.quote)-1, ""
		case o.quote != "":
			if c == '\\' && o.quote[0] == '"' {
				i++
			}
		case c == '#':
			return
		case c == '"' || c == '\'':
			o.quote = string(c)
			if strings.HasPrefix(line[i:], strings.Repeat(o.quote, 3)) {
				i, o.quote = i+2, line[i:i+3]
			}
		case c == '[' || c == '{':
			o.brackets++
		case c == ']' || c == '}':
			o.brackets--
		}
	}
}

func (f *lineFile) value(t table, key string) string {
	_, value, _ := strings.Cut(f.text(t.settings[key]), "=")
	return strings.TrimSpace(value)
}

// kimiHooks is Kimi's config.toml, with a [[hooks]] table for each event.
type kimiHooks struct{}

func (kimiHooks) examine(text []byte, r registration) (found finding, err error) {
	f := splitLines(text)
	tables, err := f.tables()
	var events []string
	for _, t := range tables {
		if t.header == "[[hooks]]" {
			events = append(events, found.note(unquote(f.value(t, "command")), r))
		}
	}
	found.problem = r.missing(events)
	return found, err
}

func (k kimiHooks) add(text []byte, r registration) ([]byte, error) {
	f := splitLines(text)
	tables, err := f.tables()
	if err != nil {
		return nil, err
	}
	if inline := f.value(tables[0], "hooks"); inline != "" && !strings.HasPrefix(strings.Join(strings.Fields(inline), ""), "[]") {
		return nil, errors.New("its hooks are an inline list; write them as [[hooks]] tables and try again")
	}
	f.setAside(tables[0].settings["hooks"])
	var own, wanted []string
	for _, t := range tables {
		if command := unquote(f.value(t, "command")); t.header == "[[hooks]]" && r.isOwn(command) {
			own = append(own, command)
		} else if t.header == "[[hooks]]" && isPeonPing(command) {
			f.setAside(t.span)
		}
	}
	for _, h := range r.hooks {
		wanted = append(wanted, r.command(h.event))
	}
	if !slices.Equal(own, wanted) {
		k.deleteOwn(f, tables, r)
		for _, h := range r.hooks {
			f.append("", "[[hooks]]", "event = "+literal(h.event), "command = "+literal(r.command(h.event)), "timeout = 10")
		}
	}
	return f.bytes(), nil
}

func (kimiHooks) deleteOwn(f *lineFile, tables []table, r registration) (othersRemain bool) {
	for _, t := range slices.Backward(tables) {
		switch {
		case t.header != "[[hooks]]":
		case r.isOwn(unquote(f.value(t, "command"))):
			if t.from > 0 && strings.TrimSpace(f.lines[t.from-1]) == "" {
				t.from--
			}
			f.replace(t.span)
		default:
			othersRemain = true
		}
	}
	return othersRemain
}

func (k kimiHooks) remove(text, original []byte, r registration) ([]byte, error) {
	f := splitLines(text)
	tables, err := f.tables()
	othersRemain := k.deleteOwn(f, tables, r)
	// An empty inline list cannot stand beside tables that were added since.
	f.bringBack(func(line string) bool { return !othersRemain || !strings.HasPrefix(line, "hooks") })
	return f.result(original), err
}

// codexConfig is Codex's config.toml. peon's hooks are not in it, but peon-ping's may be: as tables, or as the older
// notify setting. That one needs no trust, so peon takes it over and alerts go on without a gap.
type codexConfig struct{}

func (codexConfig) notify(f *lineFile, top table) string {
	value := f.value(top, "notify")
	if isPeonPing(value) {
		return value
	}
	var words []string
	for _, word := range gjson.Parse(value).Array() {
		words = append(words, word.Str)
	}
	return shellquote.Join(words...)
}

func (c codexConfig) examine(text []byte, r registration) (found finding, err error) {
	f := splitLines(text)
	tables, err := f.tables()
	if err != nil {
		return found, err
	}
	found.note(c.notify(f, tables[0]), r)
	found.peonPing = found.peonPing || slices.ContainsFunc(tables, func(t table) bool { return c.runsPeonPing(f, t) })
	found.setAside = strings.Contains(string(text), setAside)
	return found, nil
}

func (codexConfig) runsPeonPing(f *lineFile, t table) bool {
	return strings.HasPrefix(t.header, "[[hooks.") && isPeonPing(f.text(t.span))
}

func (c codexConfig) add(text []byte, r registration) ([]byte, error) {
	f := splitLines(text)
	tables, err := f.tables()
	if err != nil {
		return nil, err
	}
	// A group's commands are the tables after it, and it goes only if they all do.
	commands, replaced := 0, 0
	for _, t := range slices.Backward(tables) {
		isCommand, theirs := strings.HasSuffix(t.header, ".hooks]]"), c.runsPeonPing(f, t)
		if theirs || !isCommand && commands > 0 && replaced == commands && strings.HasPrefix(t.header, "[[hooks.") {
			f.setAside(t.span)
		}
		commands++
		if theirs {
			replaced++
		}
		if !isCommand {
			commands, replaced = 0, 0
		}
	}
	setting, own := tables[0].settings["notify"], "notify = "+literal([]string{r.binary, "hook", r.agent})
	switch command := c.notify(f, tables[0]); {
	case isPeonPing(command):
		f.setAside(setting)
		f.replace(span{setting.to, setting.to}, own)
	case r.isOwn(command) && c.tookOver(f, setting):
		f.replace(setting, own)
	}
	return f.bytes(), nil
}

// tookOver tells the notify setting that peon wrote from one that the user did.
func (codexConfig) tookOver(f *lineFile, setting span) bool {
	return setting.from > 0 && strings.HasPrefix(f.lines[setting.from-1], setAside)
}

func (c codexConfig) remove(text, _ []byte, _ registration) ([]byte, error) {
	f := splitLines(text)
	tables, err := f.tables()
	if err != nil {
		return nil, err
	}
	if setting := tables[0].settings["notify"]; c.tookOver(f, setting) {
		f.replace(setting)
	}
	f.bringBack(func(string) bool { return true })
	return f.bytes(), nil
}
