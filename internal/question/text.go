package question

import (
	"fmt"
	"strings"

	"github.com/unixagent/ua/internal/terminal"
)

// We break every row ourselves: a line that the terminal wrapped would go on
// at the left edge, where it could pose as ours.
const (
	gutter        = " | " // before a line of a script
	wrappedGutter = " + " // before the rest of a line that did not fit
	countGutter   = " : " // before our count of blank lines

	maxBlanks     = 24
	maxBlankLines = 2
)

const (
	bold   = "1"
	red    = "1;31"
	green  = "32"
	yellow = "33"
)

func (l layout) paint(attributes, text string) string {
	if !l.colour {
		return text
	}
	return "\x1b[" + attributes + "m" + text + "\x1b[0m"
}

// quote shows a script line by line behind the gutter. The label, which is
// width columns wide, stands before the first.
func (l layout) quote(label string, width int, script string) []string {
	var rows []string
	add := func(gutter, text string) {
		rows = append(rows, label+gutter+text)
		label = strings.Repeat(" ", width)
	}
	lines := strings.Split(strings.TrimSuffix(script, "\n"), "\n")
	for len(lines) > 0 {
		blank := 0
		for blank < len(lines) && strings.Trim(lines[blank], " \t") == "" {
			blank++
		}
		if blank > maxBlankLines {
			add(countGutter, fmt.Sprintf("%d blank lines", blank))
			lines = lines[blank:]
			continue
		}
		row, rest := l.cut(width+len(gutter), squeeze(terminal.Escape(lines[0])))
		add(gutter, row)
		for rest != "" {
			row, rest = l.cut(width+len(gutter), rest)
			add(wrappedGutter, row)
		}
		lines = lines[1:]
	}
	return rows
}

// paragraph shows prose after a label that is width columns wide, breaking it
// between words where it can.
func (l layout) paragraph(label string, width int, text string) []string {
	var rows []string
	for text = squeeze(terminal.Escape(text)); ; label = strings.Repeat(" ", width) {
		row, rest := l.cut(width, text)
		if rest == "" {
			return append(rows, label+row)
		}
		if i := strings.LastIndexByte(row, ' '); i > len(row)/2 {
			row, rest = text[:i], text[i+1:]
		}
		rows, text = append(rows, label+row), rest
	}
}

// clip shortens escaped text to the rest of a row.
func (l layout) clip(used int, text string) string {
	const more = " [...]"
	text = squeeze(text)
	if _, rest := l.cut(used, text); rest == "" {
		return text
	}
	row, _ := l.cut(used+len(more), text)
	return row + more
}

// cut splits off as much of text as fits in a row after used columns, and at
// least one character. Terminals disagree on widths, so all that is not ASCII
// counts double.
func (l layout) cut(used int, text string) (row, rest string) {
	for i, r := range text {
		if used++; r > '~' {
			used++
		}
		if used > l.columns && i > 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// squeeze replaces each long run of blanks in escaped text by its length.
func squeeze(text string) string {
	run := strings.Repeat(" ", maxBlanks+1)
	var b strings.Builder
	for {
		i := strings.Index(text, run)
		if i < 0 {
			return b.String() + text
		}
		rest := strings.TrimLeft(text[i:], " ")
		fmt.Fprintf(&b, "%s <%d blanks> ", text[:i], len(text)-i-len(rest))
		text = rest
	}
}
