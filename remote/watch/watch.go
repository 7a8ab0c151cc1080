// Package watch follows the files of agents that have no hooks, and reports what their hooks would have.
//
// It polls, which also works on network and WSL mounts, and for folders that do not exist yet.
package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"peon/internal/event"
	"peon/remote/agents"
)

const pollInterval = 500 * time.Millisecond

// A Watcher follows one agent's sessions. What was on disk when it was made is never reported.
type Watcher struct {
	agent    string
	source   source
	folder   string
	sessions map[string]*session
}

type session struct {
	path     string
	stamp    stamp
	changed  time.Time // zero once the session has come to rest
	follower follower
}

// A stamp differs whenever one of a session's files does.
type stamp struct{ size, modified int64 }

// A follower turns the changes to one session's file into hook events.
type follower interface {
	changed(path string) []notice
	// rested is called once the file has not changed for the source's quiet time.
	rested() []notice
}

// A notice is an event in Claude Code's shape.
type notice struct {
	Name  string `json:"hook_event_name"`
	ID    string `json:"session_id"`
	Dir   string `json:"cwd,omitempty"`
	Title string `json:"session_title,omitempty"`
	Reply string `json:"last_assistant_message,omitempty"`
	// guessed marks activity that may or may not be a prompt.
	guessed bool
}

// New starts to follow an agent. folder and quiet replace the agent's usual ones, unless they are zero.
func New(agent, home, folder string, quiet time.Duration) (*Watcher, error) {
	id, _ := event.AgentID(agent)
	known := sources(home)
	from, ok := known[id]
	if !ok {
		return nil, fmt.Errorf("cannot watch %q; choose from %s, or use \"peon install\" for agents with hooks",
			agent, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	if quiet < 0 {
		return nil, fmt.Errorf("the quiet time is %v; it must be positive", quiet)
	}
	w := &Watcher{agent: id, source: from, folder: from.folder}
	if folder != "" {
		w.folder = folder
	}
	if quiet != 0 {
		w.source.quiet = quiet
	}
	w.sessions = w.scan()
	for _, s := range w.sessions {
		s.follower = from.follow(s.path, true)
	}
	return w, nil
}

// Folder is where the watcher looks.
func (w *Watcher) Folder() string { return w.folder }

// Run hands each report to submit until ctx ends.
func (w *Watcher) Run(ctx context.Context, submit func(event.Report)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			for _, report := range w.poll(now) {
				submit(report)
			}
		}
	}
}

func (w *Watcher) scan() map[string]*session {
	found := map[string]*session{}
	for _, pattern := range w.source.patterns {
		names, _ := fs.Glob(os.DirFS(w.folder), pattern)
		for _, name := range names {
			path := filepath.Join(w.folder, name)
			info, err := os.Stat(path)
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			id := w.source.sessionID(path)
			if found[id] == nil {
				found[id] = &session{path: path}
			}
			found[id].stamp.size += info.Size()
			found[id].stamp.modified = max(found[id].stamp.modified, info.ModTime().UnixNano())
		}
	}
	return found
}

func (w *Watcher) poll(now time.Time) (reports []event.Report) {
	// A session whose file is missing is kept: it may be between the two steps of a save.
	found := w.scan()
	for _, id := range slices.Sorted(maps.Keys(found)) {
		var notices []notice
		s, latest := w.sessions[id], found[id]
		switch {
		case s == nil:
			s, w.sessions[id] = latest, latest
			s.follower, s.changed = w.source.follow(s.path, false), now
			notices = s.follower.changed(s.path)
		case s.stamp != latest.stamp:
			s.stamp, s.changed = latest.stamp, now
			notices = s.follower.changed(s.path)
		case !s.changed.IsZero() && now.Sub(s.changed) >= w.source.quiet:
			s.changed = time.Time{}
			notices = s.follower.rested()
		}
		for _, n := range notices {
			reports = append(reports, w.report(id, n))
		}
	}
	return reports
}

func (w *Watcher) report(id string, n notice) event.Report {
	n.ID = id
	payload, _ := json.Marshal(n)
	report, _ := agents.Parse(agents.Input{Args: []string{w.agent}, Payload: payload}) // a notice always parses
	report.Quiet = agents.Disabled(os.Getenv)
	if n.guessed {
		report.Kind = event.Busy
	}
	return report
}
