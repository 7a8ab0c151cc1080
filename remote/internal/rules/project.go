package rules

import (
	"path/filepath"

	"peon/internal/event"
)

// ProjectDir returns the directory that a report about the session belongs to. An agent's working directory follows its
// shell, so only a new start, or a prompt that is typed outside the project, moves a session.
func (s Session) ProjectDir(r event.Report) string {
	below, err := filepath.Rel(s.Dir, r.Dir)
	inside := err == nil && filepath.IsLocal(below)
	switch {
	case s.Dir == "", r.Kind == event.Started && r.Source != "compact", r.Kind == event.Message, r.Kind == event.Test:
		return r.Dir
	case inside, s.Turn != nil && r.Kind != event.Prompted:
		return s.Dir
	}
	return r.Dir
}
