package rules

import (
	"cmp"
	"hash/crc32"
	"slices"

	"peon/internal/event"
)

func (s *step) finishTool() {
	r, session := s.report, &s.Session
	s.Event.State = event.Working
	if r.Kind == event.ToolFailed && r.Command {
		s.announce(event.TaskError, event.Errored, false)
	}
	if i := answeredBy(r, session.Waits); i >= 0 {
		answered := session.Waits[i].EventID
		s.answer(func(w Wait) bool { return w.EventID == answered })
	}
	turn := cmp.Or(session.Turn, new(Turn))
	if r.Command {
		turn.Commands++
	}
	file := crc32.ChecksumIEEE([]byte(r.Edited))
	if r.Edited != "" && r.Kind == event.ToolFinished && len(turn.Edited) < maxEdited && !slices.Contains(turn.Edited, file) {
		turn.Edited = append(turn.Edited, file)
	}
	if r.Command || r.Edited != "" {
		session.Turn = turn
	}
}

// answeredBy finds the wait for this very call or, failing that, the oldest for this tool whose call cannot be compared.
func answeredBy(result event.Report, waits []Wait) int {
	sameTool := func(w Wait) bool { return w.Subagent == result.Subagent && (w.Tool == "" || w.Tool == result.Tool) }
	if i := slices.IndexFunc(waits, func(w Wait) bool { return sameTool(w) && w.Call == result.Call }); i >= 0 {
		return i
	}
	return slices.IndexFunc(waits, func(w Wait) bool { return sameTool(w) && (w.Call == "" || result.Call == "") })
}

func (s *step) wait() {
	r, session := s.report, &s.Session
	state := event.NeedsApproval
	if r.Kind == event.Question {
		state = event.Asking
	}
	s.announce(event.InputRequired, state, true)
	if r.Kind == event.Reminder && len(session.Waits) > 0 {
		s.quiet("a reminder of a wait that was already reported")
		return
	}
	if len(session.Waits) == maxWaits {
		oldest := session.Waits[0].EventID
		s.answer(func(w Wait) bool { return w.EventID == oldest })
	}
	s.Opened = true
	session.Waits = append(session.Waits, Wait{s.Event.ID, state, s.now, r.Tool, r.Call, r.Subagent, r.Detail})
}

func everyWait(Wait) bool { return true }

func (s *step) answer(answers func(Wait) bool) {
	s.Session.Waits = slices.DeleteFunc(s.Session.Waits, func(w Wait) bool {
		if answers(w) {
			s.Answered = append(s.Answered, w.EventID)
		}
		return answers(w)
	})
	s.Event.Settles = len(s.Answered) > 0 && len(s.Session.Waits) == 0
}
