package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// catalog is the server's tools as it has last listed them.
type catalog struct {
	tools   []jsonedit.Node
	listed  time.Time // zero once the server has said that they have changed
	changes int
}

const (
	maxPages     = 100
	listPatience = time.Minute
	// remoteFreshness spares a distant server a listing before every call.
	remoteFreshness = 30 * time.Second
)

func (g *gateway) noteChange() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.catalog.listed, g.catalog.changes = time.Time{}, g.catalog.changes+1
}

// lookUp compares a call's tool with its pin. A server need not announce a change, so it is asked again, unless it is busy.
func (g *gateway) lookUp(r *request) (definition []byte, no *refusal) {
	busy := g.waits(func(other *request) bool { return other.method == callTool && !other.sent.IsZero() })
	g.mu.Lock()
	c := g.catalog
	g.mu.Unlock()
	isIt := func(tool jsonedit.Node) bool { return tool.Get("name").Text() == r.tool }
	if c.listed.IsZero() || !slices.ContainsFunc(c.tools, isIt) || !busy && (g.URL == "" || time.Since(c.listed) > remoteFreshness) {
		var err error
		if c.tools, err = g.listAll(r); err != nil {
			return nil, g.unchecked("its definition cannot be had: " + err.Error())
		}
		g.mu.Lock()
		if g.catalog.tools = c.tools; g.catalog.changes == c.changes {
			g.catalog.listed = time.Now()
		}
		g.mu.Unlock()
	}
	i := slices.IndexFunc(c.tools, isIt)
	if i < 0 {
		return nil, g.unchecked("the server does not list it")
	}
	return c.tools[i].Raw, g.screen(c.tools)[i]
}

// unchecked is for a tool that cannot be compared with its pin.
func (g *gateway) unchecked(why string) *refusal {
	if g.FailClosed {
		return &refusal{codeParams, "mcp.fail_closed", why, "The user can let such a call pass with mcp.fail_closed = false in " + g.ConfigFile + "."}
	}
	g.warn("a tool of " + g.Name + " passes unchecked, since mcp.fail_closed is false: " + why)
	return nil
}

// listAll asks in the name of a call, whose protocol version and capabilities it repeats.
func (g *gateway) listAll(call *request) (tools []jsonedit.Node, _ error) {
	var meta, params []string
	for _, member := range call.Get("params", "_meta").Items() {
		if strings.HasPrefix(member.Name, "io.modelcontextprotocol/") && !strings.HasSuffix(member.Name, "-task") {
			meta = append(meta, fmt.Sprintf("%s:%s", jsonedit.Quote(member.Name), member.Raw))
		}
	}
	if len(meta) > 0 {
		params = []string{`"_meta":{` + strings.Join(meta, ",") + "}"}
	}
	ctx, cancel := context.WithTimeout(call.ctx, listPatience)
	defer cancel()
	page := params
	for range maxPages {
		reply, err := g.ask(ctx, listTools, "{"+strings.Join(page, ",")+"}")
		if err != nil {
			return nil, err
		}
		tools = append(tools, reply.Get("result", "tools").Items()...)
		next := reply.Get("result", "nextCursor")
		if next.Text() == "" {
			return tools, nil
		}
		page = append(slices.Clip(params), `"cursor":`+next.JSON())
	}
	return nil, fmt.Errorf("the server's list has more than %d pages", maxPages)
}

// ask makes a request that the client never sees.
func (g *gateway) ask(ctx context.Context, method, params string) (*jsonedit.Node, error) {
	answers := make(chan []byte, 1)
	r := &request{message: compose(`"id":"ua-%s","method":%q,"params":%s`, rand.Text(), method, params), own: true, answer: func(text []byte) { answers <- text }}
	r.ctx, r.withdraw = context.WithCancel(ctx)
	defer r.withdraw()
	if err := g.register(r); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { g.fail(r, codeFailure, "no answer to "+method) })()
	g.forward(r, nil)
	reply, err := jsonedit.Parse(<-answers)
	if problem := reply.Get("error"); problem != nil {
		err = errors.New(strings.TrimPrefix(cmp.Or(g.mend(problem.Get("message").Text()), "an error"), "ua: "))
	}
	return reply, err
}

// withoutForbidden returns a page of the server's list as the client gets it.
func (g *gateway) withoutForbidden(m message) []byte {
	list := m.Get("result", "tools")
	if list == nil {
		return m.Raw
	}
	var kept [][]byte
	for i, no := range g.screen(list.Children) {
		if no == nil {
			kept = append(kept, list.Children[i].Raw)
		}
	}
	return m.With([]jsonedit.Edit{list.Becomes(array(kept))})
}
