package doctor

import (
	"strings"
	"testing"
)

func TestLocalNetworkPrivacyIsNamedWhereItMayBeTheCause(t *testing.T) {
	for failure, mayBe := range map[string]bool{
		"dial tcp 192.168.1.8:22: connect: no route to host": true,
		"ssh: connect to host nas port 22: No route to host": true,
		"dial tcp: lookup nas.local: no such host":           true,
		"dial tcp: lookup nas.example.org: no such host":     false,
		"dial tcp 192.168.1.8:22: connection refused":        false,
	} {
		for _, system := range []string{"darwin", "linux"} {
			if got := withLocalNetwork(system, failure); strings.Contains(got, "Local Network") != (mayBe && system == "darwin") {
				t.Errorf("on %s: %s", system, got)
			}
		}
	}
}
