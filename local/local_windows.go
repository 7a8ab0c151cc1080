package local

import (
	"context"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

func newScreen(onClick func(string)) screen {
	return newToastScreen("powershell.exe", func(_ context.Context, path string) string { return path }, onClick)
}

func hideConsole(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
