//go:build linux && agents

package integration

import "testing"

func TestRealGeminiIsHeard(t *testing.T) { expectHeard(t, "gemini", "SessionEnd", "--yolo") }

func TestRealOpenCodeIsHeard(t *testing.T) { expectHeard(t, "opencode", "session.idle") }

func TestRealOpenCodeSaysThatItFailedAndNotThatItIsDone(t *testing.T) {
	expectDeath(t, "opencode", 401, "session.idle", "task.error")
}

func TestRealPiIsHeard(t *testing.T) { expectHeard(t, "pi", "session_shutdown") }

func TestRealPiReportsALimitOnceAfterItsRetries(t *testing.T) {
	expectDeath(t, "pi", 429, "session_shutdown", "resource.limit")
}

func TestRealOpenCodeWaitsEndWhenAnswered(t *testing.T) { expectWaitsToEnd(t, "opencode") }

func TestRealGeminiWaitsEndWhenAnswered(t *testing.T) { expectWaitsToEnd(t, "gemini") }

func TestRealCodexWaitsEndWithoutItsDaemon(t *testing.T) { expectWaitsToEnd(t, "codex", "--no-daemon") }

func TestRealOpenCodeIsAnswered(t *testing.T) { expectAnswers(t, "opencode", "npm run build") }

func TestRealOpenCodeTakesAReplyBeforeItHasUsedATool(t *testing.T) { expectAnEarlyReply(t, "opencode") }

func TestRealGeminiIsTypedToOnlyAtAnEmptyPrompt(t *testing.T) { expectCarefulTyping(t, "gemini") }

func TestRealCodexWithoutItsDaemonIsTypedToOnlyAtAnEmptyPrompt(t *testing.T) {
	expectCarefulTyping(t, "codex", "--no-daemon")
}
