package outbox

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"peon/internal/rig"
	"peon/remote/internal/phone"
	"peon/remote/internal/rules"
	"peon/transport"
)

func open(t *testing.T, path string) *Box {
	box, err := Open(path)
	rig.Check(t, err)
	t.Cleanup(func() { box.Close() })
	return box
}

func expectStored(t *testing.T, box *Box) {
	t.Helper()
	stored, err := Read(box.path)
	rig.Check(t, err)
	got, _ := json.Marshal(stored)
	if want, _ := json.Marshal(box.State); string(got) != string(want) {
		t.Fatalf("stored %s\nin memory %s", got, want)
	}
}

func TestWhatIsReadBackIsWhatWasApplied(t *testing.T) {
	random, box := rand.New(rand.NewPCG(1, 0)), open(t, filepath.Join(t.TempDir(), "outbox"))
	const changes = 3 * compactionSlack
	for n := range changes {
		key, problem := fmt.Sprint(random.IntN(5)), fmt.Sprint(n)
		rig.Check(t, box.Apply([]Change{
			{Entry: &Entry{Number: box.Last + 1}, Call: problem, Sessions: map[string]*rules.Session{key: {Number: n}}},
			{Sessions: map[string]*rules.Session{key: nil}, Alerts: map[string]*phone.Alert{key: {Failures: n}}, Unsure: map[string]*string{key: &problem}},
			{Alerts: map[string]*phone.Alert{key: nil}, Acked: map[transport.Fingerprint]uint64{"relay": box.Last}, Floor: box.Last},
		}[random.IntN(3)]))
		if n%100 == 0 {
			expectStored(t, box)
		}
	}
	expectStored(t, box)
	if box.lines >= changes/2 {
		t.Errorf("%d lines: the journal was never compacted", box.lines)
	}
}

func TestATornLineLosesOnlyItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "outbox")
	first := open(t, path)
	rig.Check(t, first.Apply(Change{Entry: &Entry{Number: 1}}))
	rig.Check(t, first.Apply(Change{Entry: &Entry{Number: 2}}))
	rig.Check(t, os.Truncate(path, int64(len(rig.ReadFile(t, path))-9)))
	second := open(t, path)
	rig.Check(t, second.Apply(Change{Entry: &Entry{Number: second.Last + 1}, Call: "again"}))
	expectStored(t, second)
	if len(second.Entries) != 2 || second.LastCall != "again" {
		t.Errorf("%+v", second.State)
	}
}

func TestAChangeThatCannotBeWrittenIsWrittenLater(t *testing.T) {
	box := open(t, filepath.Join(t.TempDir(), "outbox"))
	rig.Check(t, box.file.Close())
	rig.Check(t, box.Apply(Change{Entry: &Entry{Number: 1}}))
	expectStored(t, box)
}

func TestOverflowDropsAndCountsTheOldest(t *testing.T) {
	now, state := time.Unix(1e9, 0), State{Dropped: 5}
	for n := range MaxEvents {
		state.apply(Change{Entry: &Entry{Number: uint64(n + 1), At: now.Add(-MaxAge + time.Duration(n))}})
	}
	if _, over := state.Overflow(now); over {
		t.Error("dropped at the limits")
	}
	if change, _ := state.Overflow(now.Add(3)); change.Dropped != 8 || change.Floor != 3 {
		t.Errorf("past the age: %+v", change)
	}
	state.apply(Change{Entry: &Entry{Number: MaxEvents + 1, At: now}})
	if change, _ := state.Overflow(now); change.Dropped != 6 || change.Floor != 1 {
		t.Errorf("past the count: %+v", change)
	}
}
