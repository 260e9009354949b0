package mcp

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/unixagent/ua/llm/internal/jsonedit"
)

// JSON-RPC's codes, and ours for a call that may work later.
const (
	codeParse   = -32700
	codeRequest = -32600
	codeParams  = -32602
	codeFailure = -32603
	codeRefused = -32010
)

const callTool, listTools, cancelled = "tools/call", "tools/list", "notifications/cancelled"

// message is a request, a notification or a response.
type message struct {
	*jsonedit.Node
	key    string // its id, however that is spelled; "" for none
	method string
}

func (m message) id() string { return m.Get("id").JSON() }

func keyOf(id []byte) string {
	if n := (&jsonedit.Node{Raw: id}); n.IsString() {
		return `"` + n.Text()
	} else if whole, err := strconv.ParseInt(string(id), 10, 64); err == nil {
		return strconv.FormatInt(whole, 10)
	} else if number, err := strconv.ParseFloat(string(id), 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return ""
}

// parse returns a frame's value with no space between its tokens. Some readers end a line at a carriage return.
func (f *frame) parse() (_ *jsonedit.Node, code int, _ error) {
	if f.outline != nil {
		return nil, codeRequest, fmt.Errorf("it is larger than %d MB (mcp.max_message_mb)", f.limit>>20)
	}
	compact := jsontext.Value(f.data)
	if compact.Compact(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true)) != nil {
		return nil, codeParse, errors.New("it is not JSON")
	}
	f.data = compact
	root, err := jsonedit.Parse(f.data)
	return root, codeRequest, err
}

func messageOf(n *jsonedit.Node) (m message, err error) {
	method, id := n.Get("method"), n.Get("id")
	m = message{Node: n, key: keyOf([]byte(id.JSON())), method: method.Text()}
	answers := 0
	for _, name := range []string{"result", "error"} {
		if n.Get(name) != nil {
			answers++
		}
	}
	switch {
	case n.Get("jsonrpc").Text() != "2.0":
		return m, errors.New("it is no object of JSON-RPC 2.0")
	case method == nil && answers != 1, method != nil && (answers != 0 || m.method == ""):
		return m, errors.New("it is neither a request nor a response")
	case m.key == "" && (method != nil && id != nil || n.Get("result") != nil):
		return m, errors.New("its id is neither a string nor a number")
	case strings.ContainsFunc(m.method, func(r rune) bool { return r <= ' ' || r > '~' }) || resembles(m.method, callTool, listTools):
		return m, errors.New("its method is misspelled")
	}
	return m, errors.Join(
		checkKeys(n, "jsonrpc", "id", "method", "params", "result", "error"), checkKeys(n.Get("params"), "name", "arguments"), checkKeys(n.Get("result"), "tools"))
}

// resembles tells a word that some readers would take for one of ours: Go's ignores case, and C's stops at a NUL.
func resembles(word string, names ...string) bool {
	cut, _, _ := strings.Cut(word, "\x00")
	for _, name := range names {
		if word != name && strings.EqualFold(cut, name) {
			return true
		}
	}
	return false
}

func checkKeys(object *jsonedit.Node, names ...string) error {
	for _, member := range object.Items() {
		if resembles(member.Name, names...) {
			return fmt.Errorf("its key %.20q could pass for another", member.Name)
		}
	}
	return nil
}

// compose is for a message that is ours.
func compose(format string, args ...any) message {
	root, _ := jsonedit.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0",`+format+"}", args...)) // its parts are JSON
	m, _ := messageOf(root)
	return m
}

func failure(id string, code int, text string) message {
	return compose(`"id":%s,"error":{"code":%d,"message":%s}`, id, code, jsonedit.Quote("ua: "+text))
}
