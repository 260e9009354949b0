package prompt

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// history is the library's source of earlier commands, oldest first.
type history []string

func (h *history) add(command string) {
	command = visible(strings.TrimRight(command, "\n"))
	if n := len(*h); strings.TrimSpace(command) != "" && (n == 0 || (*h)[n-1] != command) {
		*h = append(*h, command)
	}
}

// Write ignores the library's lines, because a command may take several.
func (h *history) Write(string) (int, error) { return len(*h), nil }

func (h *history) Len() int  { return len(*h) }
func (h *history) Dump() any { return *h }

func (h *history) GetLine(i int) (string, error) {
	if i < 0 || i >= len(*h) {
		return "", errNoEntry
	}
	return (*h)[i], nil
}

var errNoEntry = errors.New("no such command in the history")

// find returns the newest command at or before from that holds query and is
// not skip, or -1.
func (h history) find(query string, from int, skip string) int {
	for i := min(from, len(h)-1); i >= 0; i-- {
		if h[i] != skip && strings.Contains(h[i], query) {
			return i
		}
	}
	return -1
}

// search is Ctrl-R as in bash. The library's takes a regular expression, which
// few pieces of a command are, and cannot step to an older match.
func (e *lineEditor) search() {
	h, usual := *e.history, e.label
	typed, cursor := string(*e.rl.Line()), e.rl.Cursor().Pos()
	query, at, state := "", len(h), "search"
	e.label = func() string {
		columns, _ := size()
		shown := query
		for shown != "" && uniseg.StringWidth(shown) > columns/3 {
			_, shown, _, _ = uniseg.FirstGraphemeClusterInString(shown, -1)
		}
		return "(" + state + ") `" + shown + "': "
	}
	defer func() { e.label, e.query = usual, query }()
	for {
		e.rl.Display.Refresh()
		k, err := e.nextKey()
		skip := ""
		switch {
		case err != nil:
			return // the library meets it again
		case k.isText():
			query += strings.ReplaceAll(k.code, "\n", " ")
		case k.code == "\x7f" || k.code == "\b":
			_, n := utf8.DecodeLastRuneInString(query)
			query, at = query[:len(query)-n], len(h)
		case k.code == "\x12" && query == "":
			query = e.query
		case k.code == "\x12":
			skip = string(*e.rl.Line())
		case k.code == "\x07":
			e.set(typed, cursor)
			return
		default:
			e.unread = &k
			return
		}
		state = "search"
		if i := h.find(query, at, skip); i < 0 {
			state = "failed search"
		} else if query != "" {
			at = i
			e.set(h[i], utf8.RuneCountInString(h[i][:strings.LastIndex(h[i], query)]))
		}
	}
}
