package prompt

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/terminal"
)

// label is the text before the cursor.
func label(v View, continued, colour bool) string {
	if continued {
		return "> "
	}
	const green, red = "1;32", "1;31"
	paint := func(style, text string) string {
		if !colour || text == "" {
			return text
		}
		return "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	name, style := "ua (jail)", green
	if !v.Jailed {
		name, style = "ua (NO JAIL)", red
	}
	var status string
	if v.Status != 0 {
		status = fmt.Sprintf(" [%d]", v.Status)
	}
	dir := v.Dir
	if home := strings.TrimSuffix(v.Home, "/"); home != "" && strings.HasPrefix(dir+"/", home+"/") {
		dir = "~" + dir[len(home):]
	}
	// The editor cannot draw a prompt that wraps, and a command needs room.
	columns, _ := size()
	dir = shorten(terminal.Escape(dir), min(columns*2/5, columns-len(name)-len(status)-4))
	return paint(style, name) + " " + dir + paint(red, status) + "$ "
}

// shorten keeps the end of a path, from a slash if it can.
func shorten(path string, width int) string {
	if uniseg.StringWidth(path) <= width {
		return path
	}
	for path != "" && uniseg.StringWidth(path) >= width {
		_, path, _, _ = uniseg.FirstGraphemeClusterInString(path, -1)
	}
	return "…" + path[max(strings.IndexByte(path, '/'), 0):]
}

// size returns the terminal's size, or the usual one if it does not say.
func size() (columns, rows int) {
	columns, rows, err := term.GetSize(unix.Stderr)
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

// visible escapes untrusted text for the line, so that what it shows is what
// runs. The joiners and the emoji selector stay: ordinary writing needs them.
func visible(text string) string {
	var b strings.Builder
	for text != "" {
		i := strings.IndexAny(text, "\n\t\u200c\u200d\ufe0f")
		if i < 0 {
			i = len(text)
		}
		rest := strings.TrimLeft(text[i:], "\n\t\u200c\u200d\ufe0f")
		b.WriteString(terminal.Escape(text[:i]) + text[i:len(text)-len(rest)])
		text = rest
	}
	return b.String()
}
