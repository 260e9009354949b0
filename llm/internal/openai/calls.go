package openai

import (
	"cmp"
	"crypto/rand"
	"encoding/json"

	"github.com/unixagent/ua/llm/internal/chat"
)

// fragment is a piece of a tool call.
type fragment struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments arguments
	}
}

// arguments is a string of JSON, which some servers send as an object instead.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// calls joins fragments into tool calls.
type calls struct {
	all  []*partial
	open map[int]*partial // by index
}

type partial struct {
	id, name  string
	arguments []byte
}

func (c *calls) add(f fragment) {
	call := c.open[f.Index]
	if call == nil || call.endsAt(f) {
		if c.open == nil {
			c.open = map[int]*partial{}
		}
		call = &partial{}
		c.open[f.Index] = call
		c.all = append(c.all, call)
	}
	call.id = cmp.Or(call.id, f.ID)
	call.name = cmp.Or(call.name, f.Function.Name)
	call.arguments = append(call.arguments, f.Function.Arguments...)
}

// endsAt reports whether f begins another call under the same index. Ollama
// numbers every call 0, or not at all. A name alone does not begin a call,
// because llama.cpp has repeated it in every fragment.
func (p *partial) endsAt(f fragment) bool {
	if f.Function.Name == "" {
		return false
	}
	if f.ID != "" && p.id != "" && f.ID != p.id {
		return true
	}
	return f.Function.Arguments != "" && json.Valid(p.arguments)
}

// finish fills in what a server must be sent back but may not have sent: a
// name, and an id of the call's own.
func (c *calls) finish() []chat.Call {
	var finished []chat.Call
	taken := map[string]bool{"": true}
	for _, call := range c.all {
		if taken[call.id] {
			call.id = rand.Text()[:9] // the only length that Mistral's templates accept
		}
		taken[call.id] = true
		finished = append(finished, chat.Call{ID: call.id, Name: cmp.Or(call.name, "unnamed"), Arguments: string(call.arguments)})
	}
	return finished
}
