package remote

import (
	"peon/internal/push"
	"peon/internal/taps"
	"peon/internal/wait"
	"peon/transport"
)

func (f *Forwarder) newListener() *taps.Listener {
	listener := &taps.Listener{
		File: f.Paths.OnThisMachine("buttons.json"), Log: f.Log, Publisher: f.Phone, Answer: f.answerHere,
		Refused: func(a wait.Answer, outcome wait.Outcome) { f.update(func() { f.apply(f.afterAnswer(a, outcome)) }) },
	}
	listener.Load()
	return listener
}

// phoneTopic reports whether both this machine and the laptop let the phone answer. The topic is zero unless this machine
// has its secrets.
func (f *Forwarder) phoneTopic(pairing transport.Pairing) (topic taps.Topic, on bool) {
	settings, allowed := pairing.Settings, f.answers.allowed
	if allowed.Phone == "" || settings.PhoneAnswers == nil || pairing.Relay != "" && !allowed.Names(pairing.Relay) {
		return topic, false
	}
	if !settings.Direct {
		return topic, settings.Topic == allowed.Phone
	}
	if push.TopicID(settings.Phone) != allowed.Phone {
		return topic, false
	}
	return taps.Topic{Mobile: settings.Phone, Terms: *settings.PhoneAnswers}, true
}

// keepButtons stops listening for the taps of requests that have ended, or been dismissed.
func (f *Forwarder) keepButtons() {
	if f.taps.Idle() {
		return
	}
	topic, _ := f.phoneTopic(f.phonePairing())
	f.taps.Keep(topic, func(target wait.Target) bool {
		w, open := f.waitIn(target.Session, target.ID)
		return open && !w.Seen
	})
}
