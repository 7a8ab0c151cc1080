package simulation

import (
	"testing"
	"testing/synctest"
	"time"
)

// story runs one fixed schedule, with a phone that answers at once.
func story(t *testing.T, name string, run func(w *world), settings ...string) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, 0, settings...)
			w.change(func() { w.instantPhone = true })
			run(w)
		})
	})
}

func TestEverySurfaceShowsAWaitWhileItIsOpen(t *testing.T) {
	story(t, "the second of two is answered, and the context is compacted", func(w *world) {
		a, b := w.ask("p"), w.ask("p")
		after(time.Second)
		w.answer(b)
		w.emit("PreCompact", "p", "")
		after(5 * time.Second)
		w.expect(a.command, tally{Rang: 1, OnScreen: 1})
		w.expect(b.command, tally{Rang: 1})
	})
	for name, stop := range map[string]func(*world){
		"the relay restarts":  func(w *world) { w.restart(&w.laptop) },
		"the relay is killed": func(w *world) { w.laptop.life.crash(); w.revive(&w.laptop) },
	} {
		story(t, name, func(w *world) {
			r := w.ask("p")
			after(time.Second)
			stop(w)
			after(3 * time.Second)
			w.expect(r.command, tally{Rang: 1, OnScreen: 1})
			w.answer(r)
			after(time.Second)
			w.expect(r.command, tally{Rang: 1})
		})
	}
	story(t, "a prompt in another folder, with no session ids", func(w *world) {
		w.away.Store(true)
		r := w.ask("p1")
		after(time.Second)
		w.supersede("UserPromptSubmit", "p3")
		after(time.Second)
		w.expect(r.command, tally{1, 1, 1})
	})
	for name, silence := range map[string]func(*world, bool){
		"an outage":           (*world).setCut,
		"a pause":             func(w *world, on bool) { w.setPause(&w.laptop, on) },
		"a pause on the host": func(w *world, on bool) { w.setPause(&w.host, on) },
	} {
		story(t, "requests during "+name, func(w *world) {
			silence(w, true)
			after(time.Second)
			open, answered := w.ask("a"), w.ask("b")
			after(30 * time.Second)
			w.answer(answered)
			after(45 * time.Second)
			silence(w, false)
			after(5 * time.Second)
			w.expect(open.command, tally{1, 1, 1})
			w.expect(answered.command, tally{})
			w.change(func() {
				if countBanners(w.shown, answered.command)+countBanners(w.shown, "could not be reached") > 0 {
					w.t.Error("the answered request was shown")
				}
			})
		})
	}
	story(t, "a reminder", func(w *world) {
		r := w.ask("p")
		after(125 * time.Second)
		w.answer(r)
		after(5 * time.Minute)
		w.change(func() {
			if len(w.heard) != 3 {
				w.t.Errorf("%d sounds, want the request's and two reminders", len(w.heard))
			}
		})
	}, `"remind_after_seconds": 60,`)
}

func TestAHostThatIsMissedGetsOneBanner(t *testing.T) {
	for name, c := range map[string]struct {
		last    string
		banners int
	}{"with an agent at work": {"UserPromptSubmit", 1}, "with none": {"Stop", 0}} {
		story(t, name, func(w *world) {
			w.emit(c.last, "p", "")
			after(time.Second)
			w.setCut(true)
			after(58 * time.Second)
			w.expect("devbox is unreachable", tally{})
			after(10 * time.Minute)
			w.expect("devbox is unreachable", tally{OnScreen: c.banners})
			w.setCut(false)
			after(time.Minute)
			w.expect("devbox is unreachable", tally{})
			w.change(func() {
				if got := countBanners(w.shown, "devbox is unreachable"); got != c.banners {
					w.t.Errorf("it was shown %d times", got)
				}
			})
		})
	}
	story(t, "not counting the laptop's sleep", func(w *world) {
		w.emit("UserPromptSubmit", "p", "")
		after(time.Second)
		w.setCut(true)
		after(5 * time.Second)
		w.laptop.offset.Store(int64(time.Hour))
		after(50 * time.Second)
		w.expect("devbox is unreachable", tally{})
	})
}

func TestThePhoneCatchesUp(t *testing.T) {
	story(t, "the laptop sleeps, and the service is down for 40 s", func(w *world) {
		w.setCut(true)
		w.change(func() { w.failing["phone"] = true })
		r := w.ask("p")
		after(40 * time.Second)
		w.change(func() { w.failing["phone"] = false })
		after(15 * time.Second)
		w.expect(r.command, tally{OnPhone: 1})
	})
	story(t, "the forwarder restarts while the relay sends", func(w *world) {
		w.away.Store(true)
		w.change(func() { w.instantPhone = false })
		for _, project := range []string{"a", "b", "c", "d", "e"} {
			w.ask(project)
		}
		after(100 * time.Millisecond)
		w.restart(&w.host)
		after(time.Minute)
		w.change(func() {
			if len(w.pushed) != 5 {
				w.t.Errorf("%d pushes for 5 requests", len(w.pushed))
			}
		})
	})
	for name, c := range map[string]struct {
		atDesk time.Duration
		then   func(*world)
		pushes int
	}{
		"a turn ends just before they walk away": {10 * time.Second, func(*world) {}, 1},
		"they stay long enough to see it":        {2 * time.Minute, func(*world) {}, 0},
		"they have typed the next prompt":        {10 * time.Second, func(w *world) { w.emit("UserPromptSubmit", "p", "") }, 0},
	} {
		story(t, name, func(w *world) {
			w.emit("Stop", "p", "")
			after(c.atDesk)
			c.then(w)
			after(time.Second)
			w.expect("Claude Code finished", tally{})
			w.away.Store(true)
			after(5 * time.Second)
			w.expect("Claude Code finished", tally{OnPhone: c.pushes})
		})
	}
}

// TestPhoneTimers checks the two deadlines to the millisecond.
func TestPhoneTimers(t *testing.T) {
	for name, c := range map[string]struct {
		asleep, answered bool
		due              time.Duration
	}{
		"the laptop sleeps": {asleep: true, due: 5 * time.Second},
		"nobody answers":    {due: 20 * time.Second},
		"answered in time":  {answered: true, due: time.Hour},
	} {
		story(t, name, func(w *world) {
			if c.asleep {
				w.change(func() {
					w.wires[0].relayEnd.thaw.Store(time.Now().Add(time.Hour).UnixNano())
					w.cut = true
				})
			}
			pushedAfter := func(wait time.Duration) (pushed bool) {
				after(wait)
				w.change(func() { pushed = len(w.pushed) > 0 })
				return pushed
			}
			r := w.ask("p")
			if c.answered {
				time.Sleep(20*time.Second - time.Millisecond)
				w.answer(r)
			}
			if early, due := pushedAfter(c.due-time.Millisecond), pushedAfter(time.Millisecond); early || due == c.answered {
				w.t.Errorf("pushed just before %v: %v; and then: %v", c.due, early, due)
			}
		})
	}
}
