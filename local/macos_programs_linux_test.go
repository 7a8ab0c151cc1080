package local

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"peon/internal/event"
	"peon/internal/process"
	"peon/internal/rig"
)

// Linux's lsof is built from the same source as the Mac's, and reads its options the same way.
func TestRealLsofFindsTheSSHOfARemoteSession(t *testing.T) {
	rig.Need(t, "lsof", "ssh")
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	rig.Check(t, err)
	defer server.Close()
	ssh := rig.Start(t, nil, "ssh", "-F", "/dev/null", "-p", fmt.Sprint(server.Addr().(*net.TCPAddr).Port), "127.0.0.1")
	rig.Check(t, server.SetDeadline(time.Now().Add(rig.Patience)))
	conn, err := server.Accept()
	rig.Check(t, err)
	defer conn.Close()
	got := macTrail(t.Context(), event.Terminal{SSHPort: conn.RemoteAddr().(*net.TCPAddr).Port})
	if len(got.lineage) == 0 || got.lineage[0].PID != ssh.Pid || got.shared {
		t.Errorf("got %+v, want process %d", got, ssh.Pid)
	}
}

func TestSiriIsNoMeeting(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	rig.Check(t, err)
	for name, meeting := range map[string]bool{"corespeechd": false, "corespeechd_system": false, "heard": false, "zoom.us": true} {
		program := filepath.Join(t.TempDir(), name)
		rig.Check(t, os.Symlink(sleep, program))
		pid := rig.Start(t, nil, program, "600").Pid
		rig.Eventually(t, "the program's name", func() bool { return process.Ancestors(pid)[0].Name == name[:min(len(name), 15)] })
		m := mac{func(_ uint32, selector, _ string) []uint32 {
			return map[string][]uint32{"prs#": {9}, "piri": {1}, "ppid": {uint32(pid)}}[selector]
		}}
		if got, err := m.microphoneOpen(t.Context()); got != meeting || err != nil {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}
