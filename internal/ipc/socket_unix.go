//go:build unix

package ipc

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Listen opens a private socket, replacing a dead one, and makes it again if it is deleted. The caller holds whatever
// lock makes the name its own.
func Listen(address string) (net.Listener, error) {
	listener, err := listenPrivately(address)
	if err != nil {
		return nil, err
	}
	return &lastingListener{address: address, current: listener}, nil
}

// Dial connects to a private socket.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	if err := checkOwner(filepath.Dir(address)); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

// PrivateDir makes a folder for sockets that no other user can enter.
func PrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := checkOwner(dir); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700)
}

func checkOwner(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of this user's; remove it, or set PEON_HOME", dir)
	}
	return nil
}
