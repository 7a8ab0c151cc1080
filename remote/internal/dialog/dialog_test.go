package dialog

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"peon/internal/event"
	"peon/internal/rig"
	"peon/internal/wait"
	"peon/remote/internal/ledger"
	"peon/remote/internal/rules"
)

func TestTextIsTypedOnlyAtAPromptThatHoldsNothingElse(t *testing.T) {
	const rule = "────────"
	for i, c := range []struct {
		rows []string // the cursor is on the last but one
		text string
		want bool
	}{
		{[]string{rule, "\x1b[39m❯\u00a0", rule}, "", true},
		{[]string{"\x1b[1m›\x1b[0m \x1b[2mAsk Codex to do anything\x1b[0m", ""}, "", true},
		{[]string{"│ > \x1b[38;5;145m  Type your message or @path │", "╰──╯"}, "", true},
		{[]string{"❯ go on, and", "  then stop", rule}, "go on, and then stop", true},
		{[]string{"❯ a draft", rule}, "", false},
		{[]string{"❯", "  its second line"}, "", false},
		{[]string{"❯ its first line", "", rule}, "", false},
		{[]string{"❯ 1. Yes", ""}, "", false},
		{[]string{"dev@box:~$ ", ""}, "", false},
		{[]string{"! ", rule}, "", false},
		{[]string{"❯ go ona draft", rule}, "go on", false},
		{[]string{"❯ @go", "  go.mod"}, "@go", false},
		{[]string{"$ go on", ""}, "go on", false},
	} {
		if got := promptHolds(c.rows, len(c.rows)-2, c.text); got != c.want {
			t.Errorf("%d: %q holds %q: %v", i, c.rows, c.text, got)
		}
	}
}

func TestATitleThatTheModelWroteIsNoState(t *testing.T) {
	for title, want := range map[string]ledger.Activity{
		"codex [ ! ] Action Required | fix | app": ledger.Waiting, "codex fix | [ ! ] Action Required": ledger.Busy,
		"gemini ✋  Action Required (app)": ledger.Waiting, "gemini ✦  Action Required (app)": ledger.Busy, "gemini devbox": ledger.Unknown,
	} {
		agent, text, _ := strings.Cut(title, " ")
		if got := parseTitle(agent, text).Activity; got != want {
			t.Errorf("%s: %v", title, got)
		}
	}
}

func TestGeminisLimitDialogCountsOnlyInThePromptsPlace(t *testing.T) {
	const box = "╭────╮\n│    │\n│ Usage limit reached. │\n│ /model to switch │\n│ ● 1. Keep trying │\n│   2. Stop   │\n╰────╯\n\n"
	for screen, want := range map[string]string{
		"✦ Done.\n" + box:                     "Usage limit reached.",
		box + " > Type your message\n":        "",
		strings.Replace(box, "Stop", "No", 1): "",
		"":                                    "",
	} {
		if asks, shown := geminiLimitDialog(screen); asks != want || shown != (want != "") {
			t.Errorf("%q: got %q, %v", screen, asks, shown)
		}
	}
}

// TestOnlyARequestThatWasAnsweredGetsAReply stands in for the daemon, since the real one sends no request that peon does not know.
func TestOnlyARequestThatWasAnsweredGetsAReply(t *testing.T) {
	socket, replies := filepath.Join(rig.Dir(t), "daemon"), make(chan string, 8)
	listener, err := net.Listen("unix", socket)
	rig.Check(t, err)
	server := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := new(websocket.Upgrader).Upgrade(w, r, nil)
		defer close(replies)
		say := func(format string, args ...any) {
			_ = conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...))
		}
		for _, data, err := conn.ReadMessage(); err == nil; _, data, err = conn.ReadMessage() {
			message := gjson.ParseBytes(data)
			switch message.Get("method").Str {
			case "":
				replies <- strings.TrimSpace(string(data))
				say(`{"method": "serverRequest/resolved", "params": {"threadId": "t", "requestId": %s}}`, message.Get("id").Raw)
				continue
			case "thread/resume":
				say(`{"id": 1, "method": "item/future/requestApproval", "params": {"threadId": "t"}}`)
				say(`{"id": 2, "method": %q, "params": {"threadId": "another", "command": "ls"}}`, askCommand)
				say(`{"id": 3, "method": %q, "params": {"threadId": "t", "command": "sh -c 'ls -l'", "network": {"host": "x"}}}`, askCommand)
			}
			if message.Get("id").Exists() {
				say(`{"id": %s, "result": {}}`, message.Get("id").Raw)
			}
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	daemon, err := DialDaemon(ctx, socket, "t")
	rig.Check(t, err)
	reader := Reader{daemon: daemon}
	pending, w := reader.Pending(ctx, true), ledger.Wait{Command: true, Detail: "ls -l"}
	if len(pending) != 1 || !pending[0].Matches(w) || pending[0].Matches(ledger.Wait{Command: true, Detail: "ls"}) {
		t.Fatalf("%d requests, or the wrong one", len(pending))
	}
	session := rules.Session{Location: rules.Location{PID: os.Getpid(), Terminal: event.Terminal{PID: os.Getpid()}}}
	request, err := pending[0].Request(session, w, "")
	rig.Check(t, err)
	rig.Contains(t, fmt.Sprint(request.Fields), "sh -c 'ls -l'", `network {"host": "x"}`)
	allow := wait.Answer{Choice: wait.Allow}
	outcomes := fmt.Sprint(pending[0].Give(ctx, session.Location, allow, time.Now()).Result, " ",
		pending[0].Give(ctx, session.Location, allow, time.Now().Add(rig.Patience)).Result, " ",
		pending[0].Give(ctx, session.Location, allow, time.Now().Add(rig.Patience)).Result)
	reader.Close()
	for reply := range replies {
		outcomes += " " + reply
	}
	if want := `refused delivered refused {"id":3,"result":{"decision":"accept"}}`; outcomes != want {
		t.Errorf("got %s, want %s", outcomes, want)
	}
}

func TestEnterIsPressedAgainOnlyAfterItMadeANewLine(t *testing.T) {
	const taken = -1
	for name, c := range map[string]struct {
		emptyRows []int // at each check; the last goes on
		presses   int
	}{
		"it is taken at once":     {[]int{taken}, 1},
		"it is taken late":        {[]int{0, 0, 0, taken}, 1},
		"the agent hangs":         {[]int{0}, 1},
		"it makes a new line":     {[]int{0, 1, 1, taken}, 2},
		"a new line, then a hang": {[]int{1}, 2},
		"a dialog, then a prompt": {[]int{taken, 1}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			presses, checks := 0, 0
			submit(0, time.Now().Add(3*time.Second), func() { presses++ }, func() (int, error) {
				rows := c.emptyRows[min(checks, len(c.emptyRows)-1)]
				checks++
				if rows == taken {
					return 0, errOtherText
				}
				return rows, nil
			})
			if presses != c.presses {
				t.Errorf("%s: Enter was pressed %d times, want %d", name, presses, c.presses)
			}
		})
	}
}
