// Package journal appends records to a file, one line each, so that a crash loses at most the line being written.
package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"peon/internal/disk"
)

// A Writer appends records of type T. It is not safe for concurrent use, except that Sync may run beside Append.
type Writer[T any] struct {
	file *os.File
	torn bool
}

// Open prepares to append to the file at path, creating it if needed.
func Open[T any](path string) (*Writer[T], error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, disk.Private)
	if err != nil {
		return nil, err
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	return &Writer[T]{file: file, torn: last[0] != '\n'}, nil
}

// Append writes one record. After a crash or a full disk has torn a line, the next record starts on a fresh one.
func (w *Writer[T]) Append(record T) error {
	line, err := disk.Encode(record)
	if err != nil {
		return err
	}
	if w.torn {
		line = append([]byte{'\n'}, line...)
	}
	_, err = w.file.Write(append(line, '\n'))
	w.torn = err != nil
	return err
}

// Sync makes what was appended survive a power cut.
func (w *Writer[T]) Sync() error { return w.file.Sync() }

// Close closes the file.
func (w *Writer[T]) Close() error { return w.file.Close() }

// Replace makes records the whole content of the file at path, in one step.
func Replace[T any](path string, records []T) error {
	var content []byte
	for _, record := range records {
		line, err := disk.Encode(record)
		if err != nil {
			return err
		}
		content = append(append(content, line...), '\n')
	}
	return disk.Write(path, content, disk.Private)
}

// Read gives each record to visit, oldest first. Torn lines are skipped, and a missing file is empty.
func Read[T any](path string, visit func(T)) error {
	return withFile(path, func(file *os.File) error {
		lines := bufio.NewReader(file)
		for {
			line, readErr := lines.ReadBytes('\n')
			if _, err := decode(line, func(record T) bool { visit(record); return true }); err != nil {
				return err
			}
			if errors.Is(readErr, io.EOF) {
				return nil
			} else if readErr != nil {
				return readErr
			}
		}
	})
}

// ReadBackward is Read, newest first, until visit returns false. It reads no more of the file than it needs.
func ReadBackward[T any](path string, visit func(T) bool) error {
	return withFile(path, func(file *os.File) error {
		end, err := file.Seek(0, io.SeekEnd)
		var unread []byte
		for more := err == nil; more && (end > 0 || len(unread) > 0); {
			newline := bytes.LastIndexByte(unread, '\n')
			if newline < 0 && end > 0 {
				block := make([]byte, min(end, 64<<10))
				end -= int64(len(block))
				if _, err := file.ReadAt(block, end); err != nil {
					return err
				}
				unread = append(block, unread...)
				continue
			}
			more, err = decode(unread[newline+1:], visit)
			unread = unread[:max(newline, 0)]
		}
		return err
	})
}

func decode[T any](line []byte, visit func(T) bool) (more bool, err error) {
	record, err := disk.Decode[T](line)
	if errors.Is(err, disk.ErrNewerFormat) {
		return false, err
	}
	return err != nil || visit(record), nil
}

func withFile(path string, read func(*os.File) error) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
