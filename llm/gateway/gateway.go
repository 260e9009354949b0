// Package gateway stands between an agent tool and its model. No body goes on
// that has not been read whole, redacted and logged; a reply comes back as it
// arrives. It trusts the upstreams that it is told to front, and no request.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/anthropic"
	"github.com/unixagent/ua/llm/internal/openai"
)

// Options hold for one run.
type Options struct {
	Redact func(string) (clean string, kinds []string)
	// Log refuses the request with an error.
	Log       func(audit.Event) error
	LogBodies bool
	// PassAttachments lets documents and audio through unread.
	PassAttachments bool
	// TokenBudget is none if zero. Spent is called for each request that finds it used up.
	TokenBudget int64
	Spent       func()
	// ConfigFile is named in a remedy.
	ConfigFile string
}

// Gateway is a server on the loopback.
type Gateway struct {
	o         Options
	address   string
	server    *http.Server
	transport http.RoundTripper
	routes    sync.Map // by the first part of their path
	logged    seen

	requests, redactions, tokens atomic.Int64
}

// Start listens on a free port.
func Start(o Options) (*Gateway, error) {
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the model gateway: %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression, transport.MaxIdleConnsPerHost = true, 16
	g := &Gateway{o: o, address: l.Addr().String(), transport: transport}
	g.server = &http.Server{Handler: http.HandlerFunc(g.serve), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = g.server.Serve(l) }() // until Close
	return g, nil
}

// Front returns the base URL that stands for one of "anthropic" or "openai", or for
// the provider's own if upstream is empty. The function gives a key's stand-in there.
func (g *Gateway) Front(provider, upstream string) (base string, standIn func(key string) string, err error) {
	r := &route{keys: map[string]string{}}
	if upstream == "" {
		upstream = map[string]string{"anthropic": anthropic.DefaultURL, "openai": openai.DefaultURL}[provider]
	}
	r.upstream, err = url.Parse(strings.TrimRight(strings.TrimSpace(upstream), "/"))
	if err != nil || r.upstream.Host == "" || r.upstream.Scheme != "http" && r.upstream.Scheme != "https" {
		return "", nil, errors.New("it is not a URL that begins with http:// or https://") // it may hold a password
	}
	// Nobody else on the machine can guess it.
	name := strings.ToLower(rand.Text())
	g.routes.Store(name, r)
	return "http://" + g.address + "/" + name, r.standIn, nil
}

// Close waits a moment for the last replies to be logged, and returns what has passed.
func (g *Gateway) Close() (requests, redactions, tokens int64) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if g.server.Shutdown(ctx) != nil {
		g.server.Close()
	}
	return g.requests.Load(), g.redactions.Load(), g.tokens.Load()
}
