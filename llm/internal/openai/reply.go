package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/transport"
)

type chunk struct {
	Error   *fault
	Choices []struct {
		Delta        *delta
		Message      *delta // from a server that does not stream
		FinishReason string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

type delta struct {
	Content   string
	Refusal   string
	Reasoning string     `json:"reasoning_content"`
	ToolCalls []fragment `json:"tool_calls"`
}

// reply gathers the chunks of one response.
type reply struct {
	onText          func(string)
	text, reasoning strings.Builder
	calls           calls
	usage           chat.Usage
	refused         bool
	finish          string
}

func readReply(response *http.Response, onText func(string)) (chat.Turn, error) {
	r := &reply{onText: onText}
	read := r.readStream
	if transport.IsJSON(response) {
		read = r.readDocument
	}
	if err := read(response.Body); err != nil {
		return chat.Turn{}, err
	}

	turn := chat.Turn{Text: r.text.String(), Calls: r.calls.finish(), Usage: r.usage, Reasoning: r.reasoning.String()}
	// "stop" does not mean that there are no calls: Ollama ends them with it.
	switch {
	case r.refused || r.finish == "content_filter":
		turn.Stop = chat.Refused
	case r.finish == "length":
		turn.Stop = chat.CutOff
	case r.finish == "" || r.finish == "error" || r.finish == "abort":
		return chat.Turn{}, chat.ErrDropped
	}
	return turn, nil
}

func (r *reply) readDocument(body io.Reader) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return r.add(data)
}

// readStream takes each line as an event, since servers put a whole chunk on a
// line and some leave out the blank line between two.
func (r *reply) readStream(body io.Reader) error {
	lines := bufio.NewReader(body)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && !bytes.Contains(line, []byte("[DONE]")) {
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch {
		case string(field) == "error": // llama.cpp, until late 2025
			return r.add(fmt.Appendf(nil, `{"error":%s}`, value))
		case string(field) != "data" || len(value) == 0:
		case string(value) == "[DONE]":
			r.finish = cmp.Or(r.finish, "stop")
			return nil
		default:
			if err := r.add(value); err != nil {
				return err
			}
		}
	}
}

func (r *reply) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("the reply is not a chat completion: %w", err)
	}
	if c.Error != nil {
		return c.Error.inStream()
	}
	if c.Usage != nil {
		r.usage = chat.Usage{Input: c.Usage.Prompt, Cached: c.Usage.Details.Cached, Output: c.Usage.Completion}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	r.finish = cmp.Or(r.finish, choice.FinishReason)
	d := cmp.Or(choice.Delta, choice.Message, &delta{})
	if text := d.Content + d.Refusal; text != "" {
		r.text.WriteString(text)
		r.onText(text)
	}
	r.refused = r.refused || d.Refusal != ""
	r.reasoning.WriteString(d.Reasoning)
	for _, f := range d.ToolCalls {
		r.calls.add(f)
	}
	return nil
}
