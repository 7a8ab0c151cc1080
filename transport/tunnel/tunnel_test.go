package tunnel

import (
	"slices"
	"testing"
)

func TestWhatSSHLeavesUnexpandedIsExpanded(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	t.Setenv("USERPROFILE", "/home/dev")
	target := parseTarget("me@box", "hostname 10.0.0.2\nport 2222\nuser me\nidentityfile ~/.ssh/%n-%r\nproxycommand nc %h %p 100%%\nproxyjump none\n")
	got := []string{target.paths("identityfile")[0], target.expand(target.get("proxycommand")), target.get("proxyjump"), target.knownAs()}
	if want := []string{"/home/dev/.ssh/box-me", "nc 10.0.0.2 2222 100%", "", "10.0.0.2:2222"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
