package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"peon/internal/config"
	"peon/internal/disk"
	"peon/internal/rig"
	"peon/relay/history"
	"peon/remote/hook"
	"peon/transport"
)

const settings = `{"default_pack": "builtin", "unanswered_after_seconds": 20, "mobile_notify": {"service": "ntfy", "topic": "t"}}`

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0)),
		sounds: map[string]int{}, banners: map[string]int{}, phone: map[string]string{}, pushed: map[string]bool{},
	}
	w.laptop.paths, w.host.paths = config.Under(filepath.Join(w.dir, "laptop")), config.Under(filepath.Join(w.dir, "host"))
	rig.WriteFile(t, w.laptop.paths.Config(), settings)
	laptop, err := transport.LoadIdentity(w.laptop.paths)
	rig.Check(t, err)
	host, err := transport.LoadIdentity(w.host.paths)
	rig.Check(t, err)
	rig.Check(t, transport.UpdateRoster(w.laptop.paths, func(roster *transport.Roster) error {
		roster.Hosts = []transport.Host{{Name: "devbox", Key: host.Fingerprint}}
		return nil
	}))
	rig.Check(t, disk.Save(w.host.paths.Stored("relays.json"), []transport.Pairing{{Relay: laptop.Fingerprint}}))
	w.revive(&w.laptop)
	w.revive(&w.host)
	time.Sleep(time.Second)
	t.Cleanup(func() {
		w.host.life.end()
		w.laptop.life.end()
	})
	return w
}

// emit runs a hook. Each alert has a project of its own, by which it is known on the screen and the phone.
func (w *world) emit(name, project string) {
	w.mu.Lock()
	w.tell("%s of %s", name, project)
	call := hook.Call{ID: fmt.Sprintf("%05d", len(w.story)), Time: w.host.now()}
	call.Payload = fmt.Appendf(nil, `{"hook_event_name": %q, "session_id": %q, "cwd": "/none/%[2]s", "tool_name": "Bash"}`, name, project)
	rig.Check(w.t, call.Spool(w.host.paths.State))
	w.mu.Unlock()
	w.revive(&w.host)
	w.host.life.forwarder.Ring()
}

