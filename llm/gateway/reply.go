package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/jsonedit"
	"github.com/unixagent/ua/llm/internal/sse"
)

// reply reads along. It sees each piece before the client does, so the tokens are counted before the next request comes.
type reply struct {
	*exchange
	counts   bool
	status   int
	failure  string
	received int64

	to     io.Writer
	held   bounded // the event, or the whole of a reply that is no stream
	length int64   // of such a reply, if known
	whole  string  // for the log

	texts    []*strings.Builder // put together from their pieces, since a secret may lie across two
	byKey    map[string]*strings.Builder
	written  int64
	reported map[string]int64 // each count at its highest
	usage    chat.Usage
	ended    bool // the output has been reported in full
}

// bounded drops what is past maxBody.
type bounded struct{ bytes.Buffer }

func (b *bounded) Write(p []byte) (int, error) {
	b.Buffer.Write(p[:min(len(p), maxBody-b.Len())])
	return len(p), nil
}

func newReply(x *exchange, counts bool) *reply {
	return &reply{exchange: x, counts: counts, byKey: map[string]*strings.Builder{}, reported: map[string]int64{}}
}

func (r *reply) watch(response *http.Response) {
	r.status, r.length = response.StatusCode, response.ContentLength
	response.Body = readCloser{io.TeeReader(response.Body, r), response.Body}
}

func (r *reply) Write(p []byte) (int, error) {
	// ChatGPT's server names no type.
	if start := bytes.TrimSpace(p); r.to == nil && len(start) > 0 {
		if r.to = &r.held; r.status < http.StatusBadRequest && start[0] != '{' && start[0] != '[' {
			r.to = &sse.Splitter{Data: &r.held, End: r.takeEvent}
		}
	}
	if r.received += int64(len(p)); r.to != nil {
		_, _ = r.to.Write(p) // neither fails
	}
	if r.received == r.length {
		r.takeWhole()
	}
	return len(p), nil
}

func (r *reply) takeWhole() {
	if r.to != &r.held || r.held.Len() == 0 {
		return
	}
	defer r.held.Reset()
	root, err := jsonedit.Parse(r.held.Bytes())
	if err != nil {
		r.whole = secrets.Shorten(r.held.String(), maxLoggedBody)
		return
	}
	if r.written = r.received; r.count(root) {
		r.ended = true
	}
	if r.g.o.LogBodies {
		r.whole = r.g.newInspector(root, func(*inspector, string, []string) {}).forLog()
	}
}

func (r *reply) takeEvent() {
	defer r.held.Reset()
	event, err := jsonedit.Parse(r.held.Bytes())
	if err != nil {
		return
	}
	r.count(event.Get("message"))
	if r.count(event) || r.count(event.Get("response")) {
		r.ended = true
	}
	if failure := cmp.Or(event.Get("error"), event.Get("response", "error")); failure.IsObject() {
		r.failure = failure.Get("message").Text()
	}
	index := event.Get("index").JSON() + event.Get("output_index").JSON()
	r.add(index, cmp.Or(event.Get("content_block", "name"), event.Get("item", "name")), true)
	r.add(index, event.Get("delta"), false)
	for _, name := range []string{"text", "thinking", "partial_json"} {
		r.add(index, event.Get("delta", name), false)
	}
	if item := event.Get("item"); event.Get("type").Text() == "response.output_item.done" {
		r.settle(index, item)
	}
	for _, choice := range event.Get("choices").Items() {
		index := choice.Get("index").JSON()
		for _, name := range []string{"reasoning_content", "content", "refusal"} {
			r.add(index+name, choice.Get("delta", name), false)
		}
		for _, call := range choice.Get("delta", "tool_calls").Items() {
			key := index + "." + call.Get("index").JSON()
			r.add(key, call.Get("function", "name"), true)
			r.add(key, call.Get("function", "arguments"), false)
		}
	}
}

// settle takes an item of the Responses API that came whole.
func (r *reply) settle(index string, item *jsonedit.Node) {
	if b := r.byKey[index]; b == nil || b.String() == item.Get("name").Text()+" " {
		r.add(index, cmp.Or(item.Get("arguments"), item.Get("input")), false)
		for _, part := range item.Get("content").Items() {
			r.add(index, part.Get("text"), false)
		}
	}
	delete(r.byKey, index)
}

// add joins a piece to its text. A tool's name only begins one.
func (r *reply) add(key string, piece *jsonedit.Node, isName bool) {
	text, b := piece.Text(), r.byKey[key]
	if r.written += int64(len(text)); text == "" || r.written > 2*maxLoggedBody || isName && b != nil {
		return
	} else if b == nil {
		b = new(strings.Builder)
		r.byKey[key], r.texts = b, append(r.texts, b)
	}
	if b.WriteString(text); isName {
		b.WriteByte(' ')
	}
}

// count takes in a message's usage, and tells whether it has any.
func (r *reply) count(message *jsonedit.Node) bool {
	r.event.Model = cmp.Or(message.Get("model").Text(), r.event.Model)
	u := message.Get("usage")
	if !r.counts || !u.IsObject() {
		return false
	}
	highest := func(names ...string) int64 {
		key := strings.Join(names, ".")
		r.reported[key] = max(r.reported[key], u.Get(names...).Count())
		return r.reported[key]
	}
	// Anthropic counts what is cached apart from the input, and OpenAI within it.
	read := highest("cache_read_input_tokens")
	r.spend(chat.Usage{
		Input:  cmp.Or(highest("prompt_tokens"), highest("input_tokens")+read+highest("cache_creation_input_tokens")),
		Cached: max(read, highest("prompt_tokens_details", "cached_tokens"), highest("input_tokens_details", "cached_tokens")),
		Output: max(highest("completion_tokens"), highest("output_tokens")),
	})
	return true
}

func (r *reply) spend(u chat.Usage) {
	r.g.tokens.Add(u.Input + u.Output - r.usage.Input - r.usage.Output)
	r.usage = u
}

func (r *reply) log() {
	r.takeWhole()
	e := r.event
	// A stream that was cut off, or that tells no usage, must not be free.
	if e.Estimated = r.spends && r.status/100 == 2 && !r.ended; e.Estimated {
		r.spend(chat.Usage{Input: cmp.Or(r.usage.Input, r.sent/chat.BytesPerToken), Cached: r.usage.Cached, Output: max(r.usage.Output, r.written/chat.BytesPerToken)})
	}
	e.Type, e.Status, e.Reason, e.BytesReceived, e.DurationMS = audit.LLMResponse, r.status, r.failure, &r.received, new(time.Since(r.started).Milliseconds())
	e.InputTokens, e.CachedTokens, e.OutputTokens = r.usage.Input, r.usage.Cached, r.usage.Output
	if r.g.o.LogBodies {
		var texts []string
		for _, b := range r.texts {
			texts = append(texts, b.String())
		}
		e.Body, _ = r.g.o.Redact(cmp.Or(r.whole, strings.Join(texts, "\n")))
		e.Body = secrets.Shorten(e.Body, maxLoggedBody)
	}
	_ = r.g.o.Log(e) // a failure refuses the next request
}
