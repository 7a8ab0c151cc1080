package wait

import "peon/internal/event"

// KeyOfReport names a report's session on its machine.
func KeyOfReport(r event.Report) string { return sessionKey(r.Agent, r.Session, r.Dir) }

// KeyOfEvent names an event's session on its machine.
func KeyOfEvent(e event.Event) string { return sessionKey(e.Agent, e.Session, e.Dir) }

// sessionKey makes one session for each directory of the events that have no id.
func sessionKey(agent, session, dir string) string {
	if session == "" {
		return event.Line(agent+"@"+dir, event.MaxText)
	}
	return event.Line(agent+"/"+event.Line(session, event.MaxName), event.MaxText)
}
