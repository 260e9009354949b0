package transport

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// script is a server without a socket, so that it can run on synctest's clock.
// It sends the strings, and is silent for the durations.
type script []any

func (s script) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer writer.Close()
		for _, step := range s {
			if silence, ok := step.(time.Duration); ok {
				select {
				case <-ctx.Done():
				case <-time.After(silence):
				}
			} else {
				fmt.Fprint(writer, step)
			}
		}
	}()
	return &http.Response{Body: reader}, nil
}

func TestLimits(t *testing.T) {
	const pause = 50 * time.Second
	event := "data: " + strings.Repeat("x", 1<<20-6) + "\r\n\r\n"
	for _, c := range []struct {
		name    string
		request time.Duration
		server  script
		want    string
	}{
		{"slow to start", 2 * time.Minute, script{10 * time.Minute, "a"}, "raise llm.request_timeout_secs"},
		{"slow to start, with time allowed", 11 * time.Minute, script{10 * time.Minute, "a"}, "<nil>"},
		{"steady", 2 * time.Minute, script{"a", pause, "b", pause, "c"}, "<nil>"},
		{"steady for too long", 2 * time.Minute, script{"a", pause, "b", pause, "c", pause}, "more than 2m0s"},
		{"idle", time.Hour, script{"a", 61 * time.Second, "b"}, "silent for 1m0s"},
		{"largest events", time.Hour, script{strings.Repeat(event, 9)}, "<nil>"},
		{"event of two lines", time.Hour, script{"id: 1\n", event}, "an event of the response is larger"},
		{"response", time.Hour, script{strings.Repeat(event, 10)}, "the response is larger than 10485760"},
	} {
		synctest.Test(t, func(t *testing.T) {
			response, err := (&limited{DefaultLimits(c.request), c.server}).RoundTrip(new(http.Request))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if _, err := io.Copy(io.Discard, response.Body); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s: got %v, want %s", c.name, err, c.want)
			}
		})
	}
}

func TestServerThatNeverAnswers(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for scheme, c := range map[string]struct {
		limits Limits
		want   string
	}{
		"https": {Limits{Connect: time.Millisecond, Request: time.Hour}, "timeout"},
		"http":  {Limits{Connect: time.Hour, Request: time.Millisecond}, "llm.request_timeout_secs"},
	} {
		if _, err := NewClient(c.limits).Get(scheme + "://" + listener.Addr().String()); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", scheme, err, c.want)
		}
	}
}

func TestRedirectWithinTheOrigin(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/old", http.RedirectHandler("/new", http.StatusPermanentRedirect))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusPermanentRedirect))
	mux.HandleFunc("/new", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	defer server.Close()
	client := NewClient(DefaultLimits(time.Hour))

	response, err := client.Get(server.URL + "/old")
	if err != nil || response.Request.URL.Path != "/new" {
		t.Fatalf("got %v, %v", response, err)
	}
	response.Body.Close()
	if _, err := client.Get(server.URL + "/loop"); !strings.Contains(fmt.Sprint(err), "too many redirects") {
		t.Errorf("got %v", err)
	}
}
