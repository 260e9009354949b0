// Package mcp stands between an MCP client and one server. A tool is listed and
// called only if the policy and its pin allow that, and a result is cleaned
// before a model sees it. It trusts its Options and neither side. What it sends
// on is what it has checked: one line, with no key that could be read two ways.
package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/llm/internal/hygiene"
)

// Options are one server's.
type Options struct {
	Name string
	// The client speaks on In and Out.
	In  io.Reader
	Out io.Writer
	// The server does so on FromServer and ToServer, unless it has a URL.
	FromServer io.Reader
	ToServer   io.WriteCloser
	URL        string
	Header     http.Header

	// Forbids returns the rule that forbids a tool, and what would allow it, or "". Asks tells one that needs a question.
	Forbids func(tool string) (rule, remedy string)
	Asks    func(tool string) bool
	// FailClosed refuses a call whose tool cannot be compared with its pin.
	FailClosed bool

	DataDir        string // holds the pins
	AutoTrustFirst bool
	OnChange       string // block, alert or allow

	CallsPerMinute, Burst int // zero calls is no limit
	MaxMessageBytes       int
	ConfigFile            string // is named in a remedy

	// Approve is the last word before a call, and has logged its own refusal.
	Approve func(ctx context.Context, tool, arguments string) error
	// Review is told of each call's end, with the text of a failure, and returns remarks for the model.
	Review func(failure string) []string
	Redact func(string) (clean string, kinds []string)
	// Log refuses the call with an error.
	Log  func(audit.Event) error
	Warn func(string)
}

// maxPending bounds the requests that have no answer yet.
const maxPending = 1024

// link is the way to a server.
type link interface {
	// listen gives each message to receive, and returns when no more will come.
	listen(ctx context.Context)
	// send is also given the definition of a call's tool.
	send(m message, tool []byte) error
	// hangUp tells that nothing more is sent.
	hangUp()
}

// gateway is one client's session.
type gateway struct {
	Options
	server  link
	cleaner *hygiene.Cleaner
	limiter *rate.Limiter

	calls   chan *request // wait for their checks, in order
	checked sync.WaitGroup
	replies chan struct{} // counts those on their way
	told    sync.Map
	warned  *rate.Limiter

	writing   sync.Mutex
	answering sync.RWMutex
	end       context.CancelCauseFunc

	mu      sync.Mutex
	pending map[string]*request
	vacant  chan struct{}
	catalog catalog
}

// ErrServerEnded is what Serve returns if the server has gone before the client.
var ErrServerEnded = errors.New("the server has ended")

// Serve returns when either side has gone, or ctx has ended.
func Serve(ctx context.Context, o Options) error {
	g := &gateway{
		Options: o, cleaner: hygiene.NewCleaner(o.Redact), limiter: rate.NewLimiter(rate.Inf, 0), warned: rate.NewLimiter(1, 20),
		calls: make(chan *request, maxPending), replies: make(chan struct{}, 16), pending: map[string]*request{}, vacant: make(chan struct{}, 1),
	}
	if o.CallsPerMinute > 0 {
		g.limiter = rate.NewLimiter(rate.Limit(o.CallsPerMinute)/60, o.Burst)
	}
	ctx, g.end = context.WithCancelCause(ctx)
	if g.server = (&pipes{from: o.FromServer, to: o.ToServer, limit: o.MaxMessageBytes, receive: g.fromServer}); o.URL != "" {
		remote := newRemote(ctx, o, g.fromServer)
		defer remote.leave()
		g.server = remote
	}
	go func() {
		g.server.listen(ctx)
		g.end(ErrServerEnded)
	}()
	go g.checkCalls(ctx)
	go func() {
		readLines(o.In, o.MaxMessageBytes, func(f *frame) { g.fromClient(ctx, f) })
		g.drain(ctx)
	}()
	<-ctx.Done()
	g.abandon()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// reply sends the server an error of ours, unless it has left many unread.
func (g *gateway) reply(m message) {
	select {
	case g.replies <- struct{}{}:
		go func() {
			_ = g.server.send(m, nil) // listen notices a server that has gone
			<-g.replies
		}()
	default:
	}
}

// drain lets a client that has sent all it has get its answers.
func (g *gateway) drain(ctx context.Context) {
	const patience = 30 * time.Second
	defer g.end(nil)
	defer time.AfterFunc(patience, func() { g.end(nil) }).Stop()
	g.checked.Wait()
	g.server.hangUp()
	for g.waits(func(r *request) bool { return r.method != "subscriptions/listen" }) && ctx.Err() == nil {
		select {
		case <-g.vacant:
		case <-ctx.Done():
		}
	}
}

func (g *gateway) toClient(text []byte) {
	g.writing.Lock()
	defer g.writing.Unlock()
	if _, err := g.Out.Write(append(text[:len(text):len(text)], '\n')); err != nil {
		g.end(nil)
	}
}

// warn keeps a loop from filling the client's log.
func (g *gateway) warn(text string) {
	if g.warned.Allow() {
		text, _ = g.Redact(text)
		g.Warn(secrets.Shorten(text, 1000))
	}
}

func (g *gateway) event(kind, tool string) audit.Event {
	e := audit.Event{Type: kind, Server: g.Name, Tool: secrets.Shorten(tool, 200), Command: "mcp " + g.Name}
	if tool != "" {
		e.Command += " " + e.Tool
	}
	return e
}
