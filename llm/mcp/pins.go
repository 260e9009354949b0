package mcp

import (
	"fmt"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/toolpin"
	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// screen holds tools to the policy and to their pins, and returns a refusal or nil for each.
func (g *gateway) screen(tools []jsonedit.Node) []*refusal {
	verdicts, names, counts := make([]*refusal, len(tools)), make([]string, len(tools)), map[string]int{}
	for i := range tools {
		names[i] = tools[i].Get("name").Text()
		counts[names[i]]++
	}
	offered := map[int]*toolpin.Definition{}
	for i, name := range names {
		definition, err := toolpin.Define(tools[i].Raw)
		if verdicts[i] = g.forbidden(name); verdicts[i] != nil {
			continue
		} else if err != nil || name == "" || counts[name] > 1 || checkKeys(&tools[i], "name") != nil {
			verdicts[i] = &refusal{codeParams, "mcp-protocol", "the server gives it no name of its own", "No setting allows it."}
			g.tellOnce(name, "", verdicts[i])
			continue
		}
		offered[i] = definition
	}
	var events []audit.Event
	err := toolpin.In(g.DataDir).Change(g.Name, func(pins toolpin.Pins) (changed bool) {
		for i, name := range names {
			if now := offered[i]; now != nil {
				before := pins[name]
				if pins[name], verdicts[i] = g.compare(name, before, now); pins[name] != before {
					changed, events = true, append(events, g.pinEvent(name, before, pins[name], now))
				}
			}
		}
		return changed
	})
	for _, e := range events {
		if err == nil {
			err = g.Log(e)
		}
	}
	for i := range offered {
		if err != nil && verdicts[i] == nil {
			verdicts[i] = g.unchecked("the pins cannot be kept: " + err.Error())
		}
		g.tellOnce(names[i], offered[i].SHA256, verdicts[i])
	}
	return verdicts
}

// compare returns a tool's pin after this sight of it.
func (g *gateway) compare(name string, pin toolpin.Pin, now *toolpin.Definition) (toolpin.Pin, *refusal) {
	switch {
	case pin.Trusted != nil && pin.Trusted.SHA256 == now.SHA256:
		return toolpin.Pin{Trusted: pin.Trusted}, nil
	case pin.Trusted == nil && g.AutoTrustFirst, pin.Trusted != nil && g.OnChange == "allow":
		return toolpin.Pin{Trusted: now}, nil
	case pin.Offered == nil || pin.Offered.SHA256 != now.SHA256:
		pin.Offered = now
	}
	word, _ := syntax.Quote(name, syntax.LangBash) // without it, the command names all of the server's
	remedy := fmt.Sprintf("Do not retry; tell the user, who can see it with `ua mcp pins list %s` and accept it with `ua mcp pins trust %[1]s %.200s`.", g.Name, word)
	no := &refusal{codeParams, "mcp.on_change", "its definition has changed since it was pinned", remedy}
	if pin.Trusted == nil {
		no.rule, no.reason = "mcp.auto_trust_first", "it is not trusted yet"
	} else if g.OnChange == "alert" {
		if _, again := g.told.LoadOrStore(now.SHA256, true); !again {
			g.warn(fmt.Sprintf("the tool %q of %s has changed since it was pinned; `ua mcp pins list %[2]s` shows how", name, g.Name))
		}
		return pin, nil
	}
	return pin, no
}

func (g *gateway) pinEvent(name string, before, after toolpin.Pin, now *toolpin.Definition) audit.Event {
	e := g.event(audit.MCPPin, name)
	switch e.SHA256 = now.SHA256; {
	case after.Trusted == nil:
		e.Verdict = "untrusted"
	case before.Trusted == nil:
		e.Verdict = "pinned"
	case after.Trusted == before.Trusted && after.Offered == nil:
		e.Verdict = "restored"
	default:
		e.Verdict, e.Kind = "changed", g.OnChange
	}
	return e
}

// tellOnce says why a tool is missing from the list, where the user can find that.
func (g *gateway) tellOnce(name, hash string, no *refusal) {
	if no == nil {
		return
	} else if _, again := g.told.LoadOrStore(fmt.Sprint(hash, no.rule), true); again {
		return
	}
	e := g.event(audit.Blocked, name)
	e.Rule, e.Reason, e.Remedy = no.rule, "it is not listed: "+no.reason, no.remedy
	_ = g.Log(e) // it is refused either way
	g.warn(fmt.Sprintf("left out the tool %.100q of %s: %s (rule %s). %s", name, g.Name, no.reason, no.rule, no.remedy))
}
