package ipc

import (
	"io"
	"net"
)

// Join copies between two connections until either ends, and closes both.
func Join(a, b net.Conn) {
	done := make(chan struct{})
	copyThenClose := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
		from.Close()
	}
	go func() {
		defer close(done)
		copyThenClose(a, b)
	}()
	copyThenClose(b, a)
	<-done
}
