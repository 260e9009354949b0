package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// model answers a tool with one call after another. Unlike the tests' model it
// accepts any request, since it only has to keep real tools going.
type model struct {
	// next is told the result of the call before, and returns nil at the end.
	next func(result string) *call

	mu      sync.Mutex
	calls   int
	pending *call
}

// A dialect is one provider's streaming protocol.
type dialect struct {
	path string
	// result tells whether an object in a request is the result of a call.
	result func(o object) bool
	// events returns the reply that makes a call, or that ends the turn for nil.
	events func(id string, c *call) []object
}

var dialects = []dialect{
	{"/v1/messages", func(o object) bool { return o["type"] == "tool_result" }, anthropicEvents},
	{"/v1/responses", func(o object) bool { return strings.HasSuffix(fmt.Sprint(o["type"]), "_call_output") }, openAIEvents},
	{":streamGenerateContent", func(o object) bool { return o["functionResponse"] != nil }, geminiEvents},
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request object
	if !strings.Contains(fmt.Sprint(r.Header), apiKey) {
		http.Error(w, "wrong key", http.StatusUnauthorized)
		return
	}
	for _, d := range dialects {
		if !strings.HasSuffix(r.URL.Path, d.path) || json.NewDecoder(r.Body).Decode(&request) != nil {
			continue
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range d.events(m.reply(request, d)) {
			if kind, ok := event["type"]; ok {
				fmt.Fprintf(w, "event: %s\n", kind)
			}
			fmt.Fprintf(w, "data: %s\n\n", asJSON(event))
		}
		return
	}
	http.NotFound(w, r)
}

func (m *model) reply(request object, d dialect) (id string, c *call) {
	if tools, _ := request["tools"].([]any); len(tools) == 0 {
		return "", nil // a request for a title or the like
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Any other count is a request that is sent again.
	if results := find(request, d.result); len(results) == m.calls {
		last := ""
		if m.calls > 0 {
			last = strings.Join(texts(results[m.calls-1]), "\n")
		}
		m.calls, m.pending = m.calls+1, m.next(last)
	}
	return fmt.Sprint("call_", m.calls), m.pending
}

// find returns the objects within a JSON value that match, those of one list in order.
func find(value any, matches func(object) bool) (found []object) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			found = append(found, find(element, matches)...)
		}
	case object:
		if matches(value) {
			return []object{value}
		}
		for _, field := range value {
			found = append(found, find(field, matches)...)
		}
	}
	return found
}

// texts returns the strings within a JSON value.
func texts(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, element := range value {
			found = append(found, texts(element)...)
		}
	case object:
		for _, field := range value {
			found = append(found, texts(field)...)
		}
	}
	return found
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it holds only strings, numbers, maps and slices
	return string(text)
}

func anthropicEvents(id string, c *call) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if c != nil {
		block = object{"type": "tool_use", "id": id, "name": c.name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": asJSON(c.input)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func openAIEvents(id string, c *call) []object {
	item := object{"type": "message", "role": "assistant", "content": []any{object{"type": "output_text", "text": "done"}}}
	switch {
	case c == nil:
	case c.input["input"] != nil:
		item = object{"type": "custom_tool_call", "call_id": id, "name": c.name, "input": c.input["input"]}
	default:
		item = object{"type": "function_call", "call_id": id, "name": c.name, "arguments": asJSON(c.input)}
	}
	response := object{"id": "resp_" + id}
	return []object{
		{"type": "response.created", "response": response},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": response},
	}
}

func geminiEvents(_ string, c *call) []object {
	part := object{"text": "done"}
	if c != nil {
		part = object{"functionCall": object{"name": c.name, "args": c.input}}
	}
	return []object{{"candidates": []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}}}}
}
