package hook

import (
	"errors"
	"io"
	"os"
	"syscall"
	"unsafe"

	"peon/internal/statedir"
)

// Ring wakes the forwarder, and reports whether there is one. It never waits, even for one that is hung.
func Ring(state string) bool {
	const pipeBusy = syscall.Errno(231) // it is taking another ring, and reads the whole spool after each
	pipe, err := os.OpenFile(statedir.Socket(state, Doorbell), os.O_RDWR, 0)
	if err == nil {
		pipe.Close()
	}
	return err == nil || errors.Is(err, pipeBusy)
}

func parents() []int { return []int{os.Getppid()} }

// dial refuses a pipe that another user made first, under the forwarder's name.
func dial(address string) (io.ReadWriteCloser, error) {
	pipe, err := os.OpenFile(address, os.O_RDWR|syscall.FILE_FLAG_OVERLAPPED, 0)
	if err != nil {
		return nil, err
	}
	var server uint32
	_, _, _ = syscall.NewLazyDLL("kernel32.dll").NewProc("GetNamedPipeServerProcessId").Call(pipe.Fd(), uintptr(unsafe.Pointer(&server)))
	if user := userOf(server); user == "" || user != userOf(uint32(os.Getpid())) {
		pipe.Close()
		return nil, syscall.ERROR_ACCESS_DENIED
	}
	return pipe, nil
}

func userOf(pid uint32) string {
	const queryLimitedInformation = 0x1000
	process, err := syscall.OpenProcess(queryLimitedInformation, false, pid)
	if err != nil {
		return ""
	}
	defer func() { _ = syscall.CloseHandle(process) }()
	var token syscall.Token
	if err := syscall.OpenProcessToken(process, syscall.TOKEN_QUERY, &token); err != nil {
		return ""
	}
	defer token.Close()
	user, err := token.GetTokenUser()
	if err != nil {
		return ""
	}
	sid, _ := user.User.Sid.String()
	return sid
}

func writeFile(path string, content []byte) error { return os.WriteFile(path, content, 0o600) }

func rename(from, to string) error { return os.Rename(from, to) }
