package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"peon/internal/event"
	"peon/internal/rig"
)

// A trial is a watcher on real files, under a clock of its own.
type trial struct {
	*testing.T
	*Watcher
	home string
	now  time.Time
}

func prepare(t *testing.T) *trial {
	t.Setenv("XDG_DATA_HOME", "")
	return &trial{T: t, home: t.TempDir(), now: time.Unix(1e9, 0)}
}

func (t *trial) start(agent string) {
	var err error
	t.Watcher, err = New(agent, t.home, "", 0)
	rig.Check(t, err)
}

func (t *trial) write(name, content string) {
	t.now = t.now.Add(time.Millisecond)
	path := filepath.Join(t.home, name)
	rig.WriteFile(t, path, content)
	rig.Check(t, os.Chtimes(path, t.now, t.now))
}

// after lets time pass, polls, and checks the kinds of what is reported.
func (t *trial) after(wait time.Duration, want string) []event.Report {
	t.Helper()
	t.now = t.now.Add(wait)
	reports := t.poll(t.now)
	var kinds []string
	for _, report := range reports {
		kinds = append(kinds, string(report.Kind))
	}
	if got := strings.Join(kinds, " "); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	return reports
}

const (
	ampFile   = ".local/share/amp/threads/T-1.json"
	prompt    = `{"role":"user","content":[{"type":"text","text":"go"}]}`
	toolUse   = `{"role":"assistant","content":[{"type":"text","text":"Looking."},{"type":"tool_use"}]}`
	result    = `{"role":"user","content":[{"type":"tool_result"}]}`
	reply     = `{"role":"assistant","content":[{"type":"text","text":"Done. All green."}]}`
	streaming = `{"role":"assistant","state":{"type":"streaming"},"content":[{"type":"text","text":"Do"}]}`
	cancelled = `{"role":"assistant","state":{"type":"cancelled"},"content":[{"type":"text","text":"Do"}]}`
)

func thread(title string, messages ...string) string {
	return fmt.Sprintf(`{"title":%q,"env":{"initial":{"trees":[{"uri":"file:///src/my%%20app"}]}},"messages":[%s]}`, title, strings.Join(messages, ","))
}

func TestAmpTurnIsReportedOnceItsReplyIsWhole(tt *testing.T) {
	t := prepare(tt)
	t.start("amp")
	t.write(ampFile, thread("", prompt))
	t.after(0, "started prompted")
	for _, unfinished := range []string{
		thread("", prompt, toolUse), thread("", prompt, toolUse, result), thread("", prompt, toolUse, result, streaming),
		thread("", prompt, toolUse, result, reply)[:250],
	} {
		t.write(ampFile, unfinished)
		t.after(0, "")
		t.after(time.Minute, "")
	}
	t.write(ampFile, thread("Tests", prompt, toolUse, result, reply))
	t.after(0, "")
	t.after(900*time.Millisecond, "")
	got := t.after(100*time.Millisecond, "finished")[0]
	if got.Agent != "amp" || got.Session != "T-1" || got.Dir != "/src/my app" || got.Chat != "Tests" || got.Detail != "All green." {
		t.Errorf("got %+v", got)
	}
	t.write(ampFile, thread("Renamed", prompt, toolUse, result, reply))
	t.after(0, "")
	t.after(time.Minute, "")
	t.write(ampFile, thread("Renamed", prompt, toolUse, result, reply, prompt, cancelled))
	t.after(0, "prompted")
	t.after(time.Second, "interrupted")
}

func TestOldAmpThreadIsNewsOnlyWhenItGoesOn(tt *testing.T) {
	t := prepare(tt)
	t.write(ampFile, thread("", prompt, reply))
	t.start("amp")
	t.after(time.Minute, "")
	t.write(ampFile, thread("Opened again", prompt, reply))
	t.after(0, "")
	t.after(time.Minute, "")
	t.write(ampFile, thread("", prompt, reply, prompt, reply))
	t.after(0, "prompted")
	t.after(time.Second, "finished")
}

func TestKimiIsReadFromWhereItWasAndByWholeLines(tt *testing.T) {
	const wire = ".kimi/sessions/6666cd76f96956469e7be39d750cc7d9/s1/wire.jsonl" // the digest of "/"
	line := func(kind string) string { return `{"message":{"type":"` + kind + `"}}` + "\n" }
	t := prepare(tt)
	t.write(".kimi/kimi.json", `{"work_dirs":[{"path":"/other"},{"path":"/"}]}`)
	past := line("TurnBegin") + line("TurnEnd")
	t.write(wire, past)
	t.start("kimi")
	turn := past + line("TurnBegin") + line("ContentPart") + line("CompactionBegin") + line("TurnEnd")
	t.write(wire, turn[:len(turn)-5])
	t.after(0, "prompted compacting")
	t.write(wire, turn)
	if got := t.after(0, "finished")[0]; got.Session != "s1" || got.Dir != "/" {
		t.Errorf("got %+v", got)
	}
	t.write(wire, line("TurnBegin"))
	t.after(0, "prompted")
}

func TestOpaqueFilesFinishWhenQuiet(tt *testing.T) {
	for _, c := range []struct {
		agent, first, then string
		quiet              time.Duration
	}{
		{"antigravity", ".gemini/antigravity-cli/conversations/c.db", ".gemini/antigravity-cli/conversations/c.db-wal", 25 * time.Second},
		{"trae", ".trae/sessions/c.json", ".trae/sessions/c.json", 3 * time.Second},
	} {
		t := prepare(tt)
		t.start(c.agent)
		t.write(c.first, "a")
		t.after(0, "started")
		t.after(time.Hour, "")
		t.write(c.then, "b")
		t.after(0, "busy")
		t.write(c.then, "c")
		t.after(c.quiet, "")
		t.after(c.quiet-time.Millisecond, "")
		t.after(time.Millisecond, "finished")
		t.after(time.Hour, "")
	}
}

func TestUnknownAgentIsRefusedWithTheChoices(t *testing.T) {
	_, err := New("claude", t.TempDir(), "", 0)
	rig.Contains(t, fmt.Sprint(err), "amp, antigravity, kimi, trae")
}
