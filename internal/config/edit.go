package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"peon/internal/disk"
	"peon/internal/jsonedit"
	"peon/internal/spelling"
)

// Edit changes config.json in place, safely beside other writers. change is given the file and the settings that it
// holds now. Nothing is written if the file does not parse, or if the change would add a wrong value.
func Edit(paths Paths, change func(doc *jsonedit.Document, current Settings) error) error {
	return disk.Locked(paths.Stored("config.lock"), func() error {
		data, err := readOwn(paths)
		var doc *jsonedit.Document
		if err == nil {
			doc, err = parseDocument(data)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; the file was left as it is, so mend it first, or run \"peon config restore\"", paths.Config(), err)
		}
		before, err := Parse(data)
		if err != nil {
			return err
		}
		if err := change(doc, before.Settings); err != nil {
			return err
		}
		after, err := Parse(doc.Bytes())
		if err != nil {
			return err
		}
		for _, problem := range after.Errors {
			if !slices.ContainsFunc(before.Errors, func(old error) bool { return old.Error() == problem.Error() }) {
				return problem
			}
		}
		mode := disk.Mode(paths.Config(), 0o644)
		if after.Redacted().Mobile != after.Mobile {
			mode = disk.Private
		}
		if bytes.Equal(doc.Bytes(), data) && mode == disk.Mode(paths.Config(), 0) {
			return after.Remember(paths)
		}
		err = disk.Rewrite(paths.Config(), doc.Bytes(), mode)
		if errors.Is(err, disk.ErrReadOnly) {
			return fmt.Errorf("%w; wherever it comes from, %s", err, wordChange(before.Settings, after.Settings))
		}
		if err != nil {
			return err
		}
		return after.Remember(paths)
	})
}

// wordChange says what to do by hand. It names a secret's key, and leaves out its value.
func wordChange(before, after Settings) string {
	hidden := after.Redacted()
	old, shown := keysOf(&before), keysOf(&hidden)
	var changes []string
	for i, k := range keysOf(&after) {
		if !reflect.DeepEqual(old[i].value.Interface(), k.value.Interface()) {
			value, _ := json.Marshal(shown[i].value.Interface())
			changes = append(changes, fmt.Sprintf("%s to %s", k.name, value))
		}
	}
	if len(changes) == 0 {
		return "make the change there"
	}
	return "set " + strings.Join(changes, ", ")
}

// Set stores value under a dotted key, such as "tts.rate" or "categories.task.complete".
func Set(paths Paths, name string, value any) error {
	path, _, err := locate(name)
	if err != nil {
		return err
	}
	return Edit(paths, func(doc *jsonedit.Document, _ Settings) error { return doc.Set(path, value) })
}

// SetText is Set for a value typed on a command line: text where the key holds text, and JSON otherwise.
func SetText(paths Paths, name, text string) error {
	_, kind, err := locate(name)
	if err != nil {
		return err
	}
	if kind == reflect.String || !json.Valid([]byte(text)) {
		return Set(paths, name, text)
	}
	return Set(paths, name, json.RawMessage(text))
}

// Unset removes a dotted key, so that its default applies.
func Unset(paths Paths, name string) error {
	path, _, err := locate(name)
	if err != nil {
		return err
	}
	return Edit(paths, func(doc *jsonedit.Document, _ Settings) error {
		doc.Delete(path...)
		return nil
	})
}

// Get returns the JSON of one dotted key, or of a group such as "tts".
func (s Settings) Get(name string) (json.RawMessage, error) {
	path, _, err := locate(name)
	if err != nil {
		return nil, err
	}
	all, err := s.JSON()
	if err != nil {
		return nil, err
	}
	doc, err := jsonedit.Parse(all)
	if err != nil {
		return nil, err
	}
	if value := doc.Get(path...); value != nil {
		return value, nil
	}
	return nil, errors.New(name + " is not set")
}

// JSON returns every setting, with defaults spelt out.
func (s Settings) JSON() (json.RawMessage, error) {
	s.Categories = s.everyCategory()
	for _, k := range keysOf(&s) {
		if k.value.Kind() == reflect.Slice && k.value.IsNil() {
			k.value.Set(reflect.MakeSlice(k.value.Type(), 0, 0))
		} else if k.value.Kind() == reflect.Map && k.value.IsNil() {
			k.value.Set(reflect.MakeMap(k.value.Type()))
		}
	}
	return json.Marshal(s)
}

// Redacted returns s with its secrets hidden.
func (s Settings) Redacted() Settings {
	for _, k := range keysOf(&s) {
		if k.secret() && k.value.String() != "" {
			k.value.SetString("(hidden)")
		}
	}
	if scheme, rest, ok := strings.Cut(s.Mobile.Server, "://"); ok && strings.Contains(rest, "@") {
		s.Mobile.Server = scheme + "://(hidden)" + rest[strings.LastIndex(rest, "@"):]
	}
	return s
}

// locate turns a dotted name into a path in the file. Below a map, the rest of the name is one entry, dots and all.
func locate(name string) (path []string, kind reflect.Kind, err error) {
	for current, older := range olderNames {
		if name == older {
			name = current
		}
	}
	for _, k := range keysOf(new(Settings)) {
		entry, below := strings.CutPrefix(name, k.name+".")
		switch {
		case name == k.name:
			return strings.Split(name, "."), k.value.Kind(), nil
		case strings.HasPrefix(k.name, name+"."):
			return strings.Split(name, "."), reflect.Struct, nil
		case below && k.name == "categories" && !slices.Contains(categoryNames(), entry):
			return nil, 0, errors.New(spelling.Unknown("category", entry, categoryNames()))
		case below && k.value.Type() == reflect.TypeFor[NameMap]():
			return []string{k.name, entry}, reflect.String, nil
		case below && k.value.Kind() == reflect.Map:
			depth := 1
			for t := k.value.Type().Elem(); t.Kind() == reflect.Map; t = t.Elem() {
				depth++
			}
			return append(strings.Split(k.name, "."), strings.SplitN(entry, ".", depth)...), reflect.Map, nil
		}
	}
	if slices.Contains(retiredKeys, name) {
		return nil, 0, fmt.Errorf("%s has no effect in peon; docs/migrating.md says why", name)
	}
	return nil, 0, errors.New(spelling.Unknown("key", name, Keys()))
}

// IsSet reports whether the file itself has a top-level key.
func IsSet(paths Paths, name string) bool {
	data, _ := ReadFile(paths.Config())
	doc, err := jsonedit.Parse(data)
	return err == nil && doc.Get(name) != nil
}

// Modernise renames keys that the file still has under their older names, and returns those names.
func Modernise(paths Paths) (renamed []string, err error) {
	if !disk.Exists(paths.Config()) {
		return nil, nil
	}
	err = Edit(paths, func(doc *jsonedit.Document, current Settings) error {
		for name, older := range olderNames {
			if value := doc.Get(strings.Split(older, ".")...); value != nil {
				if doc.Get(name) == nil {
					if err := doc.Set([]string{name}, value); err != nil {
						return err
					}
				}
				doc.Delete(strings.Split(older, ".")...)
				renamed = append(renamed, older)
			}
		}
		if current.PackRotationMode != "agentskill" {
			return nil
		}
		renamed = append(renamed, "agentskill")
		return doc.Set([]string{"pack_rotation_mode"}, "session_override")
	})
	slices.Sort(renamed)
	return renamed, err
}
