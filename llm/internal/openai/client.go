// Package openai speaks Chat Completions, to OpenAI and to the servers that
// imitate it. It sends only what they all accept, and reads what they really send.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/unixagent/ua/llm/internal/chat"
)

const (
	DefaultURL = "https://api.openai.com/v1"
	// DefaultModel is not of the gpt-5.6 family, which takes tools in Chat
	// Completions only with its reasoning switched off.
	DefaultModel = "gpt-5.5"
)

// Client is a connection to one server.
type Client struct {
	http *http.Client
	base *url.URL
	key  string

	// What this server's model has turned out to demand; see adapt.
	completionTokens, noReasoning bool
}

// New returns a client. The key may be empty, and a base without a path gets /v1.
func New(client *http.Client, base *url.URL, key string) *Client {
	if strings.Trim(base.Path, "/") == "" {
		base = base.JoinPath("v1")
	}
	return &Client{http: client, base: base, key: key, completionTokens: base.String() == DefaultURL}
}

// Send returns the model's next turn, passing its text to onText as it arrives.
func (c *Client) Send(ctx context.Context, request chat.Request, onText func(string)) (chat.Turn, error) {
	body, err := json.Marshal(c.encode(request))
	if err != nil {
		return chat.Turn{}, err
	}
	response, err := c.do(ctx, http.MethodPost, "chat/completions", body)
	if c.adapt(err) {
		return c.Send(ctx, request, onText)
	}
	if err != nil {
		return chat.Turn{}, err
	}
	defer response.Body.Close()
	return readReply(response, onText)
}

// adapt changes a parameter that the server rejected, and reports whether it did.
// Some of OpenAI's models demand parameters that other servers ignore or
// reject, and behind a proxy nothing else tells the two apart.
func (c *Client) adapt(err error) bool {
	failure, ok := errors.AsType[*chat.Error](err)
	switch {
	case !ok || failure.Status != http.StatusBadRequest:
		return false
	case !c.completionTokens && strings.Contains(failure.Message, "max_completion_tokens"):
		c.completionTokens = true
	case !c.noReasoning && strings.Contains(failure.Message, "reasoning_effort"):
		c.noReasoning = true
	default:
		return false
	}
	return true
}

// Models lists the server's models, less those that only make embeddings.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	response, err := c.do(ctx, http.MethodGet, "models", nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var list struct{ Data []struct{ ID string } }
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		return nil, fmt.Errorf("reading the list of models: %w", err)
	}
	var names []string
	for _, model := range list.Data {
		if model.ID != "" && !strings.Contains(strings.ToLower(model.ID), "embed") {
			names = append(names, model.ID)
		}
	}
	return names, nil
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()

	// The status is enough to go on if the body is unreadable, or is not JSON.
	text, _ := io.ReadAll(response.Body)
	var document struct{ Error fault }
	_ = json.Unmarshal(text, &document)
	failure := chat.StatusError(response, cmp.Or(document.Error.Message, strings.TrimSpace(string(text))))
	if document.Error.Code == "insufficient_quota" {
		failure.Temporary = false // a 429 that waiting does not cure
	}
	return nil, failure
}

// fault is the "error" member of a response: an object, or just a message.
type fault struct {
	Message, Type string
	Code          any // a name from OpenAI, an HTTP status from llama.cpp
}

func (f *fault) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.Message) == nil {
		return nil
	}
	type object fault
	return json.Unmarshal(data, (*object)(f))
}

func (f *fault) inStream() error {
	status, _ := f.Code.(float64)
	return &chat.Error{
		Message:   f.Message,
		Temporary: f.Type == "server_error" || f.Code == "rate_limit_exceeded" || chat.TemporaryStatus(int(status)),
	}
}
