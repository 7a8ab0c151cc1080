package agents

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"peon/internal/event"
)

const (
	// window is how much of a text is searched for secrets: far more than is kept, so that none is cut in half.
	window = 2048
	// maxOpening is the length of peon-ping's {summary} and {excerpt}.
	maxOpening = 120
)

// SafeLine masks the secrets in text, and only then cuts it to one line of at most limit characters.
func SafeLine(text string, limit int) string {
	return event.Line(Mask(event.Line(text, window)), limit)
}

func opening(text string) string { return event.Cut(SafeLine(text, event.MaxText), maxOpening) }

// died reports a turn that an error ended. cause is whatever else the agent said about the error's kind.
func died(r *event.Report, message, cause string) {
	r.Kind, r.Detail = event.Failed, withoutBody(message)
	said := strings.ToLower(event.Cut(cause, window) + " " + event.Cut(message, window))
	limited := containsAny(said, "rate limit", "rate_limit", "ratelimit", "usage limit", "quota", "billing", "credit balance", "too many requests")
	if limited || slices.Contains(strings.Fields(said), "429") {
		r.Kind = event.Limited
	}
}

// withoutBody puts a provider's own words in place of its whole JSON reply, which some agents add to the status.
func withoutBody(message string) string {
	status, body, _ := strings.Cut(message, " {")
	said := gjson.Get("{"+body, "error.message").Str
	switch {
	case said == "":
		return message
	case strings.Contains(status, said):
		return strings.TrimSuffix(status, ":")
	}
	return status + " " + said
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func oneOf(text string, choices ...string) bool { return slices.Contains(choices, text) }

// Failure finishes the report of a failed turn that no hook told of, whose Detail is the agent's error as it came.
func Failure(r event.Report) event.Report {
	died(&r, r.Detail, "")
	return bounded(r)
}

// ending returns as much of the end of a reply as is kept for "peon show".
func ending(reply string) string {
	const limit = 64 << 10
	if len(reply) > limit {
		reply = "…" + reply[len(reply)-limit:]
	}
	return strings.ToValidUTF8(reply, "")
}
