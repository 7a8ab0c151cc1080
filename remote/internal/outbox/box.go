package outbox

import (
	"errors"
	"os"
	"time"

	"peon/internal/disk"
	"peon/internal/journal"
)

const (
	// compactionSlack is how many dead lines are always tolerated.
	compactionSlack = 500
	// retryFactor times the cost of a rewrite that failed is the wait before the next, so a full disk slows nothing.
	retryFactor = 20
)

// A Box is the state with its journal. It has one owner.
type Box struct {
	State
	// Damaged counts the lines that could not be read when it was opened.
	Damaged int

	path      string
	file      *journal.Writer[Change]
	lines     int
	unflushed bool
	// behind is why a change could not be written. The file must then be written whole, though not before retryAt.
	behind  error
	retryAt time.Time
}

// Open reads the journal at path, and prepares to add to it. One that is damaged is set aside, and rebuilt from what can
// be read. A full disk is no error.
func Open(path string) (*Box, error) {
	info, statErr := os.Stat(path)
	state, lines, damaged, err := read(path)
	if err != nil {
		return nil, err
	}
	box := &Box{State: state, Damaged: damaged, path: path, lines: lines}
	switch {
	case statErr != nil:
	case damaged > 0 || info.Size() == 0: // a journal is never made empty
		_ = disk.SetAside(path)
	default:
		box.file, err = journal.Open[Change](path)
		return box, err
	}
	box.behind = os.ErrNotExist
	if err := box.CatchUp(); err != nil && !disk.IsFull(err) {
		return nil, err
	}
	return box, nil
}

// Apply makes a change. If the disk is full the change still holds in memory, and is written when there is room.
func (b *Box) Apply(c Change) error {
	b.apply(c)
	b.lines++
	b.unflushed = b.unflushed || c.Entry != nil && c.Entry.MustLast()
	if b.behind == nil {
		b.behind = b.file.Append(c)
	}
	if (b.behind != nil || b.lines > 2*(len(b.Entries)+len(b.Sessions))+compactionSlack) && !time.Now().Before(b.retryAt) {
		b.compact()
	}
	return b.behind
}

// CatchUp writes the journal again if it is behind, or has been deleted. It returns why it is still behind.
func (b *Box) CatchUp() error {
	if b.behind == nil && !disk.Exists(b.path) {
		b.behind = os.ErrNotExist
	}
	if b.behind != nil && !time.Now().Before(b.retryAt) {
		b.compact()
	}
	return b.behind
}

// Flusher returns what makes the alerts so far survive a power cut. That may run beside the box's other methods.
func (b *Box) Flusher() (flush func() error) {
	file, needed := b.file, b.unflushed && b.behind == nil
	b.unflushed = false
	return func() error {
		if !needed {
			return nil
		}
		if err := file.Sync(); !errors.Is(err, os.ErrClosed) {
			return err
		}
		return nil // the rewrite that closed it was flushed
	}
}

func (b *Box) compact() {
	began := time.Now()
	changes := []Change{{
		Calls: b.Calls, Call: b.LastCall(), Shared: &b.Shared, Sessions: b.Sessions, Alerts: b.Alerts, Acked: b.Acked, Fired: b.Fired,
		Unsure: b.Unsure, Giving: b.Giving, Floor: b.Floor, Last: b.Last, Dropped: b.Dropped, Folded: b.Folded,
	}}
	for i := range b.Entries {
		changes = append(changes, Change{Entry: &b.Entries[i]})
	}
	b.closeFile() // Windows replaces no open file
	err := journal.Replace(b.path, changes)
	if disk.IsFull(err) && len(b.Entries) == 0 && b.behind != nil {
		err = journal.Overwrite(b.path, changes) // with no event to lose, the old journal's room can be had
	}
	if err == nil {
		b.lines, b.behind = len(changes), nil
	} else {
		b.retryAt = time.Now().Add(retryFactor * time.Since(began))
	}
	if b.behind != nil {
		b.behind = err
		return
	}
	b.file, b.behind = journal.Open[Change](b.path)
}

func (b *Box) closeFile() {
	if b.file != nil {
		_ = b.file.Close()
		b.file = nil
	}
}

// Close makes a last try at what could not be written, and closes the journal.
func (b *Box) Close() error {
	defer b.closeFile()
	if b.behind != nil {
		b.compact()
	}
	return errors.Join(b.behind, b.Flusher()())
}
