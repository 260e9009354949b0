// Package anthropic speaks the Messages API through the official SDK, which is
// given its endpoint and key and takes nothing from the environment or from disk.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/unixagent/ua/llm/internal/chat"
)

const (
	DefaultURL   = "https://api.anthropic.com"
	DefaultModel = sdk.ModelClaudeSonnet5_5
)

// Client is a connection to one server.
type Client struct{ messages sdk.MessageService }

// New returns a client that makes each request once. The SDK's own retries
// would miss errors inside a stream, so they are left to the caller.
func New(client *http.Client, baseURL, key string) *Client {
	// Unlike sdk.NewClient, a bare service looks for no credentials or headers.
	return &Client{sdk.NewMessageService(
		option.WithHTTPClient(client),
		option.WithBaseURL(baseURL),
		option.WithAPIKey(key),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
		option.WithOpenTelemetryPropagation(false),
	)}
}

// Send returns the model's next turn, passing its text to onText as it arrives.
func (c *Client) Send(ctx context.Context, request chat.Request, onText func(string)) (chat.Turn, error) {
	stream := c.messages.NewStreaming(ctx, encode(request))
	defer stream.Close()

	var message sdk.Message
	for event := range stream.All() {
		if err := message.Accumulate(event); err != nil {
			return chat.Turn{}, err
		}
		switch {
		case event.Delta.Type == "text_delta":
			onText(event.Delta.Text)
		case event.Type == "message_stop" && message.StopReason != "":
			return decode(message), nil
		}
	}
	return chat.Turn{}, translate(cmp.Or(stream.Err(), chat.ErrDropped))
}

func encode(request chat.Request) sdk.MessageNewParams {
	messages := []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(request.Prompt))}
	for i, turn := range request.Turns {
		var results []sdk.ContentBlockParamUnion
		for _, call := range turn.Calls {
			results = append(results, sdk.NewToolResultBlock(call.ID, call.Result, call.Failed))
		}
		if i == len(request.Turns)-1 {
			// The next request repeats everything up to here.
			results[len(results)-1].OfToolResult.CacheControl = sdk.NewCacheControlEphemeralParam()
		}
		messages = append(messages, sdk.NewAssistantMessage(replay(turn)...), sdk.NewUserMessage(results...))
	}
	return sdk.MessageNewParams{
		Model:     request.Model,
		MaxTokens: int64(request.MaxTokens),
		System:    []sdk.TextBlockParam{{Text: request.System}},
		Messages:  messages,
		Tools: []sdk.ToolUnionParam{{OfTool: &sdk.ToolParam{
			Name:        chat.ToolName,
			Description: sdk.String(chat.ToolDescription),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](json.RawMessage(chat.ToolSchema)),
		}}},
	}
}

func replay(turn chat.Turn) []sdk.ContentBlockParamUnion {
	if blocks, ok := turn.Signed.([]sdk.ContentBlockParamUnion); ok {
		return blocks
	}
	var blocks []sdk.ContentBlockParamUnion
	if strings.TrimSpace(turn.Text) != "" {
		blocks = append(blocks, sdk.NewTextBlock(turn.Text))
	}
	for _, call := range turn.Calls {
		blocks = append(blocks, sdk.NewToolUseBlock(call.ID, call.Object(), call.Name))
	}
	return blocks
}

func decode(message sdk.Message) chat.Turn {
	usage := message.Usage
	turn := chat.Turn{Usage: chat.Usage{
		Input:  usage.InputTokens + usage.CacheCreationInputTokens + usage.CacheReadInputTokens,
		Cached: usage.CacheReadInputTokens,
		Output: usage.OutputTokens,
	}}
	switch message.StopReason {
	case sdk.StopReasonEndTurn, sdk.StopReasonToolUse, sdk.StopReasonStopSequence:
	case sdk.StopReasonRefusal:
		turn.Stop = chat.Refused
	default:
		turn.Stop = chat.CutOff
	}

	// Thinking must go back in its place among the other blocks. The API
	// rejects blank text and unsigned thinking, even its own.
	var blocks []sdk.ContentBlockParamUnion
	for _, block := range message.Content {
		turn.Text += block.Text
		switch {
		case block.Type == "tool_use":
			call := chat.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)}
			turn.Calls = append(turn.Calls, call)
			blocks = append(blocks, sdk.NewToolUseBlock(call.ID, call.Object(), call.Name))
		case strings.TrimSpace(block.Text) != "", block.Signature != "", block.Type == "redacted_thinking":
			blocks = append(blocks, block.ToParam())
		}
	}
	turn.Signed = blocks
	return turn
}

func translate(err error) error {
	failure, ok := errors.AsType[*sdk.Error](err)
	if !ok {
		return err
	}
	message := cmp.Or(failure.Message, failure.RawJSON())
	if failure.StatusCode < http.StatusMultipleChoices {
		switch failure.Type() {
		case "overloaded_error", "rate_limit_error", "api_error", "timeout_error":
			return &chat.Error{Message: message, Temporary: true}
		}
		return &chat.Error{Message: message}
	}
	translated := chat.StatusError(failure.Response, message)
	switch failure.ErrorCode() {
	case sdk.ErrorCodeContractSpendLimitReached, sdk.ErrorCodeEnforcedSpendLimitReached:
		translated.Temporary = false // a 429 that waiting does not cure
	}
	return translated
}
