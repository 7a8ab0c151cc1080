//go:build linux

package integration

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"peon/internal/rig"
	"peon/internal/wait"
)

func TestAnAnswerThatACrashCutShortHasItsRow(t *testing.T) {
	t.Parallel()
	laptop, host := answeringPair(t)
	a := host.ask(laptop, "s", permission("s", "make"))
	forwarder := host.forwarderPID()
	rig.Check(t, syscall.Kill(a.Pid, syscall.SIGSTOP)) // so that the answer stays on its way
	defer func() { _ = syscall.Kill(a.Pid, syscall.SIGCONT) }()
	rig.StartCommand(t, host.command("allow", a.ID))
	rig.Eventually(t, "the answer to be stored", func() bool {
		return strings.Contains(fileOrNothing(host.paths().OnThisMachine("outbox.jsonl")), `"giving"`)
	})
	kill(t, forwarder)
	host.wake()
	rig.Eventually(t, "its row", func() bool { return strings.Contains(laptop.must("history", "--json"), `"outcome":"unknown"`) })
}

func TestThePanelDoesNotPassOnAnAnswerThatWasHeldUp(t *testing.T) {
	t.Parallel()
	laptop, host := answeringPair(t)
	address, _ := laptop.startPanel("--no-open")
	origin, key, _ := strings.Cut(address, "/#key=")
	a := host.ask(laptop, "s", permission("s", "make"))
	body, _ := json.Marshal(fields{
		"session": laptop.answerTo("s", wait.Allow).Session, "id": a.ID, "digest": laptop.answerTo("s", wait.Allow).Digest, "choice": "allow",
		"given": time.Now().Add(-time.Minute),
	})
	_, said := askPanel(t, origin+"/api/answer", string(body), "Authorization", "Bearer "+key)
	rig.Contains(t, said, "expired")
	a.expectWaiting()
}

func TestAStopThatNamesAPermissionRequestIsNotHeld(t *testing.T) {
	t.Parallel()
	_, host := answeringPair(t)
	host.send(payload("UserPromptSubmit", "s"))
	stop := payload("Stop", "s", fields{"last_assistant_message": "PermissionRequest"})
	equal(t, "what it printed", asker{Process: host.startHook(stop), t: t}.decision(), "")
}
