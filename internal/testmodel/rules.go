package testmodel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// conversation is what the server needs from a valid request.
type conversation struct {
	model     string
	tool      string
	results   []result
	signature string // for thinking that follows this conversation
}

type result struct{ id, text string }

// decode is strict, as both APIs are: an unknown field is an error.
func decode(header http.Header, body []byte, request any) error {
	if !strings.HasPrefix(header.Get("Content-Type"), "application/json") {
		return errors.New("content-type must be application/json")
	}
	if !utf8.Valid(body) {
		return errors.New("the body is not UTF-8")
	}
	return strictly(body, request)
}

func strictly(data []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value)
}

func checkTool(name string, schema object) error {
	if !isName(name) {
		return fmt.Errorf("tools: invalid name %q", name)
	}
	if schema["type"] != "object" {
		return errors.New(`tools: the schema's type must be "object"`)
	}
	properties, _ := schema["properties"].(object)
	if command, _ := properties["command"].(object); command["type"] != "string" {
		return errors.New(`tools: the script needs a string property "command"`)
	}
	return nil
}

func isName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

func isObject(data []byte) bool {
	var value object
	return json.Unmarshal(data, &value) == nil && value != nil
}

// pairs checks that each call gets one result, before anything else is said.
type pairs struct {
	seen, open []string
	results    []result
}

func (p *pairs) call(id, name string, arguments []byte) error {
	switch {
	case !isName(id) || slices.Contains(p.seen, id):
		return fmt.Errorf("tool call id %q is invalid or not unique", id)
	case !isName(name):
		return fmt.Errorf("tool call %s has an invalid name", id)
	case !isObject(arguments):
		return fmt.Errorf("the arguments of tool call %s are not an object", id)
	}
	p.seen, p.open = append(p.seen, id), append(p.open, id)
	return nil
}

func (p *pairs) answer(id, text string) error {
	i := slices.Index(p.open, id)
	if i < 0 {
		return fmt.Errorf("tool result %q answers no call of the preceding assistant message", id)
	}
	p.open = slices.Delete(p.open, i, i+1)
	p.results = append(p.results, result{id, text})
	return nil
}

func (p *pairs) settled() error {
	if len(p.open) > 0 {
		return fmt.Errorf("tool calls %v have no results directly after them", p.open)
	}
	return nil
}
