// Package transport is the HTTP client for model servers. It trusts none of
// them: every response is bounded in time and size, and no request, and so no
// key, is redirected to another origin.
package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// Limits bounds one request.
type Limits struct {
	Connect time.Duration
	// Request runs from sending to the last byte of the response.
	Request time.Duration
	// Idle is the longest silence after the first byte of the body. Before it,
	// a local server may be loading its model, and only Request applies.
	Idle          time.Duration
	ResponseBytes int
	EventBytes    int
}

// DefaultLimits returns the fixed limits, with the one that users can set.
func DefaultLimits(request time.Duration) Limits {
	return Limits{Connect: 10 * time.Second, Request: request, Idle: time.Minute, ResponseBytes: 10 << 20, EventBytes: 1 << 20}
}

// NewClient returns a client that holds limits.
func NewClient(limits Limits) *http.Client {
	return &http.Client{
		CheckRedirect: sameOrigin,
		Transport: &limited{limits, &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: limits.Connect}).DialContext,
			TLSHandshakeTimeout: limits.Connect,
			IdleConnTimeout:     limits.Idle,
			ForceAttemptHTTP2:   true,
		}},
	}
}

func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return fmt.Errorf("refused a redirect to %s://%s; set llm.base_url if that server is the right one", next.URL.Scheme, next.URL.Host)
	}
	if len(via) > 3 {
		return errors.New("too many redirects")
	}
	return nil
}

type limited struct {
	Limits
	next http.RoundTripper
}

func (l *limited) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	deadline := time.AfterFunc(l.Request, func() {
		cancel(fmt.Errorf("the reply took more than %v; raise llm.request_timeout_secs for a slow model", l.Request))
	})
	context.AfterFunc(ctx, func() { deadline.Stop() })

	response, err := l.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	response.Body = &body{
		source: response.Body, limits: l.Limits, ctx: ctx, cancel: cancel,
		events: !IsJSON(response),
	}
	return response, nil
}

// IsJSON reports whether response is one JSON document rather than a stream.
func IsJSON(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "application/json")
}
