// Package testmodel is a scripted model on the loopback, for tests. It speaks
// Anthropic's Messages API and OpenAI's Chat Completions, and rejects requests
// that break their documented rules. It shares no code with the clients.
package testmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

const (
	// Key is the API key that the server accepts. It has no known shape, so a
	// redactor hides it only if it was told the value.
	Key = "scripted-model-key"
	// Model is the one model that the server lists.
	Model = "scripted"
)

// Turn is the answer to one request. Most turns set only Text and Commands.
type Turn struct {
	Text     string
	Commands []string
	// Arguments adds a call for each entry, with these raw arguments.
	Arguments []string
	// Tool names the tool of every call, instead of the one that was offered.
	Tool string
	// Thinking comes first. Anthropic's is signed for this conversation alone.
	Thinking string

	// Status answers with this HTTP error, and Text as its message.
	Status     int
	RetryAfter string
	// Overloaded ends the stream, after its content, with an error event.
	Overloaded bool
	// Drop closes the connection after the content.
	Drop bool
	// Hang falls silent after the content, until the client leaves.
	Hang bool
	// CutOff ends the reply at the token limit, in the middle of its last call.
	CutOff bool
	// Refuse ends the reply as one that the model declined to give.
	Refuse bool
}

// Server plays its turns in order. A rejected request uses none.
type Server struct {
	// URL is Anthropic's base URL. OpenAI's is URL + "/v1".
	URL string

	http       *httptest.Server
	mu         sync.Mutex
	turns      []Turn
	played     int
	keyless    bool
	requests   []string
	results    []result
	rejections []string
}

// New starts a server.
func New(turns ...Turn) *Server {
	s := &Server{turns: turns}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.play(dialect{readMessages, writeMessage}))
	mux.Handle("POST /v1/chat/completions", s.play(dialect{readCompletion, writeCompletion}))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, r *http.Request) {
		if !s.hasKey(r) {
			s.reject(w, http.StatusUnauthorized, errors.New("invalid API key"))
			return
		}
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": Model, "object": "model"}}})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.reject(w, http.StatusNotFound, fmt.Errorf("no such endpoint: %s %s", r.Method, r.URL.Path))
	})
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Env returns the variables that point ua at the server, as "anthropic" or "openai".
func (s *Server) Env(provider string) []string {
	if provider == "anthropic" {
		return []string{"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key}
	}
	return []string{"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=" + Key}
}

// Keyless makes the server take requests without a key, as a local one does.
func (s *Server) Keyless() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keyless = true
}

// Requests returns the body of every request for a turn, rejected ones included.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ToolResults returns the result of each call, in order, as it was first sent.
func (s *Server) ToolResults() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var texts []string
	for _, r := range s.results {
		texts = append(texts, r.text)
	}
	return texts
}

// Rejections returns the reason for each rejected request. A request beyond the
// end of the script is one.
func (s *Server) Rejections() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejections)
}

// Close stops the server and ends its hanging turns.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

type dialect struct {
	read  func(header http.Header, body []byte) (conversation, error)
	write func(out *stream, in conversation, turn Turn, calls []call)
}

func (s *Server) play(d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		s.record(body)
		if !s.hasKey(r) {
			s.reject(w, http.StatusUnauthorized, errors.New("invalid API key"))
			return
		}
		in, err := d.read(r.Header, body)
		if err != nil {
			s.reject(w, http.StatusBadRequest, err)
			return
		}
		turn, number, ok := s.next(in)
		switch {
		case !ok:
			s.reject(w, http.StatusBadRequest, fmt.Errorf("the script has only %d turns", number))
		case turn.Status != 0:
			if turn.RetryAfter != "" {
				w.Header().Set("Retry-After", turn.RetryAfter)
			}
			writeError(w, turn.Status, cmp.Or(turn.Text, "scripted failure"))
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			d.write(&stream{w, r}, in, turn, turn.calls(number, in.tool))
		}
	}
}

func (s *Server) record(body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, string(body))
}

func (s *Server) hasKey(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keyless || r.Header.Get("Authorization") == "Bearer "+Key ||
		(strings.HasSuffix(r.URL.Path, "/messages") && r.Header.Get("X-Api-Key") == Key)
}

func (s *Server) next(in conversation) (turn Turn, number int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range in.results {
		if !slices.ContainsFunc(s.results, func(seen result) bool { return seen.id == r.id }) {
			s.results = append(s.results, r)
		}
	}
	if s.played == len(s.turns) {
		return Turn{}, s.played, false
	}
	s.played++
	return s.turns[s.played-1], s.played, true
}

func (s *Server) reject(w http.ResponseWriter, status int, reason error) {
	s.mu.Lock()
	s.rejections = append(s.rejections, reason.Error())
	s.mu.Unlock()
	writeError(w, status, reason.Error())
}

type call struct{ id, tool, arguments string }

func (t Turn) calls(number int, tool string) []call {
	var all []string
	for _, command := range t.Commands {
		arguments, _ := json.Marshal(object{"command": command})
		all = append(all, string(arguments))
	}
	var calls []call
	for i, arguments := range append(all, t.Arguments...) {
		calls = append(calls, call{fmt.Sprintf("call_%d_%d", number, i), cmp.Or(t.Tool, tool), arguments})
	}
	if t.CutOff && len(calls) > 0 {
		last := &calls[len(calls)-1]
		last.arguments = last.arguments[:len(last.arguments)*3/4]
	}
	return calls
}
