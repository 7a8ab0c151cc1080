// Package phone decides whether an alert goes to the phone. Only the origin decides, so nothing is pushed twice.
package phone

import (
	"time"

	"peon/internal/event"
)

const (
	// AckDeadline is how long relays have to answer before the laptop counts as asleep.
	AckDeadline = 5 * time.Second
	// newsLife is how long an alert that asks nothing is still worth a push, if no forwarder ran when it came.
	newsLife = 10 * time.Minute
)

// A Stage is how far an alert has got.
type Stage string

// The stages. An alert that has none left is forgotten.
const (
	Fresh    Stage = "fresh"    // waiting to hear whether the person is at the desk
	Held     Stage = "held"     // a request that was not pushed, until it is answered or overdue
	Stranded Stage = "stranded" // a request that is due, with no way out until a relay is back
	Sent     Stage = "sent"     // a request on the phone, to be cleared when it is answered
)

// An Alert is an event that may yet go to the phone, or come off it.
type Alert struct {
	Event    event.Event `json:"event"`
	At       time.Time   `json:"at"`
	Stage    Stage       `json:"stage"`
	Request  bool        `json:"request,omitempty"`
	Answered bool        `json:"answered,omitempty"`

	// What the relays' acks have said.
	Acks    int  `json:"acks,omitempty"`
	Present bool `json:"present,omitempty"`
	Paused  bool `json:"paused,omitempty"`
}

// Facts are what the decision rests on, besides the alert.
type Facts struct {
	Now time.Time
	// Listening is when the forwarder started. No relay could answer before then.
	Listening time.Time
	Linked    int // relays that have a link now
	Paused    bool
	Always    bool
	// Unanswered is how long a request may wait. Zero means for ever.
	Unanswered time.Duration
}

// An Action is what to do now.
type Action int

// The actions.
const (
	Wait     Action = iota // until Decision.Until or, if that is zero, until the facts change
	Hold                   // do not push now; a request moves to Held
	Drop                   // forget it
	AskRelay               // have a relay push it, and publish directly if that is silent
	Publish                // publish directly, since no relay answers
	Clear                  // take it off the phone
)

// A Decision is an action, with the reason if it withholds a push.
type Decision struct {
	Action Action
	Reason string
	Until  time.Time
	Late   bool // the push is for a request that has gone unanswered
}

// Decide is a pure function.
func Decide(a Alert, f Facts) Decision {
	switch {
	case a.Answered && a.Stage == Sent:
		return Decision{Action: Clear}
	case a.Answered && a.Stage == Fresh:
		return Decision{Action: Drop, Reason: "answered before a push was due"}
	case a.Answered:
		return Decision{Action: Drop}
	case a.Stage == Sent:
		return Decision{Action: Wait}
	case a.Stage == Fresh:
		return decideFresh(a, f)
	default:
		return decideOverdue(a, f)
	}
}

func decideFresh(a Alert, f Facts) Decision {
	deadline := later(a.At, f.Listening).Add(AckDeadline)
	expired := !f.Now.Before(deadline)
	switch {
	case a.Paused || a.Acks == 0 && expired && f.Paused:
		return Decision{Action: Hold, Reason: "paused"}
	case a.Present && !f.Always:
		return Decision{Action: Hold, Reason: "you were at the desk"}
	case !a.Request && f.Now.Sub(a.At) > newsLife:
		return Decision{Action: Drop, Reason: "too old to be news"}
	case a.Acks > 0 && (f.Always || expired || a.Acks >= f.Linked):
		return Decision{Action: AskRelay}
	case expired:
		return Decision{Action: Publish}
	default:
		return Decision{Action: Wait, Until: deadline}
	}
}

func decideOverdue(a Alert, f Facts) Decision {
	due := later(a.At.Add(f.Unanswered), f.Listening.Add(AckDeadline))
	switch {
	case f.Unanswered == 0:
		return Decision{Action: Drop}
	case f.Now.Before(due):
		return Decision{Action: Wait, Until: due}
	case f.Paused:
		return Decision{Action: Drop, Reason: "paused"}
	case a.Stage == Stranded && f.Linked == 0:
		return Decision{Action: Wait}
	default:
		return Decision{Action: AskRelay, Late: true}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
