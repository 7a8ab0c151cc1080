package wait

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAnAnswerMustFitItsRequest(t *testing.T) {
	several := labelled("a", "b")
	several.Several = true
	permission, turn := command("ls"), Request{ID: "w", Kind: LastReply}
	questions := Request{ID: "w", Kind: Question, Questions: []Part{labelled("a", "b"), several}}
	for i, c := range []struct {
		request Request
		answer  Answer // with the request's id and digest, unless it has its own
		refusal string
	}{
		{permission, Answer{Choice: Allow}, ""},
		{permission, Answer{Choice: Allow, Target: Target{ID: "another"}}, "not for this request"},
		{permission, Answer{Choice: Allow, Digest: command("rm").Digest()}, "not for this request"},
		{permission, Answer{Choice: Always}, "suggests no rule"},
		{permission, Answer{Choice: Reply, Text: "yes"}, "a permission takes"},
		{permission, Answer{Choice: Deny, Text: "no\x1b[2J"}, "control character"},
		{Request{ID: "w", Kind: Plan, Always: "a rule"}, Answer{Choice: Always}, "a plan takes"},
		{turn, Answer{Choice: Reply, Text: "go on"}, ""},
		{turn, Answer{Choice: Reply, Text: "!ls"}, "may not begin"},
		{turn, Answer{Choice: Allow}, "a reply takes"},
		{questions, Answer{Choice: Choose, Picks: [][]string{{"my own"}, {"a", "b"}}}, ""},
		{questions, Answer{Choice: Allow}, "that is a question"},
		{questions, Answer{Choice: Choose, Picks: [][]string{{"a"}}}, "each needs an answer"},
		{questions, Answer{Choice: Choose, Picks: [][]string{{"a", "b"}, {"a"}}}, "question 1 needs one"},
		{questions, Answer{Choice: Choose, Picks: [][]string{{"a"}, slices.Repeat([]string{"a"}, maxPicks+1)}}, "question 2 needs one"},
	} {
		c.answer.ID, c.answer.Digest = cmp.Or(c.answer.ID, c.request.ID), cmp.Or(c.answer.Digest, c.request.Digest())
		if err := c.request.Check(c.answer); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%d: got %v, want %q", i, err, c.refusal)
		}
	}
}

func TestButtonsGrantOnlyWhatIsShownWhole(t *testing.T) {
	for i, c := range []struct {
		wait  Wait
		whole bool
		want  []Choice
	}{
		{Wait{Kind: Permission, Answerable: true, Glance: "ls"}, true, []Choice{Allow, Deny}},
		{Wait{Kind: Permission, Answerable: true, Glance: "ls"}, false, []Choice{Deny}},
		{Wait{Kind: Permission, Answerable: true}, true, []Choice{Deny}},
		{Wait{Kind: Permission, Glance: "ls"}, true, nil},
		{Wait{Kind: Question, Answerable: true, Glance: "Which?", Options: []string{"a", "b"}}, true, []Choice{Choose, Choose}},
		{Wait{Kind: Question, Answerable: true, Glance: "Which?", Options: []string{"a", "b"}}, false, []Choice{Deny}},
		{Wait{Kind: Question, Answerable: true, Glance: "Which?"}, true, []Choice{Deny}},
	} {
		var got []Choice
		for _, button := range c.wait.Buttons("s", Phone, c.whole) {
			got = append(got, button.Answer.Choice)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d: got %v, want %v", i, got, c.want)
		}
	}
}

func TestARequestThatWouldChangeOnItsWayHasAFlaw(t *testing.T) {
	for text, flawed := range map[string]bool{"echo 語": false, "echo \xff": true, strings.Repeat("x", MaxRequest): true} {
		if flaw := command(text).Flaw(); flawed != (flaw != "") {
			t.Errorf("%.20q: the flaw is %q", text, flaw)
		}
	}
}
