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
	"sync/atomic"

	"peon/internal/disk"
)

// A Writer appends records of type T. It is not safe for concurrent use, except that Sync may run beside Append.
type Writer[T any] struct {
	file *os.File
	torn bool
	// named says that the file's place in its folder has been flushed.
	named atomic.Bool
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

// Append writes one record. What a full disk cuts short is taken back, and after a line that a crash has torn, the next
// record starts on a fresh one.
func (w *Writer[T]) Append(record T) error {
	line, err := disk.Encode(record)
	if err != nil {
		return err
	}
	if w.torn {
		line = append([]byte{'\n'}, line...)
	}
	written, err := w.file.Write(append(line, '\n'))
	if err == nil {
		w.torn = false
	} else if written > 0 {
		info, statErr := w.file.Stat()
		w.torn = w.torn || statErr != nil || os.Truncate(w.file.Name(), info.Size()-int64(written)) != nil
	}
	return err
}

// Sync makes what was appended survive a power cut.
func (w *Writer[T]) Sync() error {
	if !w.named.Swap(true) {
		syncFolderOf(w.file.Name())
	}
	return w.file.Sync()
}

// syncFolderOf does what it can: Windows, and some file systems, flush no folder.
func syncFolderOf(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}

// Close closes the file.
func (w *Writer[T]) Close() error { return w.file.Close() }

// Replace makes records the whole content of the file at path, in one step that survives a power cut.
func Replace[T any](path string, records []T) error {
	content, err := encode(records)
	if err == nil {
		err = disk.Write(path, content, disk.Private)
	}
	if err == nil {
		syncFolderOf(path)
	}
	return err
}

// Overwrite is Replace for a full disk. It uses the room of the old content, which a crash meanwhile leaves damaged.
func Overwrite[T any](path string, records []T) error {
	content, err := encode(records)
	if err != nil {
		return err
	}
	if !disk.Exists(path) {
		return disk.Write(path, content, disk.Private)
	}
	return disk.WriteInPlace(path, content, disk.Private)
}

func encode[T any](records []T) (content []byte, err error) {
	for _, record := range records {
		line, err := disk.Encode(record)
		if err != nil {
			return nil, err
		}
		content = append(append(content, line...), '\n')
	}
	return content, nil
}

// Read gives each record to visit, oldest first, and counts the lines that are damaged. A missing file is empty.
func Read[T any](path string, visit func(T)) (damaged int, err error) {
	err = withFile(path, func(file *os.File) error {
		lines := bufio.NewReader(file)
		for {
			line, readErr := lines.ReadBytes('\n')
			switch record, err := disk.Decode[T](line); {
			case err == nil:
				visit(record)
			case !errors.Is(err, disk.ErrDamaged):
				return err
			case len(bytes.TrimSpace(line)) > 0:
				damaged++
			}
			if errors.Is(readErr, io.EOF) {
				return nil
			} else if readErr != nil {
				return readErr
			}
		}
	})
	return damaged, err
}

// ReadBackward gives the whole records, newest first, until visit returns false. It reads no more of the file than it needs.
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
