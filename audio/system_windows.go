package audio

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// hideWindow keeps a console from flashing up when the relay, which has none, starts a program.
func hideWindow(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// otoWouldPretend reports whether there is no device, in which case oto plays to nowhere without an error.
func otoWouldPretend() bool {
	countDevices := windows.NewLazySystemDLL("winmm.dll").NewProc("waveOutGetNumDevs")
	if countDevices.Find() != nil {
		return true
	}
	devices, _, _ := countDevices.Call()
	return uint32(devices) == 0
}
