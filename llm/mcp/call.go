package mcp

import (
	"context"
	"fmt"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
)

// refusal says why a tool is not listed or not called.
type refusal struct {
	code                 int
	rule, reason, remedy string
}

// maxLogged bounds a call's arguments in the log.
const maxLogged = 16 << 10

func (g *gateway) forbidden(tool string) *refusal {
	if rule, remedy := g.Forbids(tool); rule != "" {
		return &refusal{codeParams, rule, "the policy forbids it", remedy}
	}
	return nil
}

// admit makes the checks that need no wait.
func (g *gateway) admit(r *request) {
	r.tool = r.Get("params", "name").Text()
	no := g.forbidden(r.tool)
	switch {
	case r.tool == "":
		no = &refusal{codeParams, "mcp-protocol", "it names no tool", "Correct the client."}
	case no != nil:
	case !g.limiter.Allow():
		wait := time.Duration((1 - g.limiter.Tokens()) / float64(g.limiter.Limit()) * float64(time.Second))
		no = &refusal{
			codeRefused, "mcp.calls_per_minute", fmt.Sprintf("the server takes %d calls a minute, and %d at once; retry in %.1f s", g.CallsPerMinute, g.Burst, wait.Seconds()+0.05),
			fmt.Sprintf("The user can raise calls_per_minute and burst under [mcp.servers.%s] in %s.", g.Name, g.ConfigFile),
		}
	}
	if no != nil {
		g.refuse(r, no)
		return
	}
	g.checked.Add(1)
	g.calls <- r
}

func (g *gateway) refuse(r *request, no *refusal) {
	e := g.callEvent(audit.Blocked, r)
	e.Rule, e.Reason, e.Remedy = no.rule, no.reason, no.remedy
	_ = g.Log(e) // it is refused either way
	g.fail(r, no.code, fmt.Sprintf("refused the tool %.100q of %s: %s (rule %s). %s", r.tool, g.Name, no.reason, no.rule, no.remedy))
}

func (g *gateway) callEvent(kind string, r *request) audit.Event {
	e := g.event(kind, r.tool)
	e.Body, _ = g.Redact(secrets.Shorten(r.Get("params", "arguments").JSON(), 4*maxLogged))
	e.Body = secrets.Shorten(e.Body, maxLogged)
	return e
}

// checkCalls keeps the calls in their order, but for one that waits for the user.
func (g *gateway) checkCalls(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-g.calls:
			switch definition, no := g.lookUp(r); {
			case r.ctx.Err() != nil:
				g.checked.Done()
			case no != nil:
				g.refuse(r, no)
				g.checked.Done()
			case g.Asks(r.tool):
				go g.call(r, definition)
			default:
				g.call(r, definition)
			}
		}
	}
}

func (g *gateway) call(r *request, definition []byte) {
	defer g.checked.Done()
	err := g.Approve(r.ctx, r.tool, r.Get("params", "arguments").JSON())
	if err == nil {
		err = g.Log(g.callEvent(audit.MCPCall, r))
	}
	if err != nil {
		g.fail(r, codeRefused, fmt.Sprintf("refused the tool %.100q of %s: %v", r.tool, g.Name, err))
		return
	}
	g.forward(r, definition)
}

func (g *gateway) logResult(r *request, verdict string) error {
	e := g.event(audit.MCPResult, r.tool)
	e.Verdict, e.DurationMS = verdict, new(time.Since(r.sent).Milliseconds())
	return g.Log(e)
}
