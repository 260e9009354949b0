package openai

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/unixagent/ua/llm/internal/chat"
)

func send(t *testing.T, handler http.HandlerFunc) (chat.Turn, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	base, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return New(server.Client(), base, "").Send(t.Context(), chat.Request{MaxTokens: 9}, func(string) {})
}

func TestWhatServersReallySend(t *testing.T) {
	calls := func(fragments ...string) (stream string) {
		for _, f := range fragments {
			stream += `data: {"choices":[{"delta":{"tool_calls":[` + f + "]}}]}\n\n"
		}
		return stream
	}
	const (
		a    = `"function":{"name":"shell","arguments":"{\"a\":1}"}`
		b    = `"function":{"name":"shell","arguments":"{\"b\":2}"}`
		stop = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
		both = `shell{"a":1} shell{"b":2} `
	)
	for _, c := range []struct{ name, body, want string }{
		{"every index is 0", calls(`{"index":0,"id":"x",`+a+`}`, `{"index":0,"id":"y",`+b+`}`) + stop, both},
		{"no index and no id", calls(`{`+a+`},{`+b+`}`) + stop, both},
		{"one id twice", calls(`{"index":0,"id":"x",`+a+`}`, `{"index":1,"id":"x",`+b+`}`) + stop, both},
		{"interleaved, with the name repeated", calls(
			`{"index":0,"id":"x","function":{"name":"shell","arguments":"{\"a\""}}`,
			`{"index":1,"id":"y",`+b+`}`,
			`{"index":0,"id":"","function":{"name":"shell","arguments":":1}"}}`,
			`{"index":0,"function":{"name":"shell","arguments":null}}`) + stop, both},
		{"arguments as an object", calls(`{"function":{"name":"shell","arguments":{"a":1}}}`) + stop, `shell{"a":1} `},
		{"a call with nothing in it", calls(`{"id":"","type":"function"}`) + stop, `unnamed `},
		{"comments, CRLF and no finish reason", ": ping\r\n" + `data:{"choices":[{"delta":{"content":"hi"}}],"error":null}` + "\r\ndata: [DONE]", "hi"},
		{"no stream", `{"choices":[{"message":{"content":"hi ","tool_calls":[{` + a + `},{` + b + `}]},"finish_reason":"tool_calls"}]}`, "hi " + both},
		{"a quiet end", calls(`{` + a + `}`), chat.ErrDropped.Error()},
		{"an end inside a line", calls(`{`+a+`}`) + stop[:30], chat.ErrDropped.Error()},
		{"an error field", calls(`{`+a+`}`) + `error: {"code":400,"message":"context full"}` + "\n\ndata: [DONE]\n\n", "the server broke off its reply: context full"},
		{"an error string", `data: {"error":"no memory"}` + "\n\n", "the server broke off its reply: no memory"},
	} {
		turn, err := send(t, func(w http.ResponseWriter, _ *http.Request) {
			if strings.HasPrefix(c.body, "{") {
				w.Header().Set("Content-Type", "application/json")
			}
			fmt.Fprint(w, c.body)
		})
		got, ids := turn.Text, map[string]bool{"": true}
		for _, call := range turn.Calls {
			got += call.Name + call.Arguments + " "
			ids[call.ID] = true
		}
		if err != nil {
			got += err.Error()
		}
		if got != c.want || len(ids) != len(turn.Calls)+1 {
			t.Errorf("%s: got %q with ids %v, want %q", c.name, got, ids, c.want)
		}
	}
}

func TestAdaptsToRejectedParameters(t *testing.T) {
	const reasoning = `{"error":{"message":"To use function tools, set reasoning_effort to 'none'."}}`
	turn, err := send(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case !strings.Contains(string(body), `"max_completion_tokens":9`):
			http.Error(w, `{"error":{"message":"Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
		case !strings.Contains(string(body), `"reasoning_effort":"none"`):
			http.Error(w, reasoning, http.StatusBadRequest)
		default:
			fmt.Fprintln(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`)
		}
	})
	if err != nil || turn.Text != "hi" {
		t.Errorf("got %+v, %v", turn, err)
	}
	if _, err := send(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, reasoning, http.StatusBadRequest) }); err == nil {
		t.Error("a server that is never content gave no error")
	}
}
