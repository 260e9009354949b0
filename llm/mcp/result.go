package mcp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/hygiene"
	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// maxFindings bounds what one result adds to the log.
const maxFindings = 50

func (g *gateway) mend(text string) string { return g.cleaner.Mend(text, false, new(hygiene.Findings)) }

// clean passes a result through the redactor and the injection filter. A prompt is meant to give instructions.
func (g *gateway) clean(m message, r *request) []byte {
	var events []audit.Event
	var c jsonedit.Cleaner
	c.Clean = func(text string) string {
		var found hygiene.Findings
		text = g.cleaner.Mend(text, r.method == "prompts/get", &found)
		for i, what := range append(found.Secrets, found.Markers...) {
			e := g.event(audit.SecretFiltered, r.tool)
			if e.Field, e.Kind = c.Path(), what; i >= len(found.Secrets) {
				e.Type, e.Kind, e.Reason = audit.InjectionDetected, "", what
			}
			events = append(events[:min(len(events), maxFindings-1)], e)
		}
		return text
	}
	c.Treat = treat
	c.Spare = func(parent, n *jsonedit.Node) bool {
		data, isMedia := mediaIn(parent, n)
		if isMedia && utf8.Valid(data) { // such as a text file that is sent as a blob
			if clean := c.Clean(string(data)); clean != string(data) {
				c.Edits = append(c.Edits, n.Becomes(jsonedit.Quote(base64.StdEncoding.EncodeToString([]byte(clean)))))
			}
		}
		return isMedia
	}
	c.Walk(cmp.Or(m.Get("result"), m.Get("error")))
	text := m.With(c.Edits)
	var err error
	if r.method == callTool {
		text, err = g.review(r, text)
	}
	for _, e := range events {
		err = cmp.Or(err, g.Log(e))
	}
	if err != nil {
		return failure(cmp.Or(m.id(), "null"), codeFailure, "the result is withheld: "+err.Error()).Raw
	}
	return text
}

func treat(parent, n *jsonedit.Node) jsonedit.Treatment {
	switch n.Name {
	case "_meta", "requestState", "inputRequests", "icons": // for the client, and not for its model
		return jsonedit.Opaque
	case "uri", "taskId", "nextCursor", "mimeType": // the client gives them back
		if n.IsString() && !strings.ContainsAny(n.Text(), " \n") {
			return jsonedit.Opaque
		}
	case "structuredContent", "toolResult":
		return jsonedit.Data
	}
	return jsonedit.Structure
}

// mediaIn decodes a picture, a sound or a binary resource.
func mediaIn(parent, n *jsonedit.Node) (data []byte, ok bool) {
	if n.Name == "blob" && parent.Get("uri") != nil || n.Name == "data" && parent.Get("mimeType") != nil {
		data, err := base64.StdEncoding.DecodeString(n.Text())
		return data, err == nil && n.IsString()
	}
	return nil, false
}

// review logs a call's end, and adds what the jail has to say about it.
func (g *gateway) review(r *request, text []byte) ([]byte, error) {
	m, err := jsonedit.Parse(text)
	content, verdict, complaint := m.Get("result", "content"), "ok", m.Get("error", "message").Text()
	if m.Get("error") != nil || m.Get("result", "isError").JSON() == "true" {
		verdict = "failed"
		for _, part := range content.Items() {
			complaint += part.Get("text").Text() + "\n"
		}
	}
	if remarks := g.Review(complaint); len(remarks) > 0 && content.IsArray() {
		var parts [][]byte
		for _, part := range content.Children {
			parts = append(parts, part.Raw)
		}
		parts = append(parts, fmt.Appendf(nil, `{"type":"text","text":%s}`, jsonedit.Quote(g.mend(strings.Join(remarks, "\n")))))
		text = m.With([]jsonedit.Edit{content.Becomes(array(parts))})
	}
	return text, cmp.Or(err, g.logResult(r, verdict))
}