func (w *world) pick(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

// misfortune does one bad thing.
func (w *world) misfortune() {
	victim := []*side{&w.laptop, &w.host}[w.pick(2)]
	kind, amount := w.pick(8), w.pick(90)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell("misfortune %d, %d", kind, amount)
	thaw := time.Now().Add(time.Duration(amount) * time.Second).UnixNano()
	for _, wire := range w.wires {
		switch kind {
		case 0:
			wire.sever()
		case 1: // events arrive late, after they have been sent again by another route
			wire.relayEnd.thaw.Store(thaw)
			wire.hostEnd.thaw.Store(thaw)
		case 2: // events arrive, and their acks do not
			wire.hostEnd.thaw.Store(thaw)
		}
	}
	switch kind {
	case 3:
		w.cut = !w.cut
	case 4, 5:
		victim.life.stepsLeft.Store(int64(1 + amount/3))
	case 6:
		// The host's jumps stay within the spool's day, past which it drops events on purpose.
		victim.offset.Store(int64(time.Duration(amount-45) * 13 * time.Minute))
	case 7:
		w.away.Store(!w.away.Load())
	}
}

func runSchedule(t *testing.T, seed uint64) {
	w := newWorld(t, seed)
	emitted, open := map[string]bool{}, map[string]bool{} // by "project event", and by project
	for n := range 30 {
		project := fmt.Sprint("p", n)
		switch w.pick(7) {
		case 0:
			w.emit("Stop", project)
			emitted[project+" Stop"] = true
		case 1:
			w.emit("PermissionRequest", project)
			emitted[project+" PermissionRequest"], open[project] = true, true
		case 2:
			if earlier := fmt.Sprint("p", w.pick(n+1)); open[earlier] {
				w.emit("PostToolUse", earlier)
				emitted[earlier+" PostToolUse"], open[earlier] = true, false
			}
		case 3:
			w.revive(&w.laptop)
		default:
			w.misfortune()
		}
		time.Sleep([]time.Duration{0, time.Millisecond, time.Second, 8 * time.Second}[w.pick(4)])
	}
	w.heal()
	w.check(emitted, open)
	if t.Failed() {
		t.Log("\n" + strings.Join(w.story, "\n"))
	}
}

func (w *world) heal() {
	synctest.Wait()
	w.mu.Lock()
	w.cut = false
	w.laptop.life.stepsLeft.Store(-1)
	w.host.life.stepsLeft.Store(-1)
	w.mu.Unlock()
	w.revive(&w.laptop)
	w.revive(&w.host)
	time.Sleep(3 * time.Minute)
	synctest.Wait()
}

func (w *world) check(emitted, open map[string]bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rows, err := history.Last(w.laptop.paths, 1000)
	rig.Check(w.t, err)
	recorded := map[string]int{}
	for _, row := range rows {
		name := row.Project + " " + row.Event
		if emitted[name] {
			recorded[name]++
		} else if row.Event != "ended" { // a clock that jumps far enough makes a session look abandoned
			w.t.Errorf("%s was recorded but never happened", name)
		}
		if w.sounds[row.ID] > 1 || w.banners[row.Project] > 1 {
			w.t.Errorf("%s sounded %d times and showed %d times", name, w.sounds[row.ID], w.banners[row.Project])
		}
		delete(w.sounds, row.ID)
		if row.Title != "" && w.banners[row.Project] == 0 && w.summed == 0 {
			w.t.Errorf("%s got neither a banner nor a summary: %+v", name, row)
		}
		if row.Event == "ended" {
			open[row.Project] = false
		}
	}
	for name := range emitted {
		if recorded[name] != 1 {
			w.t.Errorf("%s was recorded %d times", name, recorded[name])
		}
	}
	for id := range w.sounds {
		w.t.Errorf("%s sounded with no row", id)
	}
	showing := map[string]int{}
	for _, project := range w.phone {
		if showing[project]++; showing[project] > 1 {
			w.t.Errorf("%s shows twice on the phone", project)
		}
	}
	for project, unanswered := range open {
		if unanswered && showing[project] == 0 {
			w.t.Errorf("the unanswered request of %s is not on the phone", project)
		}
	}
}

// TestSimulation runs seeded schedules of faults. PEON_SCHEDULES sets how many.
func TestSimulation(t *testing.T) {
	schedules, err := strconv.ParseUint(cmp.Or(os.Getenv("PEON_SCHEDULES"), "100"), 10, 64)
	rig.Check(t, err)
	for seed := range schedules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { runSchedule(t, seed) })
		})
	}
}

// TestPhoneTimers checks the design's two deadlines to the millisecond.
func TestPhoneTimers(t *testing.T) {
	for name, c := range map[string]struct {
		asleep, answered bool
		due              time.Duration
	}{
		"the laptop sleeps": {asleep: true, due: 5 * time.Second},
		"nobody answers":    {due: 20 * time.Second},
		"answered in time":  {answered: true, due: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, 0)
				w.mu.Lock()
				w.instantPhone = true
				if c.asleep {
					w.wires[0].relayEnd.thaw.Store(time.Now().Add(time.Hour).UnixNano())
					w.cut = true
				}
				w.mu.Unlock()
				pushedAfter := func(wait time.Duration) bool {
					time.Sleep(wait)
					synctest.Wait()
					w.mu.Lock()
					defer w.mu.Unlock()
					return w.pushed["p"]
				}
				w.emit("PermissionRequest", "p")
				if c.answered {
					time.Sleep(20*time.Second - time.Millisecond)
					w.emit("PostToolUse", "p")
				}
				if early, due := pushedAfter(c.due-time.Millisecond), pushedAfter(time.Millisecond); early || due == c.answered {
					t.Errorf("pushed just before %v: %v; and then: %v", c.due, early, due)
				}
			})
		})
	}
}
