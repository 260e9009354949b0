package testmodel

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	schema = `{"type":"object","properties":{"command":{"type":"string"}}}`

	use      = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"shell","input":{}}]},`
	messages = `{"model":"m","max_tokens":9,"stream":true,"tools":[{"name":"shell","input_schema":` + schema + `}],"messages":[` +
		`{"role":"user","content":"hi"},` + use +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"out"}]}]}`

	answer     = `,{"role":"tool","tool_call_id":"a","content":"out"}`
	completion = `{"model":"m","stream":true,"tools":[{"type":"function","function":{"name":"shell","parameters":` + schema + `}}],"messages":[` +
		`{"role":"user","content":"hi"},` +
		`{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"shell","arguments":"{}"}}]}` + answer + `]}`
)

func post(t *testing.T, s *Server, path, body, withoutHeader string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+Key)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Del(withoutHeader)
	response, err := s.http.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	return response.StatusCode
}

func TestValidRequestsPlayTheScript(t *testing.T) {
	s := New(Turn{Text: "one"}, Turn{Status: 529})
	defer s.Close()
	got := []int{
		post(t, s, "/v1/messages", messages, ""),
		post(t, s, "/v1/chat/completions", completion, ""),
		post(t, s, "/v1/messages", messages, ""),
	}
	if !slices.Equal(got, []int{200, 529, 400}) || !slices.Equal(s.Rejections(), []string{"the script has only 2 turns"}) {
		t.Errorf("statuses %v, rejections %q", got, s.Rejections())
	}
	if !slices.Equal(s.ToolResults(), []string{"out"}) || len(s.Requests()) != 3 {
		t.Errorf("results %q of %d requests", s.ToolResults(), len(s.Requests()))
	}
}

func TestRejections(t *testing.T) {
	const anthropic, openai = "/v1/messages", "/v1/chat/completions"
	const cached = `{"type":"text","text":"hi","cache_control":{"type":"ephemeral"}}`
	for _, c := range []struct{ path, header, old, new, want string }{
		{"/messages", "", "", "", "no such endpoint"},
		{anthropic, "Authorization", "", "", "API key"},
		{anthropic, "Anthropic-Version", "", "", "anthropic-version"},
		{anthropic, "Content-Type", "", "", "content-type"},
		{anthropic, "", `"max_tokens":9,`, ``, "required"},
		{anthropic, "", `"max_tokens"`, `"max_tokenz"`, "unknown field"},
		{anthropic, "", `"type":"object"`, `"type":"array"`, "schema"},
		{anthropic, "", `"name":"shell"`, `"name":"a b"`, "invalid name"},
		{anthropic, "", `"role":"user"`, `"role":"system"`, "role must be user"},
		{anthropic, "", use, ``, "last must be"},
		{anthropic, "", `"hi"`, `" "`, "blank"},
		{anthropic, "", `"hi"`, `[]`, "empty"},
		{anthropic, "", `"input":{}`, `"input":"x"`, "not an object"},
		{anthropic, "", `"tool_use_id":"a"`, `"tool_use_id":"b"`, "answers no call"},
		{anthropic, "", `{"type":"tool_result"`, `{"type":"text","text":"first"},{"type":"tool_result"`, "no results directly"},
		{anthropic, "", `"input":{}}`, `"input":{}},{"type":"tool_use","id":"b","name":"shell","input":{}}`, "no results directly"},
		{anthropic, "", `"input":{}}`, `"input":{}},{"type":"tool_use","id":"a","name":"shell","input":{}}`, "not unique"},
		{anthropic, "", `{"type":"tool_use"`, `{"type":"thinking","signature":"x"},{"type":"tool_use"`, "another conversation"},
		{anthropic, "", `"hi"`, "[" + strings.Repeat(cached+",", 4) + cached + "]", "cache_control"},
		{openai, "", `"model":"m"`, `"model":"gpt-5.5","max_tokens":9`, "max_completion_tokens"},
		{openai, "", `"model":"m"`, `"model":"gpt-5.6-sol"`, "reasoning_effort"},
		{openai, "Authorization", "", "", "API key"},
		{openai, "", `"model":"m",`, ``, "required"},
		{openai, "", `"stream"`, `"max_tokens":0,"stream"`, "limit on tokens"},
		{openai, "", `"type":"function"`, `"type":"tool"`, "must be \"function\""},
		{openai, "", `"hi"`, `null`, "empty"},
		{openai, "", `"role":"user"`, `"role":"tool"`, "cannot follow"},
		{openai, "", `"arguments":"{}"`, `"arguments":"{"`, "not an object"},
		{openai, "", `"arguments":"{}"`, `"arguments":{}`, "cannot unmarshal"},
		{openai, "", answer, answer + answer, "answers no call"},
		{openai, "", answer, `,{"role":"user","content":"x"}`, "no results directly"},
		{openai, "", answer, ``, "last must be"},
	} {
		s := New(Turn{Text: "unreached"})
		body := map[string]string{anthropic: messages, openai: completion}[c.path]
		status := post(t, s, c.path, strings.Replace(body, c.old, c.new, 1), c.header)
		if got := strings.Join(s.Rejections(), ""); status < 400 || !strings.Contains(got, c.want) {
			t.Errorf("%+v: status %d, rejection %q", c, status, got)
		}
		s.Close()
	}
}
