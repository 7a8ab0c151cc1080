package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// A Word is text that people also write as a number, such as a priority or a chat id.
type Word string

// UnmarshalJSON accepts a string or a number.
func (w *Word) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*string)(w))
	}
	return json.Unmarshal(data, (*json.Number)(w))
}

// A NameMap is a JSON object of patterns and names. It keeps its order, because the first match wins.
type NameMap []NamedPattern

// A NamedPattern gives a project name to the directories that match.
type NamedPattern struct{ Pattern, Name string }

// UnmarshalJSON reads an object in order.
func (m *NameMap) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errors.New("not an object")
	}
	*m = nil
	for decoder.More() {
		pattern, err := decoder.Token()
		if err != nil {
			return err
		}
		entry := NamedPattern{Pattern: fmt.Sprint(pattern)}
		if err := decoder.Decode(&entry.Name); err != nil {
			return err
		}
		*m = append(*m, entry)
	}
	return nil
}

// MarshalJSON writes an object in order.
func (m NameMap) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(m))
	for i, entry := range m {
		pattern, _ := json.Marshal(entry.Pattern)
		name, _ := json.Marshal(entry.Name)
		members[i] = fmt.Appendf(nil, "%s:%s", pattern, name)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
