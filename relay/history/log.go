package history

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"peon/internal/config"
	"peon/internal/disk"
	"peon/internal/journal"
)

const (
	// RowsPerFile is how many of the newest rows are always kept.
	RowsPerFile = 10_000
	// maxPhoneNotes is how many a host may add to one file. Hosts can send those without rows, which never rotate it.
	maxPhoneNotes = 3 * RowsPerFile

	// PhoneSent begins the Phone of every row whose push went out.
	PhoneSent = "sent"
	// PhoneFailed begins that of a row whose push was refused, or could not be delivered.
	PhoneFailed = "failed: "
)

// A Log writes the history. There is one for each relay, and it is safe for concurrent use.
type Log struct {
	current, previous string

	syncing sync.Mutex // taken before mu
	synced  uint64

	mu         sync.Mutex
	file       *journal.Writer[record]
	memory     memory
	rows       int
	phoneNotes map[string]int // by host
	written    uint64
}

// Open reads what earlier relays recorded.
func Open(paths config.Paths) (*Log, error) {
	l := &Log{phoneNotes: map[string]int{}}
	l.current, l.previous = files(paths)
	interrupted := !disk.Exists(l.current) && disk.Exists(l.previous)
	source := l.current
	if interrupted {
		source = l.previous
	}
	err := journal.Read(source, l.learn)
	if err != nil {
		return nil, err
	}
	if interrupted {
		return l, l.startFile()
	}
	l.file, err = journal.Open[record](l.current)
	return l, err
}

func (l *Log) learn(r record) {
	l.memory.learn(r)
	if r.Entry != nil {
		l.rows++
	} else if r.Amendment != nil && r.Amendment.Phone != "" {
		l.phoneNotes[r.Amendment.Key]++
	}
}

// Seen reports whether the event has been recorded before.
func (l *Log) Seen(ref Ref) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.memory.seen(ref)
}

// Pushed reports whether the event is known to have reached the phone.
func (l *Log) Pushed(ref Ref) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.memory.Pushed, ref)
}

// Owed returns the alerts that have been neither settled nor summed up.
func (l *Log) Owed() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Concat(l.memory.Owed, l.memory.ToSum)
}

// Requests returns the entries whose waits are not known to have ended.
func (l *Log) Requests() map[Ref]Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests := make(map[Ref]Entry, len(l.memory.Requests))
	for _, entry := range l.memory.Requests {
		requests[entry.Ref()] = entry
	}
	return requests
}

// Request returns one of those.
func (l *Log) Request(ref Ref) (Entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.memory.findRequest(ref); i >= 0 {
		return l.memory.Requests[i], true
	}
	return Entry{}, false
}

// LastEventAs is LastEvent for one of the machines that share a key.
func (l *Log) LastEventAs(key, name string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if host := l.memory.Hosts[key]; host != nil {
		return host.LastEventAs[name]
	}
	return time.Time{}
}

// LastEvent returns the time of a host's newest event, or zero.
func (l *Log) LastEvent(key string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if host := l.memory.Hosts[key]; host != nil {
		return host.LastEvent
	}
	return time.Time{}
}

// Forget drops what is remembered of a host that was removed. Its rows stay.
func (l *Log) Forget(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.memory.Hosts, key)
}

// Add records an event. Even if the write fails, the event counts as seen for as long as this relay runs.
func (l *Log) Add(entry Entry) error { return l.append(record{Entry: &entry}) }

// Amend adds to a row.
func (l *Log) Amend(amendment Amendment) error { return l.append(record{Amendment: &amendment}) }

func (l *Log) append(r record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := r.Amendment; a != nil && a.Phone != "" && l.phoneNotes[a.Key] >= maxPhoneNotes {
		return nil
	}
	var rotation error
	if r.Entry != nil && l.rows >= RowsPerFile {
		rotation = l.rotate()
	}
	l.learn(r)
	l.written++
	return errors.Join(rotation, l.file.Append(r))
}

func (l *Log) rotate() error {
	// Windows renames no open file. If a reader holds it, the next row tries again.
	_ = l.file.Sync()
	_ = l.file.Close()
	if disk.Exists(l.current) && os.Rename(l.current, l.previous) != nil {
		return l.reopen()
	}
	return l.startFile()
}

func (l *Log) startFile() error {
	if err := journal.Replace(l.current, []record{{Memory: &l.memory}}); err != nil {
		return err
	}
	l.rows = 0
	clear(l.phoneNotes)
	return l.reopen()
}

func (l *Log) reopen() error {
	file, err := journal.Open[record](l.current)
	if err == nil {
		l.file = file
	}
	return err
}

// Sync makes all that was recorded before the call survive a power cut. Callers that arrive together share one flush.
func (l *Log) Sync() error {
	l.mu.Lock()
	needed := l.written
	l.mu.Unlock()

	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.synced >= needed {
		return nil
	}
	l.mu.Lock()
	file, written := l.file, l.written
	l.mu.Unlock()
	// A file that was closed meanwhile was flushed by its rotation.
	if err := file.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	l.synced = written
	return nil
}

// Close closes the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Close()
}
