package inbox

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"peon/internal/event"
	"peon/internal/wait"
)

// unreportedPrefix begins the id of a wait that only a session's state told of.
const unreportedPrefix = "unreported-"

// Infer follows the events of an origin that does not tell its waits. None of those is ever sure.
func (f *Feed) Infer(e event.Event, age time.Duration) {
	opens := e.Kind.Waits() && (e.Kind != event.Reminder || e.Quiet == "")
	if !opens && !e.Settles {
		return
	}
	key := wait.KeyOfEvent(e)
	f.change(func(in *Inbox, o *origin) {
		since := in.Now().Add(-age).Round(time.Millisecond)
		next := session{Session: event.Session{ID: e.Session, Agent: e.Agent, Project: e.Project, Chat: e.Chat}, Since: since}
		if known := o.Sessions[key]; known != nil {
			next = *known
		}
		switch {
		case e.Kind == event.Ended:
			in.put(o, key, nil)
			return
		case !opens && len(next.Waits) == 0:
			return
		case !opens:
			next.Waits, next.State, next.Wants, next.Since = nil, e.State, "", since
		default:
			opened := Wait{wait.Wait{ID: e.ID, Kind: wait.KindOf(e.State), Tool: e.Tool, Summary: e.Detail, Quiet: e.Quiet != ""}, since}
			next.Waits = slices.DeleteFunc(slices.Clone(next.Waits), func(w Wait) bool {
				return w.ID == e.ID || strings.HasPrefix(w.ID, unreportedPrefix)
			})
			next.Waits = append(next.Waits[max(0, len(next.Waits)+1-wait.MaxPerSession):], opened)
			next.State, next.Wants, next.Since = next.Waits[0].Kind.State(), next.Waits[0].Wants(), next.Waits[0].Since
		}
		in.put(o, key, &next)
	})
}

// inferWaits returns which of the known waits a session still has. Its origin names only the oldest.
func inferWaits(sessionID string, s session, known []Wait) []Wait {
	if !s.State.Waiting() {
		return nil
	}
	if oldest := slices.IndexFunc(known, func(w Wait) bool { return event.Line(w.Wants(), event.MaxText) == s.Wants }); oldest >= 0 {
		return slices.Clone(known[oldest:])
	}
	id := fmt.Sprintf("%s%x-%d", unreportedPrefix, crc32.ChecksumIEEE([]byte(sessionID)), s.Since.UnixMilli())
	return []Wait{{wait.Wait{ID: id, Kind: wait.KindOf(s.State), Summary: s.Wants}, s.Since}}
}
