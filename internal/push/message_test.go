package push

import (
	"strings"
	"testing"

	"peon/internal/event"
)

func TestCompose(t *testing.T) {
	for _, c := range []struct {
		kind         event.Kind
		detail, late bool
		body         string
		priority     Priority
	}{
		{event.Permission, false, false, "Claude Code needs approval for Bash", High},
		{event.Permission, true, false, "Claude Code needs approval for Bash\nprivate chat\nprivate command", High},
		{event.Permission, false, true, "Claude Code may still be waiting for approval for Bash", High},
		{event.Question, false, false, "Claude Code has a question", High},
		{event.Question, false, true, "Claude Code may still be waiting for an answer", High},
		{event.Finished, false, false, "Claude Code finished", Default},
		{event.Failed, false, false, "Claude Code failed", High},
		{event.Limited, false, false, "Claude Code reached a limit", High},
		{event.Compacting, false, false, "Claude Code is compacting its context", Low},
		{event.Message, false, false, "Claude Code sent an alert", Default},
	} {
		e := event.Event{
			ID: "s-1", Kind: c.kind, Agent: "claude", Project: "api", Tool: "Bash", Dir: "/private",
			Chat: "private chat", Detail: "private command", Summary: "private words", Excerpt: "private words",
		}
		if got, want := Compose(e, "devbox", c.detail, c.late), (Message{"s-1", "api on devbox", c.body, c.priority}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestBounded(t *testing.T) {
	got := Message{ID: "../x", Title: "a\r\nb\x1b\xff", Body: strings.Repeat("語\n", 10000), Priority: 99}.Bounded()
	if got.ID != "" || got.Title != "a b\uFFFD" || len(got.Body) > 2000 || got.Priority != High || got != got.Bounded() {
		t.Errorf("%+v", got)
	}
}
