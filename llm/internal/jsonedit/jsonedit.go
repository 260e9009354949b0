// Package jsonedit changes some values of a JSON text and keeps every other
// byte. It refuses a duplicate key, which two readers could take differently.
package jsonedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// maxValues bounds the memory for one text.
const maxValues = 2_000_000

// Node is a value. Its methods take nil for one that is absent.
type Node struct {
	Name     string // in its object
	Raw      []byte
	Children []Node

	start, nameStart, nameEnd int
}

type parser struct {
	*jsontext.Decoder
	data   []byte
	values int
}

// Parse keeps data. It lets half a surrogate pair pass, as JavaScript writes one when it cuts a text.
func Parse(data []byte) (*Node, error) {
	p := parser{Decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true)), data: data}
	root := new(Node)
	if err := p.read(root); errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, errors.New("it has a key twice")
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok || errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("it is not JSON at byte %d", cmp.Or(syntax, new(jsontext.SyntacticError)).ByteOffset) // the rest would quote it
	} else if err != nil {
		return nil, err
	} else if _, err := p.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows its JSON")
	}
	return root, nil
}

func (p *parser) read(n *Node) (err error) {
	if p.values++; p.values > maxValues {
		return fmt.Errorf("it has more than %d values", maxValues)
	}
	kind := p.PeekKind()
	if kind != '{' && kind != '[' {
		n.start, n.Raw, err = p.scalar()
		return err
	}
	_, err = p.ReadToken()
	n.start = int(p.InputOffset()) - 1
	for err == nil && p.PeekKind() != kind+2 { // its closing bracket
		var child Node
		if kind == '{' {
			var name Node
			child.nameStart, name.Raw, err = p.scalar()
			child.Name, child.nameEnd = name.Text(), int(p.InputOffset())
		}
		if err == nil {
			err = p.read(&child)
		}
		n.Children = append(n.Children, child)
	}
	if err == nil {
		_, err = p.ReadToken()
		n.Raw = p.data[n.start:p.InputOffset()]
	}
	return err
}

func (p *parser) scalar() (start int, raw []byte, err error) {
	value, err := p.ReadValue()
	end := int(p.InputOffset())
	return end - len(value), p.data[end-len(value) : end], err
}

func (n *Node) begins(c byte) bool { return n != nil && len(n.Raw) > 0 && n.Raw[0] == c }

// IsObject tells an object.
func (n *Node) IsObject() bool { return n.begins('{') }

// IsArray tells an array.
func (n *Node) IsArray() bool { return n.begins('[') }

// IsString tells a string.
func (n *Node) IsString() bool { return n.begins('"') }

// IsNumber tells a number.
func (n *Node) IsNumber() bool { return n != nil && jsontext.Value(n.Raw).Kind() == '0' }

// Get follows names through objects.
func (n *Node) Get(names ...string) *Node {
	for _, name := range names {
		if !n.IsObject() {
			return nil
		}
		i := slices.IndexFunc(n.Children, func(child Node) bool { return child.Name == name })
		if i < 0 {
			return nil
		}
		n = &n.Children[i]
	}
	return n
}

// Items returns what an array or an object holds.
func (n *Node) Items() []Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Text returns a string's, and "" for any other value.
func (n *Node) Text() string {
	if !n.IsString() {
		return ""
	} else if bytes.IndexByte(n.Raw, '\\') < 0 {
		return string(n.Raw[1 : len(n.Raw)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, n.Raw) // what is not UTF-8 becomes U+FFFD
	return string(text)
}

// JSON returns a value as it is written, and "" for one that is absent.
func (n *Node) JSON() string {
	if n == nil {
		return ""
	}
	return string(n.Raw)
}

// Count returns a whole number, and 0 for anything else.
func (n *Node) Count() int64 {
	count, _ := strconv.ParseUint(n.JSON(), 10, 48)
	return int64(count)
}

// Quote returns a text as a JSON string.
func Quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // what is not UTF-8 becomes U+FFFD
	return quoted
}

// Edit puts other bytes in the place of some.
type Edit struct {
	start, end int
	with       []byte
}

// Becomes returns the edit that replaces a value.
func (n *Node) Becomes(raw []byte) Edit { return Edit{n.start, n.start + len(n.Raw), raw} }

// With returns a value with edits made in it. Of two that overlap, the outer counts, or else the later.
func (n *Node) With(edits []Edit) []byte {
	if len(edits) == 0 {
		return n.Raw
	}
	edits = slices.Clone(edits)
	slices.Reverse(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	out, done := make([]byte, 0, len(n.Raw)), n.start
	for _, e := range edits {
		if e.start >= done {
			out, done = append(append(out, n.Raw[done-n.start:e.start-n.start]...), e.with...), e.end
		}
	}
	return append(out, n.Raw[done-n.start:]...)
}
