package agents

import (
	"slices"
	"strings"
	"unicode"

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

// closingSentence returns the last sentence of a Markdown reply that is prose, not code or a table.
func closingSentence(reply string) string {
	line := lastProseLine(reply)
	if len(line) > window {
		if _, whole, found := strings.Cut(line[len(line)-window:], " "); found {
			line = whole
		}
	}
	line = strings.NewReplacer("**", "", "`", "").Replace(event.Line(line, window))
	for _, marker := range []string{"- ", "* ", "> "} {
		line = strings.TrimPrefix(line, marker)
	}
	if heading := strings.TrimLeft(line, "#"); strings.HasPrefix(heading, " ") {
		line = heading[1:]
	}
	letters := []rune(Mask(line))
	for i := len(letters) - 3; i > 0; i-- {
		if endsSentence(letters, i) && slices.ContainsFunc(letters[i+1:], unicode.IsLetter) {
			return strings.TrimSpace(string(letters[i+1:]))
		}
	}
	return string(letters)
}

func lastProseLine(reply string) string {
	prose, inCode := "", false
	for line := range strings.Lines(reply) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "```"):
			inCode = !inCode
		case !inCode && !strings.HasPrefix(line, "|") && strings.Trim(line, "-*_= ") != "":
			prose = line
		}
	}
	return prose
}

func endsSentence(letters []rune, i int) bool {
	if strings.ContainsRune("。！？", letters[i]) {
		return true
	}
	abbreviation := i >= 2 && letters[i-2] == '.' // as in "e.g."
	return strings.ContainsRune(".!?", letters[i]) && letters[i+1] == ' ' && !unicode.IsLower(letters[i+2]) && !abbreviation
}

// died reports a turn that an error ended. cause is whatever else the agent said about the error's kind.
func died(r *event.Report, message, cause string) {
	r.Kind, r.Detail = event.Failed, message
	said := strings.ToLower(event.Cut(cause, window) + " " + event.Cut(message, window))
	limited := containsAny(said, "rate limit", "rate_limit", "ratelimit", "usage limit", "quota", "billing", "credit balance", "too many requests")
	if limited || slices.Contains(strings.Fields(said), "429") {
		r.Kind = event.Limited
	}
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
