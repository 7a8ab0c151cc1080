package hook

import (
	"errors"
	"io"
	"syscall"
	"time"
)

// readInput waits in the kernel. During initialisation a goroutine and a timer would each wake another thread.
func readInput(read func(io.Reader) ([]byte, error)) ([]byte, error) {
	return read(&timedInput{left: readDeadline, last: time.Now()})
}

// timedInput is standard input, which fails with errLate once its time is spent.
type timedInput struct {
	left time.Duration
	last time.Time
}

func (in *timedInput) Read(space []byte) (int, error) {
	const tick = readDeadline / ticks
	for in.left > 0 {
		stdin, timeout := syscall.FdSet{}, syscall.NsecToTimeval(int64(tick))
		stdin.Bits[0] = 1
		n, err := syscall.Select(1, &stdin, nil, nil, &timeout)
		now := time.Now()
		in.left, in.last = in.left-min(now.Sub(in.last), tick), now
		if err == nil && n == 0 {
			continue
		}
		if err == nil {
			n, err = syscall.Read(0, space)
		}
		switch {
		case err == nil && n == 0:
			return 0, io.EOF
		case err == nil:
			return n, nil
		case !errors.Is(err, syscall.EINTR) && !errors.Is(err, syscall.EAGAIN):
			return 0, err
		}
	}
	return 0, errLate
}
