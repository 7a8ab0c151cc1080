package listing

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"peon/internal/event"
)

// A Match is the session that WHICH names, with the wait if it named that.
type Match struct {
	Session Session
	Wait    *Wait
}

// ErrNoMatch means that WHICH names nothing that is listed.
var ErrNoMatch = errors.New(`"peon sessions" lists those that are running`)

// Find returns what which names: a wait's id, or a session's id, number, project, project@host or host.
// If that fits more than one, the error lists them.
func Find(sessions []Session, which string) (Match, error) {
	var matches []Match
	for _, s := range sessions {
		if i := slices.IndexFunc(s.Waits, func(w Wait) bool { return w.ID == which }); i >= 0 {
			matches = append(matches, Match{s, &s.Waits[i]})
		} else if s.isCalled(which) {
			matches = append(matches, Match{Session: s})
		}
	}
	switch len(matches) {
	case 0:
		return Match{}, fmt.Errorf("no session or open request is called %q; %w", event.Line(which, event.MaxName), ErrNoMatch)
	case 1:
		return matches[0], nil
	}
	lines := []string{fmt.Sprintf("%q fits %d sessions, so nothing was done; give one's number, as '#N':", which, len(matches))}
	for _, m := range matches {
		s := m.Session
		lines = append(lines, fmt.Sprintf("  #%d  %s", s.Number, event.Join("  ", s.Name(), s.Agent, string(s.State), event.Line(s.Wants, 60))))
	}
	return Match{}, errors.New(strings.Join(lines, "\n"))
}

func (s Session) isCalled(which string) bool {
	if which == "" {
		return false
	}
	number := strconv.Itoa(s.Number)
	return slices.Contains([]string{s.ID, s.Session, number, "#" + number}, which) ||
		slices.ContainsFunc([]string{s.Project, s.Name(), s.Host}, func(name string) bool { return strings.EqualFold(name, which) })
}

// Longest returns the session that has needed its person for longest, of those that can be reached.
func Longest(sessions []Session) (Session, error) {
	i := slices.IndexFunc(sessions, func(s Session) bool { return s.Reachable && (s.Waiting || s.Finished()) })
	if i < 0 {
		return Session{}, errors.New("no session is waiting")
	}
	return sessions[i], nil
}
