// Package chat is a conversation with a model, in no provider's dialect.
//
// A call and its result are one value, so no conversation can hold one without
// the other.
package chat

import "encoding/json"

// The one tool that a model is offered.
const (
	ToolName        = "shell"
	ToolDescription = "Run a bash command. All calls share one shell, so the working directory and variables carry over. " +
		"There is no terminal and no standard input. Returns the merged output and the exit status."
	ToolSchema = `{"type":"object","properties":{"command":{"type":"string","description":"The command line or script to run."}},"required":["command"],"additionalProperties":false}`
)

// Request asks for the model's next turn.
type Request struct {
	Model     string
	MaxTokens int
	System    string
	Prompt    string
	Turns     []Turn
}

// Turn is one reply of the model and, once they are filled in, the results of
// its calls.
type Turn struct {
	Text  string
	Calls []Call
	Stop  Stop
	Usage Usage
	// Reasoning is thinking in plain text, which a server that sends it may
	// demand back with every call.
	Reasoning string
	// Signed is the reply with its signed thinking, in the provider's own form.
	// It is valid only while everything before it is unchanged.
	Signed any
}

// BytesPerToken is for an estimate.
const BytesPerToken = 4

// Size counts the bytes of its texts.
func (t Turn) Size() int {
	size := len(t.Text) + len(t.Reasoning)
	for _, c := range t.Calls {
		size += len(c.Arguments) + len(c.Result)
	}
	return size
}

// Stop is why a reply ended.
type Stop int

const (
	Finished Stop = iota
	CutOff        // by max_tokens or the context window
	Refused
)

// Call is one use of a tool.
type Call struct {
	ID, Name string
	// Arguments is as the model wrote it, and may not be JSON.
	Arguments string
	Result    string
	Failed    bool
}

// Object returns the arguments in a form that can be sent back: providers
// reject a conversation in which they are not a JSON object.
func (c Call) Object() json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(c.Arguments), &object) != nil || object == nil {
		return json.RawMessage("{}")
	}
	return json.RawMessage(c.Arguments)
}

// Usage counts tokens. Input includes Cached.
type Usage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_tokens"`
	Output int64 `json:"output_tokens"`
}

// Add adds more to u.
func (u *Usage) Add(more Usage) {
	u.Input += more.Input
	u.Cached += more.Cached
	u.Output += more.Output
}
