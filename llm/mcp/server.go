package mcp

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// pipes is a server on its standard streams.
type pipes struct {
	from    io.Reader
	to      io.WriteCloser
	limit   int
	receive func(*frame)
	mu      sync.Mutex
}

func (p *pipes) listen(context.Context) { readLines(p.from, p.limit, p.receive) }

func (p *pipes) send(m message, _ []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.to.Write(append(m.Raw[:len(m.Raw):len(m.Raw)], '\n'))
	return err
}

func (p *pipes) hangUp() { p.to.Close() }

func (g *gateway) fromServer(f *frame) {
	switch root, code, err := f.parse(); {
	case err != nil:
		g.drop(f.data, f.outline, code, err)
	case root.IsArray():
		for i := range root.Children {
			g.deliver(&root.Children[i])
		}
	default:
		g.deliver(root)
	}
}

// drop tells whoever waits that a message of the server's was not taken.
func (g *gateway) drop(data []byte, o *outline, code int, why error) {
	text := fmt.Sprintf("refused a message of the server %s: %v", g.Name, why)
	switch id, isRequest := guess(data, o); {
	case id == "null":
		g.warn(fmt.Sprintf("%s: %.2000s", text, data))
		return
	case isRequest:
		g.reply(failure(id, code, text))
	default:
		g.deliver(failure(id, codeFailure, text).Node)
	}
	e := g.event(audit.Blocked, "")
	if e.Rule, e.Reason = "mcp-protocol", "a message of the server's: "+why.Error(); g.warned.Allow() {
		_ = g.Log(e) // it is refused either way
	}
}

func (g *gateway) deliver(n *jsonedit.Node) {
	m, err := messageOf(n)
	switch {
	case err != nil:
		g.drop(n.Raw, nil, codeRequest, err)
	case m.method != "":
		if m.method == "notifications/tools/list_changed" {
			g.noteChange()
		}
		g.toClient(m.Raw)
	case m.key == "":
		g.toClient(g.clean(m, &request{}))
	default: // one that nobody waits for is dropped, since a client could match it otherwise than we do
		g.settle(m.key, func(r *request) bool { return !r.sent.IsZero() }, func(r *request) []byte { return g.respond(r, m) })
	}
}

// respond returns a response as the client gets it.
func (g *gateway) respond(r *request, m message) []byte {
	switch {
	case r.own:
		return m.Raw
	case m.Get("error") != nil, r.method == callTool, r.method == "resources/read", r.method == "prompts/get", r.method == "tasks/result", r.method == "tasks/get":
		return g.clean(m, r)
	case r.method == listTools:
		return g.withoutForbidden(m)
	}
	return m.Raw
}
