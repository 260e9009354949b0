package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/unixagent/ua/llm/internal/jsonedit"
	"github.com/unixagent/ua/llm/internal/sse"
)

const sessionHeader, versionHeader = "Mcp-Session-Id", "Mcp-Protocol-Version"

// remote is a server that speaks streamable HTTP.
type remote struct {
	Options
	ctx     context.Context
	client  *http.Client
	receive func(*frame)
	open    sync.Map // what ends a request's stream, by its key

	renewing sync.Mutex

	mu               sync.Mutex
	session, version string
	greeting         message // the client's initialize
}

func newRemote(ctx context.Context, o Options, receive func(*frame)) *remote {
	return &remote{Options: o, ctx: ctx, receive: receive, client: &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) > 3 {
			return fmt.Errorf("refused a redirect to %s://%s; give that as --url if it is the right server", next.URL.Scheme, next.URL.Host)
		}
		return nil
	}}}
}

func (r *remote) listen(ctx context.Context) { <-ctx.Done() }

func (r *remote) hangUp() {}

// leave ends the session.
func (r *remote) leave() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), time.Second)
	defer cancel()
	if r.header().Get(sessionHeader) == "" {
		return
	} else if response, err := r.do(ctx, http.MethodDelete, r.header(), nil); err == nil {
		response.Body.Close()
	}
}

func (r *remote) header() http.Header {
	h := http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}}
	maps.Copy(h, r.Header)
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, value := range map[string]string{sessionHeader: r.session, versionHeader: r.version} {
		if value != "" {
			h.Set(name, value)
		}
	}
	return h
}

func (r *remote) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := r.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // the URL may hold a key
	}
	return response, err
}

// send waits for all that later messages depend on.
func (r *remote) send(m message, tool []byte) error {
	if m.method != "" && m.key != "" && m.method != "initialize" {
		ctx, cancel := context.WithCancel(r.ctx)
		r.open.Store(m.key, cancel)
		go func() {
			defer cancel()
			if err := r.exchange(ctx, m, tool, r.receive); err != nil && ctx.Err() == nil {
				r.receive(&frame{data: failure(m.id(), codeFailure, fmt.Sprintf("the request to the server %s failed: %v", r.Name, err)).Raw})
			}
		}()
		context.AfterFunc(ctx, func() { r.open.Delete(m.key) })
		return nil
	}
	if cancel, found := r.open.Load(keyOf([]byte(m.Get("params", "requestId").JSON()))); found && m.method == cancelled {
		defer cancel.(context.CancelFunc)() // which is all that a server without sessions takes notice of
	}
	ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
	defer cancel()
	err := r.exchange(ctx, m, nil, r.receive)
	if m.method == "notifications/initialized" {
		go r.follow(r.header().Get(sessionHeader))
	}
	return err
}

// exchange posts a message, and passes on what comes back.
func (r *remote) exchange(ctx context.Context, m message, tool []byte, receive func(*frame)) error {
	header := describe(r.header(), m, tool)
	if m.method == "initialize" {
		header.Del(sessionHeader)
	}
	response, err := r.do(ctx, http.MethodPost, header, m.Raw)
	if err == nil && response.StatusCode == http.StatusNotFound && m.key != "" && r.renew(ctx, header.Get(sessionHeader)) {
		response.Body.Close()
		response, err = r.do(ctx, http.MethodPost, describe(r.header(), m, tool), m.Raw)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if m.method == "" || m.key == "" {
		return nil
	} else if response.StatusCode/100 != 2 {
		return r.relayFailure(m, response, receive)
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	context.AfterFunc(ctx, func() { response.Body.Close() }) // a server may leave the stream open
	answered := false
	s := r.newStream(func(f *frame) {
		if id, isRequest := guess(f.data, f.outline); !isRequest && keyOf([]byte(id)) == m.key {
			if answered = true; m.method == "initialize" {
				r.begin(m, f, response.Header.Get(sessionHeader))
			}
			defer finish()
		}
		receive(f)
	})
	s.read(response)
	if s.LastID != "" {
		r.resume(ctx, s, header.Get(sessionHeader))
	}
	if !answered {
		return errors.New("its reply has ended without an answer")
	}
	return nil
}

func (r *remote) begin(greeting message, f *frame, session string) {
	reply, _ := jsonedit.Parse(f.data) // receive tells of a failure
	r.mu.Lock()
	defer r.mu.Unlock()
	r.greeting, r.session, r.version = greeting, session, reply.Get("result", "protocolVersion").Text()
}

// renew starts a session in the place of one that the server has forgotten.
func (r *remote) renew(ctx context.Context, lost string) bool {
	if lost == "" {
		return false
	}
	r.renewing.Lock()
	defer r.renewing.Unlock()
	r.mu.Lock()
	greeting, current := r.greeting, r.session
	r.mu.Unlock()
	return current != lost || r.exchange(ctx, greeting, nil, func(*frame) {}) == nil && r.send(compose(`"method":"notifications/initialized"`), nil) == nil
}

// relayFailure passes on the server's own error, if it gives one.
func (r *remote) relayFailure(m message, response *http.Response, receive func(*frame)) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough
	if reply, _ := jsonedit.Parse(body); reply.Get("error", "code").IsNumber() {
		receive(&frame{data: compose(`"id":%s,"error":%s`, m.id(), reply.Get("error").Raw).Raw})
		return nil
	} else if response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s. ua does not log in by OAuth: give a token with --header 'Authorization: Bearer ${NAME}'", response.Status)
	}
	return fmt.Errorf("%s: %.200s", response.Status, strings.TrimSpace(string(body)))
}

// stream is the events of one request, across connections.
type stream struct {
	sse.Splitter
	frame *frame
}

func (r *remote) newStream(receive func(*frame)) *stream {
	s := &stream{frame: &frame{limit: r.MaxMessageBytes}}
	s.Data, s.End = s.frame, func() {
		if whole := *s.frame; !whole.isBlank() {
			receive(&whole)
		}
		*s.frame = frame{limit: r.MaxMessageBytes}
	}
	return s
}

func (s *stream) read(response *http.Response) {
	// A broken connection shows as a missing answer.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		_, _ = io.Copy(&s.Splitter, response.Body)
		s.Splitter, *s.frame = sse.Splitter{Data: s.Data, End: s.End, LastID: s.LastID, Retry: s.Retry}, frame{limit: s.frame.limit}
	} else if _, err := io.Copy(s.frame, response.Body); err == nil {
		s.End()
	}
}

// follow takes what the server says unasked.
func (r *remote) follow(session string) {
	s := r.newStream(r.receive)
	s.Retry = "0"
	r.resume(r.ctx, s, session)
}

// resume reads on from a stream's last event, until the server declines or keeps failing.
func (r *remote) resume(ctx context.Context, s *stream, session string) {
	const maxFailures = 5
	for failures := 0; failures < maxFailures; {
		wait, _ := strconv.Atoi(cmp.Or(s.Retry, "1000"))
		if wait <= 0 {
			s.Retry = "" // only once
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(time.Duration(wait)*time.Millisecond<<failures, time.Minute)):
		}
		header := r.header()
		if header.Set("Accept", "text/event-stream"); s.LastID != "" {
			header.Set("Last-Event-Id", s.LastID)
		}
		if header.Get(sessionHeader) != session {
			return
		}
		response, err := r.do(ctx, http.MethodGet, header, nil)
		if failures++; err != nil {
			continue
		} else if response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			failures = 0
			s.read(response)
		} else if response.StatusCode < http.StatusInternalServerError {
			failures = maxFailures
		}
		response.Body.Close()
	}
}
