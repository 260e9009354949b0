package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// frame collects one message. Of one that is past the limit it keeps only an outline.
type frame struct {
	limit   int
	data    []byte
	outline *outline
}

func (f *frame) Write(p []byte) (int, error) {
	if f.outline == nil && len(f.data)+len(p) <= f.limit+len("\r\n") {
		f.data = append(f.data, p...)
		return len(p), nil
	} else if f.outline == nil {
		f.outline = new(outline)
		f.outline.add(f.data)
		f.data = nil
	}
	f.outline.add(p)
	return len(p), nil
}

func (f *frame) isBlank() bool { return f.outline == nil && len(bytes.TrimSpace(f.data)) == 0 }

// readLines passes on each line that is not blank.
func readLines(from io.Reader, limit int, each func(*frame)) {
	lines := bufio.NewReaderSize(from, 64<<10)
	for f := (&frame{limit: limit}); ; {
		part, err := lines.ReadSlice('\n')
		if _, _ = f.Write(part); errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if !f.isBlank() {
			each(f)
		}
		if f = (&frame{limit: limit}); err != nil {
			return
		}
	}
}

// outline is a message without its nested values and long strings. That leaves
// the id, which may come last, so that whoever waits can be told.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
	word              []byte // the string so far
}

const maxOutline, maxWord = 4 << 10, 256

func (o *outline) add(p []byte) {
	for _, c := range p {
		switch {
		case o.inString:
			if o.depth <= 1 && len(o.word) <= maxWord {
				o.word = append(o.word, c)
			}
			if o.inString, o.escaped = o.escaped || c != '"', !o.escaped && c == '\\'; o.inString {
				continue
			} else if len(o.word) > maxWord {
				o.word = []byte(`""`)
			}
			o.emit(o.word...)
		case c == '"':
			o.inString, o.word = true, append(o.word[:0], c)
		case c == '{' || c == '[':
			if o.depth == 1 {
				c = '0'
			}
			o.emit(c)
			o.depth++
		case c == '}' || c == ']':
			if o.depth == 1 {
				o.emit(c)
			}
			o.depth--
		case c > ' ':
			o.emit(c)
		}
	}
}

func (o *outline) emit(text ...byte) {
	if o.depth <= 1 && len(o.text) < maxOutline {
		o.text = append(o.text, text...)
	}
}

// guess returns the id of a message that was not taken, or "null".
func guess(data []byte, o *outline) (id string, isRequest bool) {
	if o == nil {
		o = new(outline)
		o.add(data)
	}
	var m struct{ ID, Method json.RawMessage }
	if json.Unmarshal(o.text, &m) != nil || len(m.ID) == 0 || keyOf(m.ID) == "" {
		return "null", m.Method != nil
	}
	return string(m.ID), m.Method != nil
}
