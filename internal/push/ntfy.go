package push

import (
	"context"
	"errors"

	"peon/ntfy"
)

type ntfyTopic struct{ client ntfy.Client }

func (n ntfyTopic) publish(ctx context.Context, m Message) (string, error) {
	err := n.client.Publish(ctx, ntfy.Message{SequenceID: m.ID, Title: m.Title, Body: m.Body, Priority: int(m.Priority)})
	return m.ID, asRefusal(err)
}

func (n ntfyTopic) clear(ctx context.Context, receipt string) error {
	return asRefusal(n.client.Clear(ctx, receipt))
}

func asRefusal(err error) error {
	if answer, ok := errors.AsType[*ntfy.Error](err); ok {
		return &refusal{status: answer.Status, reason: answer.Reason, daily: answer.DailyLimit()}
	}
	return err
}
