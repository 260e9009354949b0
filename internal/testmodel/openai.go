package testmodel

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type chatMessage struct {
	Role       string
	Content    *string
	Reasoning  string `json:"reasoning_content"`
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func readCompletion(header http.Header, body []byte) (conversation, error) {
	var request struct {
		Model               string
		MaxTokens           *int   `json:"max_tokens"`
		MaxCompletionTokens *int   `json:"max_completion_tokens"`
		ReasoningEffort     string `json:"reasoning_effort"`
		Stream              bool
		StreamOptions       struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		Messages []chatMessage
		Tools    []struct {
			Type     string
			Function struct {
				Name, Description string
				Parameters        object
			}
		}
	}
	err := decode(header, body, &request)
	limit := cmp.Or(request.MaxTokens, request.MaxCompletionTokens)
	switch {
	case err != nil:
	case request.Model == "" || len(request.Messages) == 0:
		err = errors.New("model and messages are required")
	case (limit != nil && *limit < 1) || (request.MaxTokens != nil && request.MaxCompletionTokens != nil):
		err = errors.New("there may be one limit on tokens, of at least 1")
	case request.MaxTokens != nil && strings.HasPrefix(request.Model, "gpt-5"):
		err = errors.New("max_tokens is not supported with this model; use max_completion_tokens")
	case request.ReasoningEffort != "none" && strings.HasPrefix(request.Model, "gpt-5.6"):
		err = errors.New("function tools are not supported with this model unless reasoning_effort is none")
	case !request.Stream || len(request.Tools) != 1:
		err = errors.New("the script needs a streaming request with one tool")
	case request.Tools[0].Type != "function":
		err = errors.New(`tools: the type must be "function"`)
	default:
		err = checkTool(request.Tools[0].Function.Name, request.Tools[0].Function.Parameters)
	}
	if err != nil {
		return conversation{}, err
	}

	var paired pairs
	previous := ""
	for i, message := range request.Messages {
		if err := checkChatMessage(message, previous, &paired); err != nil {
			return conversation{}, fmt.Errorf("messages[%d]: %w", i, err)
		}
		previous = message.Role
	}
	if previous != "user" && previous != "tool" {
		return conversation{}, errors.New("messages: the last must be the user's or a tool's")
	}
	return conversation{model: request.Model, tool: request.Tools[0].Function.Name, results: paired.results}, paired.settled()
}

// checkChatMessage also holds roles to the order that local servers' chat
// templates demand, which is stricter than OpenAI's.
func checkChatMessage(message chatMessage, previous string, paired *pairs) error {
	switch previous + ">" + message.Role {
	case ">system", ">user", "system>user", "user>assistant", "assistant>user", "assistant>tool", "tool>tool", "tool>assistant":
	default:
		return fmt.Errorf("the role %q cannot follow %q", message.Role, previous)
	}
	switch {
	case message.ToolCalls != nil && (len(message.ToolCalls) == 0 || message.Role != "assistant"):
		return errors.New("tool_calls is empty or not the assistant's")
	case message.ToolCalls == nil && (message.Content == nil || *message.Content == ""):
		return errors.New("the content is empty")
	case message.Role == "tool":
		return paired.answer(message.ToolCallID, *message.Content)
	}
	if err := paired.settled(); err != nil {
		return err
	}
	for _, c := range message.ToolCalls {
		if c.Type != "function" {
			return errors.New(`the type of a tool call must be "function"`)
		}
		if err := paired.call(c.ID, c.Function.Name, []byte(c.Function.Arguments)); err != nil {
			return err
		}
	}
	return nil
}

func writeCompletion(out *stream, in conversation, turn Turn, calls []call) {
	chunk := func(choices ...object) object {
		return object{"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "model": in.model, "choices": append([]object{}, choices...)}
	}
	writeDelta := func(delta object) { out.send(chunk(object{"index": 0, "delta": delta, "finish_reason": nil})) }

	writeDelta(object{"role": "assistant", "content": nil})
	for _, piece := range pieces(turn.Thinking) {
		writeDelta(object{"reasoning_content": piece})
	}
	for _, piece := range pieces(turn.Text) {
		writeDelta(object{"content": piece})
	}
	for i, c := range calls {
		writeDelta(object{"tool_calls": []object{{"index": i, "id": c.id, "type": "function", "function": object{"name": c.tool, "arguments": ""}}}})
		for _, piece := range pieces(c.arguments) {
			writeDelta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	if out.breakOff(turn, object{"error": object{"type": "server_error", "message": "Overloaded"}}) {
		return
	}
	reason := cmp.Or(when(turn.Refuse, "content_filter"), when(turn.CutOff, "length"), when(len(calls) > 0, "tool_calls"), "stop")
	out.send(chunk(object{"index": 0, "delta": object{}, "finish_reason": reason}))
	last := chunk()
	last["usage"] = object{"prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": object{"cached_tokens": 4}}
	out.send(last)
	fmt.Fprint(out.w, "data: [DONE]\n\n")
}
