package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"peon/internal/disk"
	"peon/internal/jsonedit"
)

// A site is where an agent that is started in one directory finds its settings.
type site struct {
	user, project string   // its config folders; project is empty if there is none
	system        string   // what administrators' paths start with; empty but in tests
	commands      []string // peon's, as they are registered
}

func (s Setup) site(a agent, commands []string) site {
	here := site{user: a.folders(s.Paths.Home)[0], system: s.system, commands: commands}
	if dir := cmp.Or(s.Project, s.Dir); dir != "" && dir != s.Paths.Home && a.projectFolder != "" {
		here.project = filepath.Join(dir, a.projectFolder)
	}
	return here
}

// An obstacle returns the setting of an agent's own that keeps peon's hooks from running, with the cure, or nothing.
type obstacle func(site) string

// layers are an agent's settings files, the one that wins first.
type layers []layer

type layer struct {
	path   string
	values object
}

// readSettings decodes a JSON or TOML file. One that is missing or broken holds nothing.
func readSettings(path string) (values object) {
	text, _ := readIfThere(path)
	if filepath.Ext(path) == ".toml" {
		f, _ := parseTOML(text)
		return f.values
	}
	if doc, err := jsonedit.Parse(text); err == nil {
		_ = json.Unmarshal(doc.Get(), &values)
	}
	return values
}

// readLayers reads those of the files that are in a folder.
func readLayers(folder string, names ...string) (found layers) {
	for _, name := range names {
		if path := filepath.Join(folder, name); folder != "" && disk.Exists(path) {
			found = append(found, layer{path, readSettings(path)})
		}
	}
	return found
}

// find returns the value in force for a dotted key, or for its older names, and words where it is set.
func (l layers) find(keys ...string) (value any, where string) {
	for _, file := range l {
		for _, key := range keys {
			if value = at(file.values, strings.Split(key, ".")...); value != nil {
				return value, fmt.Sprintf("%s: %s is %s", file.path, key, literal(value))
			}
		}
	}
	return nil, ""
}

// off words a setting that has the value that stops hooks.
func (l layers) off(stopping bool, keys ...string) string {
	if value, where := l.find(keys...); value == stopping {
		return where + ", so peon's hooks are switched off; take that out, or have it taken out"
	}
	return ""
}

// silenced words a variable that the settings give to the agent, and that stops hooks or peon.
func (l layers) silenced(keys ...string) string {
	for _, key := range keys {
		if value, where := l.find(key); value != nil && !oneOf(strings.ToLower(fmt.Sprint(value)), "", "0", "false") {
			return where + ", so peon's hooks are switched off; take that out"
		}
	}
	return ""
}

// managed returns the folder of an administrator's settings on this system.
func (s site) managed(linux, macOS, windows string) string {
	return s.system + cmp.Or(map[string]string{"darwin": macOS, "windows": windows}[runtime.GOOS], linux)
}

func claudeObstacle(s site) string {
	folder := s.managed("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	var names []string
	dropIns, _ := os.ReadDir(filepath.Join(folder, "managed-settings.d"))
	for _, entry := range slices.Backward(dropIns) {
		if filepath.Ext(entry.Name()) == ".json" {
			names = append(names, "managed-settings.d/"+entry.Name())
		}
	}
	managed := readLayers(folder, append(names, "managed-settings.json")...)
	all := slices.Concat(managed, readLayers(s.project, "settings.local.json", "settings.json"), readLayers(s.user, "settings.json"))
	return cmp.Or(all.off(true, "disableAllHooks"), managed.off(true, "allowManagedHooksOnly"),
		all.silenced("env.CLAUDE_CODE_SIMPLE", "env.PEON_DISABLE", "env.CLAUDE_NOTIFIER_DISABLE"))
}

func codexObstacle(s site) string {
	managed := readLayers(s.managed("/etc/codex", "/etc/codex", `C:\ProgramData\OpenAI\Codex`), "requirements.toml", "managed_config.toml")
	all := slices.Concat(managed, readLayers(s.project, "config.toml"), readLayers(s.user, "config.toml"))
	return cmp.Or(all.off(false, "features.hooks", "features.codex_hooks"), managed.off(true, "allow_managed_hooks_only"))
}

// geminiObstacle serves Gemini CLI and the agents that were forked from it.
func geminiObstacle(linux, other string) obstacle {
	return func(s site) string {
		folder := s.managed("/etc/"+linux, "/Library/Application Support/"+other, `C:\ProgramData\`+linux)
		all := slices.Concat(readLayers(folder, "settings.json"), readLayers(s.project, "settings.json"),
			readLayers(s.user, "settings.json"), readLayers(folder, "system-defaults.json"))
		for _, file := range all { // these lists add up
			for _, name := range listAt(file.values, "hooksConfig", "disabled") {
				if command, _ := name.(string); slices.Contains(s.commands, command) {
					return fmt.Sprintf("%s: hooksConfig.disabled has switched off %s; take it out of that list", file.path, command)
				}
			}
		}
		return cmp.Or(all.off(false, "hooksConfig.enabled"), all.off(true, "disableAllHooks"))
	}
}

func copilotObstacle(s site) string {
	return slices.Concat(readLayers(s.project, "copilot/settings.local.json", "copilot/settings.json"),
		readLayers(s.user, "settings.json", "config.json", "hooks/peon.json")).off(true, "disableAllHooks")
}

// piObstacle reads Pi's list of extensions, where -PATH excludes one, and !PATTERN does unless +PATH includes it.
func piObstacle(s site) string {
	const own = "extensions/peon.ts"
	file := filepath.Join(s.user, "settings.json")
	marks := map[string]string{}
	for _, entry := range listAt(readSettings(file), "extensions") {
		text := cmp.Or(fmt.Sprint(entry), " ")
		pattern := strings.TrimPrefix(text[1:], "./")
		matches := func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		}
		if matches(own) || pattern == filepath.Join(s.user, own) || text[0] == '!' && matches(path.Base(own)) {
			marks[text[:1]] = text
		}
	}
	if marks["-"] == "" && (marks["!"] == "" || marks["+"] != "") {
		return ""
	}
	return fmt.Sprintf("%s: %q in extensions has switched off peon's; take it out", file, cmp.Or(marks["-"], marks["!"]))
}

// claudeRefuses says why Claude Code ignores the whole of a settings file that peon can read.
func claudeRefuses(text []byte) string {
	if plain, _ := disk.Text(text); !json.Valid(plain) {
		return "it has a comment or a trailing comma, so Claude Code ignores all of it; take that out"
	}
	return ""
}

// codexRefuses is the same for Codex's hooks.json.
func codexRefuses(text []byte) string {
	var members object
	if json.Unmarshal(text, &members) != nil {
		return "it has a comment, a trailing comma or a byte order mark, so Codex ignores all of it; take that out"
	}
	delete(members, "hooks")
	delete(members, "description")
	if len(members) > 0 {
		return `it has a key other than "hooks" and "description", so Codex ignores all of it; take that out`
	}
	return ""
}
