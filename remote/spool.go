package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"peon/remote/hook"
	"peon/remote/internal/outbox"
)

const (
	// batchSize is how many calls share one flush. Their files outlast their journal lines, which must still name them.
	batchSize = outbox.RememberedCalls / 4
	// abandonedAfter is the age at which a file that a hook has not finished is known to be left over.
	abandonedAfter = time.Hour
)

// errEmptyCall is a file that only marks a call, for which the disk had no room. A power cut leaves the same.
var errEmptyCall = errors.New("the call's file is empty")

// A keptCall is one that has been taken, and whose file stays because the journal could not be written.
type keptCall struct {
	file   string
	number uint64
}

// keptName holds the event's id, so that the next forwarder sends it under the same one, in the same order, and a relay
// knows it for a repeat. A file can be renamed on a full disk.
func keptName(callID string, entry *outbox.Entry) string {
	return fmt.Sprintf("!%020d~%s~%s", entry.Number, entry.Event.ID, callID)
}

func parseName(name string) (callID, eventID string) {
	if parts := strings.SplitN(name, "~", 3); len(parts) == 3 && name[0] == '!' {
		return parts[2], parts[1]
	}
	return name, ""
}

func (f *Forwarder) spoolDir() string {
	return filepath.Join(f.machine, filepath.Base(hook.SpoolDir(f.Paths.State)))
}

func readCall(dir string, file os.DirEntry) (hook.Call, error) {
	if !file.Type().IsRegular() {
		return hook.Call{}, errors.New("not a regular file")
	}
	content, err := os.ReadFile(filepath.Join(dir, file.Name()))
	if err != nil {
		return hook.Call{}, err
	} else if len(content) == 0 {
		return hook.Call{}, errEmptyCall
	}
	return hook.Decode(content)
}

