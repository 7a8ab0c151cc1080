package remote

import (
	"testing"
	"testing/synctest"
	"time"

	"peon/internal/answering"
	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/push"
	"peon/internal/rig"
	"peon/internal/wait"
	"peon/remote/hook"
	"peon/remote/internal/ledger"
	"peon/remote/internal/outbox"
	"peon/remote/internal/rules"
	"peon/transport"
)

// idleForwarder returns one that is not running, and that "laptop" may answer.
func idleForwarder(t *testing.T) *Forwarder {
	f, err := NewForwarder(Options{Paths: config.Under(rig.Dir(t))})
	rig.Check(t, err)
	t.Cleanup(func() { f.box.Close() })
	f.answers.allowed.Laptops = []transport.Fingerprint{"laptop"}
	return f
}

func TestATicketIsGoodOnceAndSoonAndForItsHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Forwarder{answers: newAnswers()}
		issue := func() string {
			id, err := f.issueTicket("laptop")
			rig.Check(t, err)
			return id
		}
		expect := func(what string, holder transport.Fingerprint, id string, good bool) {
			if wait.Passed(f.spendTicket(holder, id)) == good {
				t.Errorf("%s: good is %v", what, !good)
			}
		}
		first, second := issue(), issue()
		expect("a made-up ticket", "laptop", "made up", false)
		expect("another laptop's", "other", first, false)
		expect("its first use", "laptop", first, true)
		expect("its second use", "laptop", first, false)
		time.Sleep(wait.TicketLife)
		expect("a late one", "laptop", second, false)

		for range maxTickets {
			issue()
		}
		if _, err := f.issueTicket("laptop"); err == nil {
			t.Error("tickets have no bound")
		}
		time.Sleep(wait.TicketLife)
		issue()
	})
}

func TestThePhoneAnswersOnlyWhereBothEndsOptedInToOneTopic(t *testing.T) {
	mobile := func(topic config.Word) config.Mobile {
		return config.Mobile{Enabled: true, Service: "ntfy", Topic: topic}
	}
	agreed := push.TopicID(mobile("agreed"))
	for name, change := range map[string]func(*answering.Switch, *transport.Pairing){
		"none":                    func(*answering.Switch, *transport.Pairing) {},
		"the laptop has not":      func(_ *answering.Switch, p *transport.Pairing) { p.Settings.PhoneAnswers = nil },
		"the laptop is not named": func(_ *answering.Switch, p *transport.Pairing) { p.Relay = "other" },
		"the host has not":        func(s *answering.Switch, _ *transport.Pairing) { s.Phone = "" },
		"the host took another":   func(s *answering.Switch, _ *transport.Pairing) { s.Phone = push.TopicID(mobile("another")) },
		"neither end has a topic": func(s *answering.Switch, p *transport.Pairing) {
			s.Phone, p.Settings.Topic, p.Settings.Phone.Enabled = "", "", false
		},
	} {
		for _, direct := range []bool{false, true} {
			f := &Forwarder{answers: answers{allowed: answering.Switch{Laptops: []transport.Fingerprint{"laptop"}, Phone: agreed}}}
			pairing := transport.Pairing{Relay: "laptop", Settings: transport.Settings{
				Phone: mobile("agreed"), Direct: direct, Topic: agreed, PhoneAnswers: new(transport.PhoneTerms),
			}}
			change(&f.answers.allowed, &pairing)
			if _, on := f.phoneTopic(pairing); on != (name == "none") {
				t.Errorf("%s, direct %v: on is %v", name, direct, on)
			}
		}
	}
}

func TestAReplyFollowsOnlyTheTurnThatEndedLast(t *testing.T) {
	f := idleForwarder(t)
	atRest := &rules.Session{LastTurn: "turn", State: event.Done}
	atWork := &rules.Session{LastTurn: "turn", State: event.Working, Turn: new(rules.Turn)}
	if !takesAnswer(atRest, "turn") || takesAnswer(atRest, "earlier") || takesAnswer(atWork, "turn") || takesAnswer(new(rules.Session), "") {
		t.Error("a reply may follow the wrong turn, or not the right one")
	}
	f.box.Sessions["s"] = atRest
	f.finishAnswer(wait.Answer{Target: wait.Target{Session: "s", ID: "turn"}, Choice: wait.Reply}, wait.Outcome{Result: wait.Delivered})
	if takesAnswer(f.box.Sessions["s"], "turn") {
		t.Error("a second reply may follow the same turn")
	}
}

func TestASecondHookCannotSwapWhatAWaitShows(t *testing.T) {
	f := idleForwarder(t)
	w := ledger.Wait{ID: "w"}
	f.box.Sessions["s"] = &rules.Session{Waits: ledger.Ledger{w}}
	first, second := &offer{session: "s"}, &offer{session: "s"}
	if !f.addOffer(w, first) || f.addOffer(w, second) || f.answers.offers["w"] != first {
		t.Error("the first offer did not stand")
	}
}

func TestNoAnswerIsTakenWhileAnotherIsBeingGiven(t *testing.T) {
	f := idleForwarder(t)
	w, o := ledger.Wait{ID: "w"}, &offer{session: "s", request: wait.Request{Kind: wait.Permission}}
	f.box.Sessions["s"] = &rules.Session{Waits: ledger.Ledger{w}}
	f.addOffer(w, o)
	a := wait.Answer{Target: wait.Target{Session: "s", ID: "w"}, Digest: o.digest, Choice: wait.Allow}
	for _, want := range []string{"", "another answer came first"} {
		if _, refusal := f.admit("laptop", true, a, time.Now().Add(rig.Patience)); refusal != want {
			t.Errorf("got %q, want %q", refusal, want)
		}
		f.apply(outbox.Change{Giving: map[string]*wait.Answer{"w": &a}})
	}
}

func TestAnAgentThatBorrowsClaudeCodesHooksIsNotHeld(t *testing.T) {
	for transcript, held := range map[string]bool{"/home/dev/.claude/projects/s.jsonl": true, "/home/dev/.other/s.jsonl": false} {
		o := observation{call: hook.Call{Holds: true}, parsedCall: parsedCall{Report: event.Report{Agent: "claude", Transcript: transcript}}}
		if expectsOffer(o) != held {
			t.Errorf("%s: held is %v", transcript, !held)
		}
	}
}
