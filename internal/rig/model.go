package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// ModelReply is the text with which the scripted model ends every turn.
const ModelReply = "All done. The tests pass."

// A Model stands in for the APIs of Anthropic, OpenAI and Google on loopback, so that real agents run offline.
type Model struct {
	URL string
	// Command, if set, is run through the agent's shell tool before the reply.
	Command string
	// Status, if set, is the HTTP error that every request gets.
	Status int

	mu       sync.Mutex
	requests []string
}

// Start serves the script until the test ends.
func (m *Model) Start(t testing.TB) *Model {
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Heard reports whether any request held text.
func (m *Model) Heard(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(strings.Join(m.requests, "\n"), text)
}

type fields = map[string]any

// ServeHTTP answers one request of any of the three APIs.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body := string(data)
	m.mu.Lock()
	m.requests = append(m.requests, body)
	m.mu.Unlock()
	var answer func(request string) []fields
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		answer = m.asAnthropic
	case strings.HasSuffix(r.URL.Path, "/responses"):
		answer = m.asOpenAI
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		answer = m.asGoogle
	default:
		http.NotFound(w, r)
		return
	}
	if m.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(m.Status)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"api_error","message":%q}}`, http.StatusText(m.Status))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range answer(body) {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// shellTool returns the first of names that the request offers, unless the command has been run already.
func (m *Model) shellTool(request, result string, names ...string) string {
	for _, name := range names {
		if m.Command != "" && !strings.Contains(request, result) && strings.Contains(gjson.Get(request, "tools").Raw, `"name":"`+name+`"`) {
			return name
		}
	}
	return ""
}

func (m *Model) asAnthropic(request string) []fields {
	block, delta, stop := fields{"type": "text", "text": ""}, fields{"type": "text_delta", "text": ModelReply}, "end_turn"
	if tool := m.shellTool(request, `"type":"tool_result"`, "Bash", "bash"); tool != "" {
		block, stop = fields{"type": "tool_use", "id": "t1", "name": tool, "input": fields{}}, "tool_use"
		delta = fields{"type": "input_json_delta", "partial_json": encode(fields{"command": m.Command, "description": "Run it"})}
	}
	usage := fields{"input_tokens": 1, "output_tokens": 1}
	id := fmt.Sprint("m", len(request)) // Claude Code joins messages that share an id
	return []fields{
		{"type": "message_start", "message": fields{"id": id, "type": "message", "role": "assistant", "model": "x", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": fields{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func (m *Model) asOpenAI(request string) []fields {
	item := fields{"type": "message", "role": "assistant", "id": "m1", "content": []fields{{"type": "output_text", "text": ModelReply}}}
	if tool := m.shellTool(request, `"type":"function_call_output"`, "exec_command"); tool != "" {
		item = fields{"type": "function_call", "call_id": "c1", "name": tool, "arguments": encode(fields{"cmd": m.Command})}
	}
	return []fields{
		{"type": "response.created", "response": fields{"id": "r1"}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": fields{"id": "r1"}},
	}
}

func (m *Model) asGoogle(request string) []fields {
	part := fields{"text": ModelReply}
	if tool := m.shellTool(request, `"functionResponse"`, "run_shell_command"); tool != "" {
		part = fields{"functionCall": fields{"name": tool, "args": fields{"command": m.Command}}}
	}
	return []fields{{"candidates": []fields{{"content": fields{"role": "model", "parts": []fields{part}}, "finishReason": "STOP"}}}}
}
