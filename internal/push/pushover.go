package push

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"peon/internal/event"
)

const pushoverMaxBody = 1024 // characters

type pushover struct {
	client              *http.Client
	server, user, token string
}

func (p pushover) publish(ctx context.Context, m Message) (string, error) {
	status, body, err := postForm(ctx, p.client, p.server+"/1/messages.json", url.Values{
		"token": {p.token}, "user": {p.user}, "title": {m.Title}, "message": {event.Cut(cmp.Or(m.Body, m.Title), pushoverMaxBody)},
		"priority": {strconv.Itoa(int(min(m.Priority, High) - Default))}, // its 2 would ring until acknowledged
	})
	if err != nil {
		return "", err
	}
	var reply struct {
		Status int
		Errors []string
	}
	if json.Unmarshal(body, &reply) == nil && status == http.StatusOK && reply.Status == 1 {
		return "", nil
	}
	// Pushover's only 429 is for the month's allowance.
	return "", &refusal{status: status, reason: reasonOrStatus(strings.Join(reply.Errors, "; "), status), daily: true}
}

func (pushover) clear(context.Context, string) error { return nil }
