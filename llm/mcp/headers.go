package mcp

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// describe adds the headers that repeat parts of a message, which the protocol wants from its version 2026-07-28 on.
func describe(header http.Header, m message, tool []byte) http.Header {
	params := m.Get("params")
	version := params.Get("_meta", "io.modelcontextprotocol/protocolVersion").Text()
	if version == "" {
		return header
	}
	header.Set(versionHeader, headerValue(version))
	header.Set("Mcp-Method", m.method)
	if name := cmp.Or(params.Get("name"), params.Get("uri"), params.Get("taskId")); name.IsString() {
		header.Set("Mcp-Name", headerValue(name.Text()))
	}
	definition, _ := jsonedit.Parse(tool) // most messages have none
	describeArguments(header, definition.Get("inputSchema"), params.Get("arguments"))
	return header
}

func describeArguments(header http.Header, schema, arguments *jsonedit.Node) {
	for _, property := range schema.Get("properties").Items() {
		name, value := property.Get("x-mcp-header").Text(), arguments.Get(property.Name)
		switch {
		case value.IsObject():
			describeArguments(header, &property, value)
		case !httpguts.ValidHeaderFieldName(name):
		case value.IsString():
			header.Set("Mcp-Param-"+name, headerValue(value.Text()))
		case value.IsNumber(), value.JSON() == "true", value.JSON() == "false":
			header.Set("Mcp-Param-"+name, cmp.Or(keyOf(value.Raw), value.JSON()))
		}
	}
}

func headerValue(text string) string {
	const open, end = "=?base64?", "?="
	if strings.TrimSpace(text) == text && !strings.HasPrefix(text, open) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	return open + base64.StdEncoding.EncodeToString([]byte(text)) + end
}
