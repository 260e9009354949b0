package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// request is one of the client's, or of ours, that has no answer yet.
type request struct {
	message
	// answer is called once, and with nil if there will be none.
	answer func([]byte)
	own    bool

	tool     string
	ctx      context.Context // of a call; it ends with the request
	withdraw context.CancelFunc
	sent     time.Time // zero until the server has it; guarded by the gateway
}

func (g *gateway) fromClient(ctx context.Context, f *frame) {
	single := func(text []byte) {
		if text != nil {
			g.toClient(text)
		}
	}
	root, code, err := f.parse()
	switch {
	case err != nil:
		g.reject(f.data, f.outline, code, err, single)
	case len(root.Items()) > maxPending && root.IsArray():
		g.reject(nil, nil, codeRequest, fmt.Errorf("it is a batch of more than %d", maxPending), single)
	case len(root.Items()) > 0 && root.IsArray():
		b := &batch{left: len(root.Children), send: g.toClient}
		for i := range root.Children {
			g.take(ctx, &root.Children[i], b.add)
		}
	default:
		g.take(ctx, root, single)
	}
}

// batch gathers the answers to one. The server gets its parts one by one, each after its own checks.
type batch struct {
	mu      sync.Mutex
	left    int
	answers [][]byte
	send    func([]byte)
}

func (b *batch) add(answer []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if answer != nil {
		b.answers = append(b.answers, answer)
	}
	if b.left--; b.left == 0 && len(b.answers) > 0 {
		b.send(array(b.answers))
	}
}

func array(items [][]byte) []byte { return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))) }

// reject tells whoever waits that a message of the client's was not taken.
func (g *gateway) reject(data []byte, o *outline, code int, why error, answer func([]byte)) {
	e := g.event(audit.Blocked, "")
	e.Rule, e.Reason = "mcp-protocol", "a message of the client's: "+why.Error()
	if g.warned.Allow() {
		_ = g.Log(e) // it is refused either way
	}
	id, isRequest := guess(data, o)
	if !isRequest && id != "null" && (o != nil || bytes.Contains(data, []byte(`"result"`))) {
		_ = g.server.send(failure(id, codeFailure, "refused "+e.Reason), nil) // listen notices a server that has gone
		id = "null"
	}
	answer(failure(id, code, "refused "+e.Reason).Raw)
}

func (g *gateway) take(ctx context.Context, n *jsonedit.Node, answer func([]byte)) {
	m, err := messageOf(n)
	switch {
	case err != nil:
		g.reject(n.Raw, nil, codeRequest, err, answer)
	case m.key == "" && (m.method == callTool || m.method == listTools):
		g.reject(nil, nil, codeRequest, errors.New(m.method+" needs an id"), answer)
	case m.method == "" || m.key == "":
		if m.method != cancelled || g.cancel(m) {
			_ = g.server.send(m, nil) // listen notices a server that has gone
		}
		answer(nil)
	default:
		r := &request{message: m, answer: answer}
		r.ctx, r.withdraw = context.WithCancel(ctx)
		if err := g.register(r); err != nil {
			r.withdraw()
			g.reject(n.Raw, nil, codeRequest, err, answer)
		} else if m.method == callTool {
			g.admit(r)
		} else {
			g.forward(r, nil)
		}
	}
}

func (g *gateway) register(r *request) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pending[r.key] != nil {
		return errors.New("its id is that of a request which has no answer yet")
	} else if len(g.pending) >= maxPending && !r.own {
		return fmt.Errorf("%d requests have no answer yet", maxPending)
	}
	g.pending[r.key] = r
	return nil
}

// settle answers a request with what respond returns, unless another has or the condition does not hold.
func (g *gateway) settle(key string, holds func(*request) bool, respond func(*request) []byte) (found bool) {
	g.answering.RLock()
	defer g.answering.RUnlock()
	g.mu.Lock()
	r := g.pending[key]
	if found = r != nil && holds(r); found {
		delete(g.pending, key)
		r.withdraw()
	}
	g.mu.Unlock()
	if found {
		r.answer(respond(r))
	}
	select {
	case g.vacant <- struct{}{}:
	default:
	}
	return found
}

func (g *gateway) fail(r *request, code int, text string) {
	text, _ = g.Redact(text)
	g.settle(r.key, func(other *request) bool { return other == r }, func(*request) []byte {
		if r.method == callTool && !r.sent.IsZero() {
			_ = g.logResult(r, "failed") // a failure refuses the next call
		}
		return failure(r.id(), code, text).Raw
	})
}

func (g *gateway) waits(such func(*request) bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.pending {
		if such(r) {
			return true
		}
	}
	return false
}

func (g *gateway) forward(r *request, tool []byte) {
	g.mu.Lock()
	r.sent = time.Now()
	stands := g.pending[r.key] == r
	g.mu.Unlock()
	if !stands {
		return
	} else if err := g.server.send(r.message, tool); err != nil {
		g.fail(r, codeFailure, fmt.Sprintf("cannot reach the server %s: %v", g.Name, err))
	}
}

// cancel tells whether the server must be told.
func (g *gateway) cancel(notice message) (tells bool) {
	tells = true
	g.settle(keyOf([]byte(notice.Get("params", "requestId").JSON())), func(r *request) bool {
		tells = !r.sent.IsZero()
		return !r.own
	}, func(r *request) []byte {
		if r.method == callTool && tells {
			_ = g.logResult(r, "cancelled") // a failure refuses the next call
		}
		return nil
	})
	return tells
}

// abandon answers all that still waits.
func (g *gateway) abandon() {
	for next := new(request); g.waits(func(r *request) bool { next = r; return true }); {
		g.fail(next, codeFailure, "the server "+g.Name+" has ended")
	}
	g.answering.Lock() // waits for the answers that are on their way
	defer g.answering.Unlock()
	g.server.hangUp()
}
