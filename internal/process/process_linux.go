package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func lookup(pid int) (Info, bool) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(data)
	open, closing := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if err != nil || open < 0 || closing < open {
		return Info{}, false
	}
	fields := strings.Fields(stat[closing+1:]) // state, parent, group, session, terminal, ...
	const threads = 17
	// A dying process shows as a zombie while its other threads still hold its ports and locks.
	if len(fields) <= threads || fields[0] == "Z" && fields[threads] == "1" {
		return Info{}, false
	}
	info := Info{PID: pid, Name: stat[open+1 : closing]}
	info.Parent, _ = strconv.Atoi(fields[1])
	device, _ := strconv.ParseUint(fields[4], 10, 64)
	const pseudoTerminals = 136
	if unix.Major(device) == pseudoTerminals {
		info.TTY = fmt.Sprintf("/dev/pts/%d", unix.Minor(device))
	}
	return info, true
}