func ageOf(file os.DirEntry) time.Duration {
	info, err := file.Info()
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// wordStuck says why a file stays in the spool, and what ends that.
func wordStuck(dir, name string, err error) string {
	if errors.Is(err, hook.ErrNewerCall) {
		return fmt.Sprintf("%s was %v, and waits until you upgrade peon on that machine", filepath.Join(dir, name), err)
	}
	return fmt.Sprintf("%s cannot be read (%v), and may have been an alert; delete it", filepath.Join(dir, name), err)
}

// takeSpool takes each call once, oldest first. The intake's lock is held.
func (f *Forwarder) takeSpool(ctx context.Context) {
	dir, stuck := f.spoolDir(), map[string]string{}
	handed := f.intake.handed.waiting() // before the listing, which then has the file that marks each
	files, _ := os.ReadDir(dir)
	var done []string
	defer func() { f.deleteCalls(done) }()
	for _, file := range files {
		if ctx.Err() != nil {
			return
		}
		finished, problem := f.takeFile(ctx, file)
		if finished {
			done = append(done, file.Name())
		} else if problem != nil {
			stuck[file.Name()] = wordStuck(dir, file.Name(), problem)
		}
		if len(done) == batchSize {
			f.deleteCalls(done)
			done = nil
		}
	}
	for _, id := range handed {
		if call, unmarked := f.intake.handed.take(id); unmarked && !f.wasTaken(id, "") {
			f.take(ctx, call, spoolFile{})
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, problem := range stuck {
		if f.stuck[name] == "" {
			f.Log.Error().Msg(problem)
		}
	}
	f.stuck = stuck
}

// A spoolFile is where a call lies, with the id that an earlier forwarder gave its event, if one did.
type spoolFile struct{ name, eventID string }

// takeFile reports whether the file can go or, if not, what is wrong with it.
func (f *Forwarder) takeFile(ctx context.Context, file os.DirEntry) (finished bool, problem error) {
	name := file.Name()
	if strings.HasPrefix(name, ".") {
		return ageOf(file) > abandonedAfter, nil
	}
	id, eventID := parseName(name)
	if f.wasTaken(id, eventID) {
		return !f.keeps(id), nil
	}
	call, err := readCall(f.spoolDir(), file)
	if handed, ok := f.intake.handed.take(id); ok {
		call, err = handed, nil
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case errors.Is(err, errEmptyCall) && ageOf(file).Abs() < 2*handOverDeadline:
		return false, nil // its hook may be about to hand it over
	case errors.Is(err, errEmptyCall):
		f.countLoss(id, errors.New("the disk was full, or the power was cut, and no forwarder lived to send it"))
		return true, nil
	case err != nil:
		return false, err
	}
	call.ID = id
	if f.Now().Sub(call.Time) > oldCall {
		f.mu.Lock()
		f.behind = true
		f.mu.Unlock()
	}
	f.take(ctx, call, spoolFile{name, eventID})
	return !f.keeps(id), nil
}

func (f *Forwarder) wasTaken(callID, eventID string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, recent := f.intake.receipts[callID]
	_, kept := f.kept[callID]
	return recent || kept || slices.Contains(f.box.Calls, callID) ||
		eventID != "" && slices.ContainsFunc(f.box.Entries, func(e outbox.Entry) bool { return e.Event.ID == eventID })
}

func (f *Forwarder) keeps(callID string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, kept := f.kept[callID]
	return kept
}

func (f *Forwarder) countLoss(callID string, cause error) {
	f.Log.Error().Err(cause).Str("call", callID).Msg("an event was lost")
	f.update(func() { f.apply(outbox.Change{Call: callID, Dropped: f.box.Dropped + 1}) })
}

// keepIfUnwritten runs under the lock, before the entry can be sent.
func (f *Forwarder) keepIfUnwritten(callID string, file spoolFile, entry *outbox.Entry) {
	if f.problem == nil || file.name == "" || !entry.MustLast() {
		return
	}
	kept := keptCall{keptName(callID, entry), entry.Number}
	if file.eventID != "" || os.Rename(filepath.Join(f.spoolDir(), file.name), filepath.Join(f.spoolDir(), kept.file)) != nil {
		kept.file = file.name
	}
	f.kept[callID] = kept
}

// deleteCalls first flushes the alerts in the journal, so that at any instant the disk has each in one place or the other.
// It also deletes the kept calls that have since been written or delivered.
func (f *Forwarder) deleteCalls(names []string) {
	f.mu.Lock()
	flush, safe := f.box.Flusher(), maps.Clone(f.kept)
	maps.DeleteFunc(safe, func(_ string, kept keptCall) bool { return f.problem != nil && kept.number > f.box.Floor })
	f.mu.Unlock()
	if err := flush(); err != nil {
		f.Log.Warn().Err(err).Msg("the spool cannot be flushed, so a power cut may lose an alert")
	}
	for _, name := range names {
		os.Remove(filepath.Join(f.spoolDir(), name))
	}
	maps.DeleteFunc(safe, func(_ string, kept keptCall) bool {
		err := os.Remove(filepath.Join(f.spoolDir(), kept.file))
		return err != nil && !errors.Is(err, fs.ErrNotExist)
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	for id := range safe {
		delete(f.kept, id)
	}
}

// untaken counts the calls that the forwarder has yet to take. The lock is held.
func (f *Forwarder) untaken() int {
	files, _ := os.ReadDir(f.spoolDir())
	return f.untakenAmong(files)
}

func (f *Forwarder) untakenAmong(files []os.DirEntry) (count int) {
	taken := make(map[string]bool, len(f.box.Calls))
	for _, id := range f.box.Calls {
		taken[id] = true
	}
	for _, file := range files {
		id, _ := parseName(file.Name())
		if _, kept := f.kept[id]; !kept && file.Name()[0] != '.' && f.stuck[file.Name()] == "" && !taken[id] {
			count++
		}
	}
	return count
}

// surveySpool is for a spool that no forwarder is reading.
func surveySpool(state string) (waiting, lost int, stuck []string) {
	dir := hook.SpoolDir(state)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		switch _, err := readCall(dir, file); {
		case strings.HasPrefix(file.Name(), ".") || errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, errEmptyCall):
			lost++
		case err != nil:
			stuck = append(stuck, wordStuck(dir, file.Name(), err))
		default:
			waiting++
		}
	}
	return waiting, lost, stuck
}
