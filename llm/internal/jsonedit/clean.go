package jsonedit

import (
	"fmt"
	"strconv"
	"strings"
)

// Treatment is what a value is to its protocol.
type Treatment uint8

// The treatments.
const (
	Structure Treatment = iota // a string is cleaned, and what it holds has a treatment of its own
	Opaque                     // untouched, with all that it holds
	Data                       // all of it is cleaned: keys and numbers too
	Encoded                    // a string that holds Data as JSON
)

// Cleaner passes the texts within a value through a function.
type Cleaner struct {
	Treat func(parent, n *Node) Treatment
	Clean func(text string) string
	// Spare, if set, tells what stays untouched even within Data.
	Spare func(parent, n *Node) bool

	Edits []Edit
	path  []step
}

type step struct {
	name  string
	index int // in an array, or -1
}

// Path returns where the text is that Clean has been given, as in messages[2].content.
func (c *Cleaner) Path() string {
	var b strings.Builder
	for _, s := range c.path {
		if s.index >= 0 {
			fmt.Fprintf(&b, "[%d]", s.index)
		} else {
			b.WriteString("." + s.name)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// Walk adds the edits for a value.
func (c *Cleaner) Walk(n *Node) { c.walk(n, c.Treat(nil, n)) }

func (c *Cleaner) walk(n *Node, t Treatment) {
	switch {
	case t == Opaque:
	case t == Encoded && n.IsString():
		c.walkEncoded(n)
	case n.IsString():
		c.replace(n, n.Text(), t)
	case n.IsNumber() && t == Data:
		c.replace(n, n.JSON(), t)
	default:
		c.walkChildren(n, t != Structure)
	}
}

func (c *Cleaner) walkChildren(n *Node, isData bool) {
	renamed := 0
	for i := range n.Children {
		child, at, t := &n.Children[i], step{index: i}, Data
		if n.IsObject() {
			at = step{child.Name, -1}
		}
		if c.Spare != nil && c.Spare(n, child) {
			continue
		} else if !isData {
			t = c.Treat(n, child)
		} else if name := c.Clean(child.Name); name != child.Name {
			if renamed++; renamed > 1 || n.Get(name) != nil { // keys must differ
				name += " " + strconv.Itoa(i)
			}
			at.name, c.Edits = name, append(c.Edits, Edit{child.nameStart, child.nameEnd, Quote(name)})
		}
		c.path = append(c.path, at)
		c.walk(child, t)
		c.path = c.path[:len(c.path)-1]
	}
}

// maxNamed is the longest value that is looked at behind its key, which may tell that it is a password.
const maxNamed = 256

func (c *Cleaner) replace(n *Node, text string, t Treatment) {
	var label string
	if t == Data && len(text) <= maxNamed && len(c.path) > 0 && c.path[len(c.path)-1].name == n.Name && n.Name != "" {
		label = n.Name + `: "`
	}
	clean, intact := strings.CutPrefix(c.Clean(label+text), label)
	if !intact {
		clean = c.Clean(text)
	}
	if clean != text {
		c.Edits = append(c.Edits, n.Becomes(Quote(clean)))
	}
}

func (c *Cleaner) walkEncoded(n *Node) {
	inner, err := Parse([]byte(n.Text()))
	if err != nil {
		c.walk(n, Data)
		return
	}
	outer := c.Edits
	c.Edits = nil
	if c.walk(inner, Data); len(c.Edits) > 0 {
		outer = append(outer, n.Becomes(Quote(string(inner.With(c.Edits)))))
	}
	c.Edits = outer
}
