package install

import (
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"peon/internal/disk"
	"peon/internal/jsonedit"
)

const (
	trusted   = "trusted"
	untrusted = "untrusted"
)

// codexTrust reports whether the user has approved all of peon's entries in a hooks.json, as they now stand.
// Codex skips the others without a word.
func codexTrust(t target, hooks []byte, codexHome string) string {
	doc, err := jsonedit.Parse(hooks)
	if err != nil {
		return untrusted
	}
	text, _ := readIfThere(filepath.Join(codexHome, "config.toml"))
	config := splitLines(text)
	tables, _ := config.tables()
	approved := map[string]string{}
	for _, state := range tables {
		key, isState := strings.CutPrefix(strings.TrimSuffix(state.header, "]"), "[hooks.state.")
		if isState && !strings.HasPrefix(config.value(state, "enabled"), "false") {
			approved[unquote(key)] = unquote(config.value(state, "trusted_hash"))
		}
	}
	for _, h := range (jsonHooks{}).handlers(doc) {
		if len(h.path) != 5 || !t.isOwn(h.command) {
			continue
		}
		name := snakeCase(h.path[1])
		place := ":" + name + ":" + h.path[2] + ":" + h.path[4]
		hash := codexHash(name, gjson.GetBytes(doc.Get(h.path[:3]...), "matcher").Str, h.command, gjson.GetBytes(doc.Get(h.path...), "timeout").Int())
		if approved[t.path+place] != hash && approved[disk.Resolve(t.path)+place] != hash {
			return untrusted
		}
	}
	return trusted
}

// codexHash is how Codex identifies an entry: a digest of it as JSON with sorted keys.
func codexHash(event, matcher, command string, timeout int64) string {
	entry := object{
		"event_name": event,
		"hooks":      []object{{"async": false, "command": command, "timeout": timeout, "type": "command"}},
	}
	if matcher != "" {
		entry["matcher"] = matcher
	}
	return "sha256:" + digest([]byte(literal(entry)))
}

func snakeCase(name string) string {
	var snake strings.Builder
	for i, letter := range name {
		if i > 0 && unicode.IsUpper(letter) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}
