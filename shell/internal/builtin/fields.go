package builtin

import "strings"

// line is what read has read, without its backslashes.
type line struct {
	text    []byte
	escaped []bool // for each byte
	wide    bool
}

func (l *line) add(b byte, escaped bool) {
	l.text, l.escaped = append(l.text, b), append(l.escaped, escaped)
}

// fields splits a line at the characters of IFS.
type fields struct {
	text       string
	escaped    []bool
	wide       bool
	separators string
	at         int
}

func (l *line) fields(separators string) *fields {
	f := &fields{text: beforeNUL(string(l.text)), escaped: l.escaped, wide: l.wide, separators: separators}
	f.skipBlanks()
	return f
}

func (f *fields) done() bool { return f.at == len(f.text) }

// peek returns the size of the next character, and whether it separates.
func (f *fields) peek() (size int, separates bool) {
	_, size = firstChar(f.text[f.at:], f.wide)
	return size, !f.escaped[f.at] && strings.Contains(f.separators, f.text[f.at:f.at+size])
}

func (f *fields) isBlank(i int) bool {
	return has(spaces, f.text[i]) && has(f.separators, f.text[i])
}

func (f *fields) skipBlanks() {
	for !f.done() && f.isBlank(f.at) && !f.escaped[f.at] {
		f.at++
	}
}

// next takes a field and what ends it: blanks, and at most one other separator.
func (f *fields) next() string {
	start := f.at
	for !f.done() {
		size, separates := f.peek()
		if separates {
			break
		}
		f.at += size
	}
	field := f.text[start:f.at]
	if f.skipBlanks(); !f.done() {
		if size, separates := f.peek(); separates {
			f.at += size
			f.skipBlanks()
		}
	}
	return field
}

// rest is the last variable's value. If that is more than one field, it keeps
// its separators and loses its final blanks, even escaped ones.
func (f *fields) rest() string {
	start, end := f.at, len(f.text)
	if field := f.next(); f.done() {
		return field
	}
	for end > start && f.isBlank(end-1) && has(" \t\n", f.text[end-1]) {
		end--
	}
	return f.text[start:end]
}
