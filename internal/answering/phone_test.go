package answering

import (
	"testing"

	"peon/ntfy"
)

func TestOnlyATopicThatLooksRandomIsUnguessable(t *testing.T) {
	for topic, want := range map[string]bool{
		"alerts": true, "my-very-secret-peon-alerts-2026": true, "peon-aaaaaaaaaaaaaaaaaaaaaaaaaa": true, "a1a1a1a1a1a1a1a1a1a1a1a1": true,
		"peon-k3q7zt2": true, "7f3a9c1e-52bd-4e08-a6f1-d94c03b7e25a": false, "peon-kqztmxwfhbydnrvcgajplesuio": false,
	} {
		if Guessable(topic) != want {
			t.Errorf("%s: want %v", topic, want)
		}
	}
	if topic := ntfy.NewTopic(); Guessable(topic) {
		t.Errorf("peon's own %s", topic)
	}
}
