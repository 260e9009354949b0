package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// document is a parsed file.
type document struct {
	root *node
	mode fs.FileMode
	data []byte // as saved
	text string // in UTF-8
}

// node is a TOML value that remembers where it was written.
type node struct {
	name     string // its key in the enclosing table
	at       position
	value    any // as go-toml decodes it
	children []*node
	byName   map[string]*node
	lines    []int // in place of children, for a list of strings, which can have thousands
}

type position struct {
	file *string
	line int
}

// source returns file:line.
func (n *node) source() string { return *n.at.file + ":" + strconv.Itoa(n.at.line) }

func readDocument(path string) (*document, error) {
	f, err := os.Open(path)
	if err != nil {
		// Taken for an absent file, a broken link would lift a policy in silence.
		if target, linkErr := os.Readlink(path); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is a link to %s, which does not exist", path, target)
		}
		return nil, err
	}
	defer f.Close()
	return documentOf(f)
}

func documentOf(f *os.File) (*document, error) {
	path := f.Name()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is larger than 1 MB", path)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	root, err := parse(path, text)
	return &document{root, info.Mode(), data, string(text)}, err
}

// parse reads the text twice, because go-toml's decoder checks it but keeps no
// positions, and its parser keeps positions but checks only the syntax.
func parse(path string, text []byte) (*node, error) {
	values := map[string]any{}
	if err := toml.Unmarshal(text, &values); err != nil {
		return nil, syntaxError(path, text, err)
	}

	o := outliner{position: position{&path, 1}, text: text}
	root := &node{at: o.position}
	table := root
	var p unstable.Parser
	for p.Reset(text); p.NextExpression(); {
		switch e := p.Expression(); e.Kind {
		case unstable.Table:
			table = o.descend(root, e)
		case unstable.ArrayTable:
			table = o.descend(root, e).add("", o.position)
		case unstable.KeyValue:
			o.value(o.descend(table, e), e.Value())
		}
	}
	root.fill(values)
	return root, p.Error()
}

// syntaxError leaves out go-toml's excerpt of the file, which may show a secret.
func syntaxError(path string, text []byte, err error) error {
	reason := strings.TrimPrefix(err.Error(), "toml: ")
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		path += ":" + strconv.Itoa(line)
		// Of a pasted curly quote or no-break space, go-toml names only the first byte.
		if r, size := utf8.DecodeRune(bytes.Split(text, []byte("\n"))[line-1][column-1:]); size > 1 {
			reason = fmt.Sprintf("unexpected character %U %q: use plain quotes and spaces", r, r)
		}
	}
	return fmt.Errorf("%s: not valid TOML in UTF-8: %s", path, reason)
}

// outliner builds the nodes in the file's order, counting lines as it goes.
type outliner struct {
	position
	text   []byte
	offset int
}

func (o *outliner) advance(to unstable.Range) {
	if end := int(to.Offset); end > o.offset {
		o.line += bytes.Count(o.text[o.offset:end], []byte("\n"))
		o.offset = end
	}
}

// descend returns the node that e's dotted key leads to from n.
func (o *outliner) descend(n *node, e *unstable.Node) *node {
	for key := e.Key(); key.Next(); {
		if n.byName == nil && len(n.children) > 0 {
			n = n.children[len(n.children)-1] // a header continues the last [[table]]
		}
		o.advance(key.Node().Raw)
		name := string(key.Node().Data)
		if n.byName == nil {
			n.byName = map[string]*node{}
		}
		if n.byName[name] == nil {
			n.byName[name] = n.add(name, o.position)
		}
		n = n.byName[name]
	}
	return n
}

func (o *outliner) value(n *node, v *unstable.Node) {
	onlyStrings := true
	for it := v.Children(); onlyStrings && it.Next(); {
		onlyStrings = it.Node().Kind == unstable.String
	}
	for it := v.Children(); it.Next(); {
		switch child := it.Node(); v.Kind {
		case unstable.Array:
			if o.advance(child.Raw); onlyStrings {
				n.lines = append(n.lines, o.line)
			} else {
				o.value(n.add("", o.position), child)
			}
		case unstable.InlineTable:
			o.value(o.descend(n, child), child.Value())
		}
	}
}

func (n *node) add(name string, at position) *node {
	child := &node{name: name, at: at}
	n.children = append(n.children, child)
	return child
}

func (n *node) fill(value any) {
	n.value = value
	for i, child := range n.children {
		switch v := value.(type) {
		case map[string]any:
			child.fill(v[child.name])
		case []any:
			child.fill(v[i])
		}
	}
}

// elements yields those of a list. Each is valid until the next.
func (n *node) elements(yield func(*node) bool) {
	element := &node{}
	for i, line := range n.lines {
		if element.at, element.value = (position{n.at.file, line}), n.value.([]any)[i]; !yield(element) {
			return
		}
	}
	slices.Values(n.children)(yield)
}

// field returns nil if there is no table or it has no such key.
func (n *node) field(name string) *node {
	if n == nil {
		return nil
	}
	return n.byName[name]
}
