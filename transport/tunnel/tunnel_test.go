package tunnel

import (
	"slices"
	"testing"
	"time"
)

func TestOutagesAreRetriedEagerlyAndRefusalsRarely(t *testing.T) {
	var retry backoff
	now, never := time.Now(), time.Time{}
	got := []time.Duration{
		retry.next(false, never, now), retry.next(false, never, now), retry.next(false, never, now.Add(eagerFor+1)),
		retry.next(true, never, now), retry.next(true, never, now),
		retry.next(false, now, now.Add(time.Hour)), retry.next(true, never, now.Add(time.Hour)),
	}
	want := []time.Duration{firstRetry, 2 * firstRetry, lazyRetry, time.Minute, 2 * time.Minute, firstRetry, time.Minute}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatSSHLeavesUnexpandedIsExpanded(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	t.Setenv("USERPROFILE", "/home/dev")
	target := parseTarget("me@box", "hostname 10.0.0.2\nport 2222\nuser me\nidentityfile ~/.ssh/%n-%r\nproxycommand nc %h %p 100%%\nproxyjump none\n")
	got := []string{target.paths("identityfile")[0], target.expand(target.get("proxycommand")), target.get("proxyjump"), target.knownAs()}
	if want := []string{"/home/dev/.ssh/box-me", "nc 10.0.0.2 2222 100%", "", "10.0.0.2:2222"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
