package openai

import (
	"encoding/json"

	"github.com/unixagent/ua/llm/internal/chat"
)

type object = map[string]any

func (c *Client) encode(request chat.Request) object {
	messages := []object{
		{"role": "system", "content": request.System},
		{"role": "user", "content": request.Prompt},
	}
	for _, turn := range request.Turns {
		var calls, results []object
		for _, call := range turn.Calls {
			calls = append(calls, object{
				"id": call.ID, "type": "function",
				"function": object{"name": call.Name, "arguments": string(call.Object())},
			})
			results = append(results, object{"role": "tool", "tool_call_id": call.ID, "content": call.Result})
		}
		reply := object{"role": "assistant", "content": turn.Text, "tool_calls": calls}
		if turn.Reasoning != "" {
			reply["reasoning_content"] = turn.Reasoning
		}
		messages = append(append(messages, reply), results...)
	}

	body := object{
		"model":          request.Model,
		"messages":       messages,
		"stream":         true,
		"stream_options": object{"include_usage": true},
		"tools": []object{{"type": "function", "function": object{
			"name": chat.ToolName, "description": chat.ToolDescription, "parameters": json.RawMessage(chat.ToolSchema),
		}}},
	}
	if c.completionTokens {
		body["max_completion_tokens"] = request.MaxTokens
	} else {
		body["max_tokens"] = request.MaxTokens
	}
	if c.noReasoning {
		body["reasoning_effort"] = "none"
	}
	return body
}
