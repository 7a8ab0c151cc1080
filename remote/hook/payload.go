package hook

import (
	"bytes"
	"errors"
	"io"
	"time"
)

const (
	// MaxPayload is the largest payload that is read.
	MaxPayload   = 64 << 20
	readDeadline = 2 * time.Second
)

var (
	errEmpty     = errors.New("the payload is empty")
	errLate      = errors.New("no whole payload came within 2 s")
	errNotObject = errors.New("the payload is not a JSON object")
	errTruncated = errors.New("the payload ends before its JSON does")
	errTooLarge  = errors.New("the payload is larger than 64 MiB")
)

func isAbsence(err error) bool { return errors.Is(err, errEmpty) || errors.Is(err, errLate) }

// ReadPayload returns the first JSON object of input as soon as it is whole, since agents leave the pipe open.
// Past the deadline the reading goroutine is left to end with the process.
func ReadPayload(input io.Reader, deadline time.Duration) ([]byte, error) {
	var payload []byte
	done := make(chan error, 1)
	go func() {
		var err error
		payload, err = readObject(input)
		done <- err
	}()
	// A ticker skips what it misses, so time spent frozen or starved, when nothing could be read, counts as one tick.
	const ticks = 20
	ticker := time.NewTicker(deadline / ticks)
	defer ticker.Stop()
	for range ticks {
		select {
		case err := <-done:
			return payload, err
		case <-ticker.C:
		}
	}
	return nil, errLate
}

// readObject reads in growing blocks and joins them once, so that an endless input costs no more than the limit.
func readObject(input io.Reader) ([]byte, error) {
	var (
		blocks [][]byte
		space  []byte
		total  int
		object objectScanner
	)
	for {
		if len(space) == 0 {
			space = make([]byte, min(max(total, 4<<10), 1<<20))
		}
		n, readErr := input.Read(space)
		used, whole, err := object.scan(space[:n])
		blocks, space, total = append(blocks, space[:used]), space[n:], total+used
		switch {
		case err != nil:
			return nil, err
		case total > MaxPayload:
			return nil, errTooLarge
		case whole:
			payload := bytes.Join(blocks, nil)
			return payload[bytes.IndexByte(payload, '{'):], nil
		case readErr != nil && object.depth == 0:
			return nil, errEmpty
		case readErr != nil:
			return nil, errTruncated
		}
	}
}

// An objectScanner finds where a JSON object ends. Whether it is valid is for its parser to say.
type objectScanner struct {
	depth           int
	quoted, escaped bool
}

func (s *objectScanner) scan(block []byte) (used int, whole bool, err error) {
	for i, c := range block {
		switch {
		case s.escaped:
			s.escaped = false
		case s.quoted:
			s.quoted, s.escaped = c != '"', c == '\\'
		case c == '{':
			s.depth++
		case s.depth == 0:
			if bytes.IndexByte([]byte(" \t\r\n\xef\xbb\xbf"), c) < 0 {
				return 0, false, errNotObject
			}
		case c == '"':
			s.quoted = true
		case c == '}':
			if s.depth--; s.depth == 0 {
				return i + 1, true, nil
			}
		}
	}
	return len(block), false, nil
}
