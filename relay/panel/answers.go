package panel

import (
	"context"
	"errors"
	"time"

	"peon/internal/wait"
)

// maxAnswerBody has room for the longest text that an answer may hold.
const maxAnswerBody = 64 << 10

// A shown request is escaped, and has the digest of its text as that runs.
type shown struct {
	wait.Request
	Digest string `json:"digest"`
}

func (p *Panel) show(ctx context.Context, target wait.Target) (shown, error) {
	request, err := p.relay.Show(ctx, target)
	return shown{request.Escaped(), request.Digest()}, err
}

// A pageAnswer names options by their places, since the page has their labels only as they are shown.
type pageAnswer struct {
	wait.Target
	// Given is what clock said as the person answered, so that a panel that was frozen does not pass it on late.
	Given  time.Time
	Digest string
	Choice wait.Choice
	Text   string
	Picks  []struct {
		Options []int
		Text    string
	}
}

// clock saves the page from using its own, which may be another machine's.
func clock(context.Context, struct{}) (time.Time, error) { return time.Now(), nil }

// answer returns what the person should know of one that was delivered.
func (p *Panel) answer(ctx context.Context, given pageAnswer) (note string, err error) {
	a := wait.Answer{Target: given.Target, Digest: given.Digest, Choice: given.Choice, Text: given.Text, Surface: wait.Panel}
	if given.Choice == wait.Choose {
		a.Picks, err = p.labels(ctx, given)
	}
	if err != nil {
		return "", err
	}
	outcome := p.relay.AnswerGivenAt(ctx, a, given.Given)
	return outcome.Reason, outcome.Err()
}

func (p *Panel) labels(ctx context.Context, given pageAnswer) (picks [][]string, err error) {
	request, err := p.relay.Show(ctx, given.Target)
	if err != nil {
		return nil, err
	}
	for i, pick := range given.Picks {
		var labels []string
		for _, place := range pick.Options {
			if i >= len(request.Questions) || place < 0 || place >= len(request.Questions[i].Options) {
				return nil, errors.New("the question has no such option")
			}
			labels = append(labels, request.Questions[i].Options[place].Label)
		}
		if pick.Text != "" {
			labels = append(labels, pick.Text)
		}
		picks = append(picks, labels)
	}
	return picks, nil
}

func (p *Panel) dismiss(ctx context.Context, target wait.Target) error {
	return p.relay.Dismiss(ctx, target.Session, target.ID)
}
