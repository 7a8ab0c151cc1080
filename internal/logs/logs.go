// Package logs writes and reads peon's log: one file a day, one JSON object a line.
package logs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"peon/internal/config"
	"peon/internal/disk"
)

// maxFileSize bounds a day's log. A full one is set aside once, so a day holds at most twice this.
const maxFileSize = 4 << 20

// A File is the log of one process. It opens the day's file for each line, so it holds no descriptor while idle.
type File struct {
	dir       string
	debug     atomic.Bool
	retention atomic.Int64

	mu     sync.Mutex
	pruned string
}

// Open prepares the log. Warnings and notable events are always written, and the rest only while debugging.
func Open(paths config.Paths) *File {
	f := &File{dir: paths.Logs()}
	f.Follow(config.Defaults())
	f.retention.Store(-1) // until the user's own setting is known
	return f
}

// Follow applies the settings that govern logging.
func (f *File) Follow(settings config.Settings) {
	f.debug.Store(settings.Debug || os.Getenv("PEON_DEBUG") == "1" || os.Getenv("SOUND_DEBUG") == "1")
	f.retention.Store(int64(settings.DebugRetentionDays))
}

// Logger returns a logger whose lines name the part of peon that wrote them.
func (f *File) Logger(part string) zerolog.Logger {
	return zerolog.New(f).Sample(f).With().Timestamp().Str("part", part).Logger()
}

// Sample drops debug lines before they are built.
func (f *File) Sample(level zerolog.Level) bool { return level > zerolog.DebugLevel || f.debug.Load() }

// Write appends one line. A log that cannot be written is no reason to fail, or to print.
func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	day := time.Now().Format(time.DateOnly)
	if days := f.retention.Load(); f.pruned != day && days >= 0 {
		f.pruned = day
		_, _ = Prune(f.dir, time.Now().AddDate(0, 0, -int(days)))
	}
	path := filepath.Join(f.dir, "peon-"+day+".log")
	_ = os.Mkdir(f.dir, 0o700)
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileSize {
		_ = disk.Rename(path, filepath.Join(f.dir, "peon-"+day+".1.log"))
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, disk.Private); err == nil {
		_, _ = file.Write(line)
		file.Close()
	}
	return len(line), nil
}

// Files lists the logs in dir, oldest first.
func Files(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "peon-") && strings.HasSuffix(entry.Name(), ".log") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Prune deletes the logs of days before that of keepFrom.
func Prune(dir string, keepFrom time.Time) (deleted int, err error) {
	for _, path := range Files(dir) {
		if filepath.Base(path) < "peon-"+keepFrom.Format(time.DateOnly) {
			err = errors.Join(err, os.Remove(path))
			deleted++
		}
	}
	return deleted, err
}

// Tail returns the last n lines of the files that wanted accepts, as people read them.
func Tail(files []string, n int, wanted func(line []byte) bool) (string, error) {
	var kept [][]byte
	for _, path := range slices.Backward(files) {
		if len(kept) >= n {
			break
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		lines := slices.DeleteFunc(slices.Collect(bytes.Lines(data)), func(line []byte) bool { return !wanted(line) })
		kept = append(lines, kept...)
	}
	var text strings.Builder
	readable := zerolog.ConsoleWriter{Out: &text, NoColor: true, TimeFormat: time.DateTime}
	for _, line := range kept[max(0, len(kept)-n):] {
		_, _ = readable.Write(line) // a torn line is left out
	}
	return text.String(), nil
}
