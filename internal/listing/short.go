package listing

import (
	"fmt"
	"strings"
	"time"

	"peon/internal/event"
)

// Short sums up sorted sessions in one line. It is empty when nothing runs, so that a status bar stays clear.
func Short(sessions []Session, now time.Time) string {
	var waiting, done, idle, working tally
	unsure := 0
	for _, s := range sessions {
		switch {
		case s.Waiting:
			waiting.add(s)
			if !s.Sure() {
				unsure++
			}
		case s.Finished():
			done.add(s)
		case s.State == event.Ready:
			idle.add(s)
		default:
			working.add(s)
		}
	}
	longest := ""
	if waiting.all > 0 {
		first, doubt := sessions[0], ""
		if unsure == waiting.all {
			doubt = ", " + MayBeWaiting
		} else if unsure > 0 {
			doubt = fmt.Sprintf("; %d of them %s", unsure, MayBeWaiting)
		}
		longest = fmt.Sprintf(" (%s@%s %s%s)", event.Line(first.Project, 24), first.Host, event.Span(now.Sub(first.Since)), doubt)
	}
	line := event.Join(" · ", waiting.words("waiting"+longest), done.words("done"), working.words("working"), idle.words("idle"))
	// tmux acts on # in a status line, and shells on these others in a prompt.
	return strings.NewReplacer("#", "＃", "$", "＄", "`", "ˋ", "%", "％", `\`, "＼").Replace(line)
}

// A tally counts sessions, and those among them whose host cannot be reached.
type tally struct{ all, stale int }

func (t *tally) add(s Session) {
	t.all++
	if !s.Reachable {
		t.stale++
	}
}

func (t tally) words(state string) string {
	switch {
	case t.all == 0:
		return ""
	case t.stale == 0:
		return fmt.Sprintf("%d %s", t.all, state)
	case t.stale == t.all:
		return fmt.Sprintf("%d %s [stale]", t.all, state)
	default:
		return fmt.Sprintf("%d %s [%d stale]", t.all, state, t.stale)
	}
}
