package process

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func lookup(pid int) (Info, bool) {
	const zombie, noDevice = 5, -1
	proc, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(proc.Proc.P_pid) != pid || proc.Proc.P_stat == zombie {
		return Info{}, false
	}
	info := Info{PID: pid, Parent: int(proc.Eproc.Ppid), Name: unix.ByteSliceToString(proc.Proc.P_comm[:])}
	if proc.Eproc.Tdev != noDevice {
		info.TTY = fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(proc.Eproc.Tdev)))
	}
	return info, true
}
