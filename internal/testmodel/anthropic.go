package testmodel

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type block struct {
	Type, Text, ID, Name, Thinking, Signature, Data string

	Input        json.RawMessage
	ToolUseID    string `json:"tool_use_id"`
	IsError      bool   `json:"is_error"`
	Content      blocks
	CacheControl struct{ Type, TTL string } `json:"cache_control"`
}

// blocks is content, which may also be written as one string.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*b = blocks{{Type: "text", Text: text}}
		return nil
	}
	return strictly(data, (*[]block)(b))
}

func (b blocks) text() (text string) {
	for _, part := range b {
		text += part.Text
	}
	return text
}

func readMessages(header http.Header, body []byte) (conversation, error) {
	var request struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Stream    bool
		System    blocks
		Messages  []struct {
			Role    string
			Content blocks
		}
		Tools []struct {
			Name, Description string
			InputSchema       object `json:"input_schema"`
		}
	}
	err := decode(header, body, &request)
	switch {
	case err != nil:
	case !slices.Contains([]string{"2023-06-01", "2026-10-21"}, header.Get("Anthropic-Version")):
		err = errors.New("anthropic-version: the header is missing or unknown")
	case request.Model == "" || request.MaxTokens < 1 || len(request.Messages) == 0:
		err = errors.New("model, max_tokens and messages are required")
	case !request.Stream || len(request.Tools) != 1:
		err = errors.New("the script needs a streaming request with one tool")
	case bytes.Count(body, []byte(`"cache_control":`)) > 4: // inside a string the quotes would be escaped
		err = errors.New("at most 4 blocks may have cache_control")
	case len(request.Messages)%2 == 0:
		err = errors.New("messages: the last must be the user's")
	default:
		err = checkTool(request.Tools[0].Name, request.Tools[0].InputSchema)
	}
	if err != nil {
		return conversation{}, err
	}

	var paired pairs
	signature := sign("", "system", request.System)
	for i, message := range request.Messages {
		if want := []string{"user", "assistant"}[i%2]; message.Role != want {
			return conversation{}, fmt.Errorf("messages.%d: the role must be %s", i, want)
		}
		if err := checkBlocks(message.Role, message.Content, signature, &paired); err != nil {
			return conversation{}, fmt.Errorf("messages.%d: %w", i, err)
		}
		signature = sign(signature, message.Role, message.Content)
	}
	return conversation{request.Model, request.Tools[0].Name, paired.results, signature}, nil
}

// sign extends the signature of a conversation by one message.
func sign(before, role string, content blocks) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", before, role)
	for _, b := range content {
		fmt.Fprintf(hash, "%q", []string{b.Type, b.Text, b.ID, string(b.Input), b.ToolUseID, b.Content.text()})
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func checkBlocks(role string, content blocks, signature string, paired *pairs) error {
	if len(content) == 0 {
		return errors.New("the content is empty")
	}
	for _, b := range content {
		var err error
		switch role + " " + b.Type {
		case "user text", "assistant text":
			if strings.TrimSpace(b.Text) == "" {
				err = errors.New("a text block is blank")
			} else if role == "user" {
				err = paired.settled()
			}
		case "user tool_result":
			if err = paired.answer(b.ToolUseID, b.Content.text()); b.IsError && b.Content.text() == "" {
				err = errors.New("a tool result that is an error is empty")
			}
		case "assistant tool_use":
			err = paired.call(b.ID, b.Name, b.Input)
		case "assistant thinking":
			if b.Signature != signature {
				err = errors.New("a thinking block was signed for another conversation")
			}
		default:
			err = fmt.Errorf("a %s block cannot be in a message of the %s", b.Type, role)
		}
		if err != nil {
			return err
		}
	}
	if role == "user" {
		return paired.settled()
	}
	return nil
}

func writeMessage(out *stream, in conversation, turn Turn, calls []call) {
	out.send(object{"type": "message_start", "message": object{
		"id": "msg_scripted", "type": "message", "role": "assistant", "model": in.model, "content": []object{},
		"usage": object{"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 1},
	}})
	out.send(object{"type": "ping"})

	index := 0
	writeBlock := func(start object, kind, field, text string) {
		out.send(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, piece := range pieces(text) {
			out.send(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: piece}})
		}
		if kind == "thinking_delta" {
			out.send(object{"type": "content_block_delta", "index": index, "delta": object{"type": "signature_delta", "signature": in.signature}})
		}
		out.send(object{"type": "content_block_stop", "index": index})
		index++
	}
	if turn.Thinking != "" {
		writeBlock(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", turn.Thinking)
	}
	if turn.Text != "" {
		writeBlock(object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	}
	for _, c := range calls {
		writeBlock(object{"type": "tool_use", "id": c.id, "name": c.tool, "input": object{}}, "input_json_delta", "partial_json", c.arguments)
	}
	if out.breakOff(turn, object{"type": "error", "error": object{"type": "overloaded_error", "message": "Overloaded"}}) {
		return
	}
	reason := cmp.Or(when(turn.Refuse, "refusal"), when(turn.CutOff, "max_tokens"), when(len(calls) > 0, "tool_use"), "end_turn")
	out.send(object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": 5}})
	out.send(object{"type": "message_stop"})
}
