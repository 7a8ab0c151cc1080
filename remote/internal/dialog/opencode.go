package dialog

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"peon/internal/event"
	"peon/internal/wait"
)

// heldByOpenCode makes the request that the plugin is to post to its own agent.
func heldByOpenCode(p gjson.Result) (Held, error) {
	about := p.Get("properties")
	id := url.PathEscape(about.Get("id").Str)
	r := wait.Request{Dir: p.Get("cwd").Str}
	var post func(wait.Answer) (path string, body fields)
	switch p.Get("type").Str {
	case "permission.asked":
		r.Kind, r.Tool, r.Fields = wait.Permission, about.Get("permission").Str, openCodeFields(p)
		for _, pattern := range about.Get("always").Array() {
			r.Always = event.Join("\n", r.Always, "allow "+r.Tool+" "+pattern.Str+" until the agent is restarted")
		}
		post = func(a wait.Answer) (string, fields) {
			body := fields{"reply": map[wait.Choice]string{wait.Allow: "once", wait.Always: "always", wait.Deny: "reject"}[a.Choice]}
			if a.Text != "" {
				body["message"] = a.Text
			}
			return "/permission/" + id + "/reply", body
		}
	case "question.asked":
		r.Kind, r.Questions = wait.Question, partsOf(about.Get("questions"), "multiple")
		post = func(a wait.Answer) (string, fields) {
			if a.Choice == wait.Deny {
				return "/question/" + id + "/reject", nil
			}
			return "/question/" + id + "/reply", fields{"answers": a.Picks}
		}
	case "session.idle":
		r.Kind = wait.LastReply
		post = func(a wait.Answer) (string, fields) {
			return "/session/" + url.PathEscape(about.Get("sessionID").Str) + "/prompt_async", fields{"parts": []fields{{"type": "text", "text": a.Text}}}
		}
	default:
		return Held{}, errors.New("that event takes no answer")
	}
	return Held{r, func(a wait.Answer, deadline time.Time) []byte {
		path, body := post(a)
		return line(fields{"url": path, "body": body, "deadline": deadline.UnixMilli()})
	}}, nil
}

// openCodeFields joins what the dialog shows with the tool's own arguments, which the plugin adds, without repeats.
func openCodeFields(p gjson.Result) (all []wait.Field) {
	var remarks, patterns []string
	if p.Get("properties.permission").Str == "bash" {
		remarks = []string{"description", "timeout"}
	}
	for _, pattern := range p.Get("properties.patterns").Array() {
		patterns = append(patterns, pattern.Str)
	}
	for _, field := range slices.Concat(fieldsOf(p.Get("properties.metadata"), remarks...), fieldsOf(p.Get("tool_input"), remarks...)) {
		if !slices.ContainsFunc(all, func(known wait.Field) bool {
			return strings.EqualFold(known.Name, field.Name) && known.Text == field.Text
		}) {
			all = append(all, field)
		}
	}
	if remarks == nil || len(all) == 0 || all[0].Name != "command" { // a command's patterns are only its parts
		all = append(all, wait.Field{Name: "patterns", Text: strings.Join(patterns, "\n")})
	}
	return all
}
