//go:build !linux

package hook

import (
	"io"
	"os"
)

func readInput(read func(io.Reader) ([]byte, error)) ([]byte, error) {
	return readWithin(os.Stdin, readDeadline, read)
}
