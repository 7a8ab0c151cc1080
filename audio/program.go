package audio

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"

	"peon/internal/event"
)

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// run runs a program to its end, and returns what it wrote to standard error as one short line.
func run(ctx context.Context, stdin []byte, stdout io.Writer, program string, args ...string) (complaint string, err error) {
	stderr := cappedBuffer{limit: 4096}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(stdin), stdout, &stderr, time.Second
	hideWindow(cmd)
	err = cmd.Run()
	complaint = event.Line(string(stderr.data), event.MaxText/2)
	switch {
	case err == nil:
		return complaint, nil
	case ctx.Err() != nil:
		return complaint, fmt.Errorf("%s: %w", filepath.Base(program), context.Cause(ctx))
	case complaint != "":
		return complaint, fmt.Errorf("%s: %s", filepath.Base(program), complaint)
	}
	return "", fmt.Errorf("%s: %w", filepath.Base(program), err)
}

// A cappedBuffer keeps the first bytes written to it, and calls overflow, if it is set, when there are more.
type cappedBuffer struct {
	data     []byte
	limit    int
	overflow func()
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	room := b.limit - len(b.data)
	b.data = append(b.data, data[:min(room, len(data))]...)
	if len(data) > room && b.overflow != nil {
		b.overflow()
	}
	return len(data), nil
}
