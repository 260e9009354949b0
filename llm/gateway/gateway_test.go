package gateway

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
)

// bench is a gateway in front of a server that keeps what it gets.
type bench struct {
	testing.TB
	*Gateway
	base, upstream string
	standIn        func(string) string

	mu      sync.Mutex
	bodies  []string
	request *http.Request
	events  []audit.Event
}

func newBench(t testing.TB, o Options, answer http.HandlerFunc) *bench {
	b := &bench{TB: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body strings.Builder
		if _, isTest := t.(*testing.T); isTest {
			_, _ = io.Copy(&body, r.Body)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		b.mu.Lock()
		b.bodies, b.request = append(b.bodies, body.String()), r
		b.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	redactor := new(secrets.Redactor)
	redactor.SetPersonal(secrets.Personal{Kinds: secrets.PersonalKinds()})
	redactor.Add("api_key", "a-key-that-every-run-knows")
	if o.Redact, o.LogBodies = redactor.Redact, true; o.Log == nil {
		o.Log = func(e audit.Event) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.events = append(b.events, e)
			return nil
		}
	}
	var err error
	b.Gateway, err = Start(o)
	b.must(err)
	t.Cleanup(func() { b.Close() })
	b.upstream = server.URL + "/base"
	b.base, b.standIn, err = b.Front("openai", b.upstream)
	b.must(err)
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) equal(what string, got, want any) {
	b.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (b *bench) open(url, body string, header ...string) *http.Response {
	b.Helper()
	r, err := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader(body))
	b.must(err)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	b.must(err)
	return response
}

func (b *bench) post(path, body string, header ...string) (status int, reply string) {
	b.Helper()
	response := b.open(b.base+path, body, header...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	b.must(err)
	return response.StatusCode, string(text)
}

// logged ends the gateway, so that all is there.
func (b *bench) logged(kind string) (events []audit.Event) {
	b.Close()
	for _, e := range b.events {
		if e.Type == kind {
			events = append(events, e)
		}
	}
	return events
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// In these, @ is an address that must go, and # one that must stay.
var requests = []string{
	`{"model":"m", "system":[{"type":"text","text":"by @"}],"max_tokens":1e3,"metadata":{"user_id":"#","note":"@"}}`,
	`{"messages":[{"role":"user","name":"@","content":"caf\u00e9"},{"role":"user","content":[{"type":"tool_result","tool_use_id":"#","content":[{"type":"text","text":"@"}]}]}]}`,
	`{"messages":[{"content":[{"type":"thinking","thinking":"#","signature":"#"},{"type":"redacted_thinking","data":"#"},{"type":"thinking","thinking":"@"}]}]}`,
	`{"messages":[{"content":[{"type":"tool_use","id":"#","name":"a","input":{"id":"@","name":"@","type":"thinking","signature":"@","deep":[["@"]]}}]}]}`,
	`{"messages":[{"content":[{"type":"image","source":{"type":"base64","data":"#"}},{"type":"document","source":{"type":"text","data":"@"}}]}]}`,
	`{"messages":[{"content":[{"type":"image_url","image_url":{"url":"data:#"}}],"tool_calls":[{"id":"#","function":{"arguments":"{\"to\":\"@\"}"}}]}],"user":"@"}`,
	`{"instructions":"@","input":[{"type":"reasoning","summary":[{"text":"#"}],"encrypted_content":"#"},{"type":"function_call_output","call_id":"#","output":"@"}]}`,
	`{"tools":[{"name":"a","description":"ask @","input_schema":{"properties":{"id":{"description":"@"}}}}],"new_field":{"x":"@"}}`,
}

func TestOnlyTextIsRedacted(t *testing.T) {
	b := newBench(t, Options{}, says("{}"))
	const address = "ann@corp.io"
	for _, request := range requests {
		for range 2 {
			b.post("/v1/messages", strings.NewReplacer("@", address, "#", address).Replace(request))
			b.equal("sent", b.bodies[len(b.bodies)-1], strings.NewReplacer("@", "[REDACTED:email]", "#", address).Replace(request))
		}
	}
	found := b.logged(audit.SecretFiltered)
	b.equal("the first findings", []string{found[0].Kind, found[0].Field, found[1].Field, found[2].Field}, "[email system[0].text metadata.note messages[0].name]")
	b.equal("an id in the log", strings.Contains(b.logged(audit.LLMRequest)[0].Body, `"user_id":"(13 bytes, untouched)"`), true)
}

func TestEscapesHideNothing(t *testing.T) {
	b := newBench(t, Options{}, says("{}"))
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, `{"input":"a\nann\u0040corp.io\n4111 1111 1111 1111","x":{"arguments":"{\"card\":4111111111111111}"}}`)
	b.must(errors.Join(err, w.Close()))
	b.post("/responses", zipped.String(), "Content-Encoding", "gzip")
	b.equal("sent", b.bodies, `[{"input":"a\n[REDACTED:email]\n[REDACTED:credit_card]","x":{"arguments":"{\"card\":\"[REDACTED:credit_card]\"}"}}]`)
}

func TestWhatCannotBeInspectedIsRefused(t *testing.T) {
	b := newBench(t, Options{}, says("{}"))
	const pdf = `{"messages":[{"content":[{"type":"document","source":{"type":"base64","data":"JVBERg=="}}]}]}`
	for _, c := range []struct {
		path, body string
		header     []string
		status     int
	}{
		{"/files", "--boundary", nil, 400}, {"/messages", `{"a":"b"} {}`, nil, 400}, {"/messages", `{"a":1,"a":2}`, nil, 400},
		{"/messages", strings.Repeat("[", 20_000), nil, 400}, {"/messages", pdf, nil, 400}, {"/../../x", "{}", nil, 400},
		{"/messages", "{}", []string{"Content-Encoding", "zstd"}, 415}, {"/messages", "{}", []string{"Content-Encoding", "gzip"}, 400},
		{"/responses", "", []string{"Upgrade", "websocket", "Connection", "Upgrade"}, 426}, {"x/messages", "{}", nil, 404},
	} {
		status, reply := b.post(c.path, c.body, c.header...)
		b.equal(fmt.Sprintf("%s %.20s: %s", c.path, c.body, reply), []any{status, json.Valid([]byte(reply)), len(b.bodies)}, []any{c.status, true, 0})
	}
	b = newBench(t, Options{PassAttachments: true}, says("{}"))
	b.post("/messages", pdf)
	b.equal("with leave", b.bodies, []string{pdf})
	b = newBench(t, Options{Log: func(audit.Event) error { return io.ErrShortWrite }}, says("{}"))
	status, _ := b.post("/messages", "{}")
	b.equal("with no log", []int{status, len(b.bodies)}, "[500 0]")
}

func TestAStandInIsGoodForOneUpstream(t *testing.T) {
	const key = "the-real-key-0123456789"
	b := newBench(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad key "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	_, reply := b.post("/a%2Fb?beta=true", "{}", "Authorization", "Bearer "+b.standIn(key))
	b.equal("upstream", []any{b.request.Header.Get("Authorization"), b.request.RequestURI}, "[Bearer "+key+" /base/a%2Fb?beta=true]")
	b.equal("reply", reply, "bad key Bearer "+b.standIn(key)+"\n")
	b.base, _, _ = b.Front("openai", b.upstream+"/other")
	status, _ := b.post("/messages", "{}", "X-Api-Key", b.standIn(key))
	b.equal("elsewhere", []int{status, len(b.bodies)}, "[401 1]")
}

func TestAChatGPTLoginGoesToItsOwnServer(t *testing.T) {
	own, _ := url.Parse("https://api.openai.com/v1")
	other, _ := url.Parse("https://models.example/v1")
	login, b := http.Header{"Chatgpt-Account-Id": {"1"}}, bench{TB: t}
	b.equal("targets", []any{(&route{upstream: own}).target(login), (&route{upstream: own}).target(nil), (&route{upstream: other}).target(login)},
		"[https://chatgpt.com/backend-api/codex https://api.openai.com/v1 https://models.example/v1]")
}

func TestRepliesPassUnchangedAndUnbuffered(t *testing.T) {
	pieces, seen := []string{"data: {\"delta\":\"ann@co\"}\n", "\ndata: {\"delta\":\"rp.io\"}\r\n", "\r\n"}, make(chan bool)
	b := newBench(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Retry-After", "7"); strings.HasSuffix(r.URL.Path, "busy") {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		} else if strings.HasSuffix(r.URL.Path, "moved") {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			return
		}
		for _, piece := range pieces {
			_, _ = io.WriteString(w, piece)
			w.(http.Flusher).Flush()
			<-seen
		}
	})
	response := b.open(b.base+"/responses", "{}")
	defer response.Body.Close()
	for _, piece := range pieces {
		got := make([]byte, len(piece))
		_, err := io.ReadFull(response.Body, got)
		b.must(err)
		b.equal("piece", string(got), piece)
		seen <- true
	}
	_, _ = io.Copy(io.Discard, response.Body)
	busy := b.open(b.base+"/busy", "{}")
	defer busy.Body.Close()
	text, _ := io.ReadAll(busy.Body)
	b.equal("error", []any{busy.StatusCode, busy.Header.Get("Retry-After"), string(text)}, "[429 7 slow down\n]")
	status, _ := b.post("/moved", "{}")
	b.equal("redirect", status, 502)
	b.equal("logged", b.logged(audit.LLMResponse)[0].Body, "[REDACTED:email]")
}

func TestTokensAreCounted(t *testing.T) {
	events := func(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }
	const start = `{"message":{"model":"m","usage":{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":5,"output_tokens":1}}}`
	for reply, want := range map[string]string{
		events(start, `{"usage":{"output_tokens":7}}`): "[m 100 90 7 false]",
		events(start, `{"delta":{"text":"12345678"}}`): "[m 100 90 2 true]",
		events(`{"model":"m","usage":null}`, `{"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":90}}}`, "[DONE]"): "[m 100 90 7 false]",
		events(`{"response":{"model":"m","usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":90}}}}`):                      "[m 100 90 7 false]",
		`{"model":"m","usage":{"input_tokens":100,"output_tokens":7}}`:                                                                                       "[m 100 0 7 false]",
		events(`{"choices":[{"delta":{"content":"1234"}}]}`):                                                                                                 "[asked 4 0 1 true]",
	} {
		var spent int
		b := newBench(t, Options{TokenBudget: 5, Spent: func() { spent++ }}, says(reply))
		b.post("/messages", `{"model":"asked"}`)
		status, _ := b.post("/messages", "{}")
		e := b.logged(audit.LLMResponse)[0]
		b.equal(reply, []any{e.Model, e.InputTokens, e.CachedTokens, e.OutputTokens, e.Estimated}, want)
		b.equal("past the budget", []int{status, spent, len(b.bodies)}, "[402 1 1]")
	}
}

func TestTheLogHasEachMessageOnce(t *testing.T) {
	b := newBench(t, Options{}, says("{}"))
	message := `{"content":"` + strings.Repeat("words ", 30) + `"}`
	b.post("/messages", `{"messages":[`+message+`]}`)
	b.post("/messages", `{"messages":[`+message+`,{"content":"ann@corp.io"}]}`)
	logged := b.logged(audit.LLMRequest)
	b.equal("bodies", logged[0].Body+logged[1].Body, `{"messages":[`+message+`]}{"messages":["(as before)",{"content":"[REDACTED:email]"}]}`)
}

// firstByte posts a body, and returns when the reply begins.
func (b *bench) firstByte(base, body string) {
	response := b.open(base+"/messages", body)
	defer response.Body.Close()
	reply := bufio.NewReader(response.Body)
	_, err := reply.ReadByte()
	b.must(err)
	_, _ = reply.WriteTo(io.Discard)
}
