package prompt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/unixagent/ua/internal/terminal"
)

// word is the unfinished word that some text ends in. The shell's parser is of
// no use here, since it rejects most text that is still being typed.
type word struct {
	text     string // without its quoting, and with ~ and variables expanded
	quote    byte   // the one that is open: ', ", $ for $', or none
	command  string // of which it is an argument; empty if it names one itself
	variable string // the $ or ${ and the part of a name that it ends in
}

// beforeCommand tells whether a command's name comes after this word.
func beforeCommand(text string) bool {
	return slices.Contains([]string{
		"!", "{", "do", "elif", "else", "if", "then", "time", "until", "while",
		"builtin", "command", "env", "exec", "nice", "nohup", "sudo", "type", "which", "xargs",
	}, text)
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func lastWord(line string, getenv func(string) string) (w word) {
	// A redirection's target or an assignment's value is no command, and does
	// not stand in for one either.
	aside, begun := false, false
	for i := 0; i < len(line); i++ {
		c, rest := line[i], line[i+1:]
		switch {
		case c == w.quote && c != '$', c == '\'' && w.quote == '$':
			w.quote = 0
		case c == '\\' && w.quote == '$':
			r, multibyte, tail, err := strconv.UnquoteChar(line[i:], '\'')
			if err != nil {
				continue
			}
			if i = len(line) - len(tail) - 1; multibyte {
				w.text += string(r)
			} else {
				w.text += string([]byte{byte(r)})
			}
		case w.quote == '\'' || w.quote == '$':
			w.text += line[i : i+1]
		case c == '\\' && rest != "" && (w.quote == 0 || strings.Contains("$`\"\\", rest[:1])):
			w.text += rest[:1]
			i++
		case c == '$' && w.quote == 0 && strings.HasPrefix(rest, "'"):
			w.quote = '$'
			i++
		case c == '$' && strings.HasPrefix(rest, "("), c == '`', w.quote == 0 && strings.IndexByte(";&|(\n", c) >= 0:
			w, aside, begun = word{}, false, false
			continue
		case c == '$':
			name, braced := strings.CutPrefix(rest, "{")
			n := 0
			for n < len(name) && isNameByte(name[n]) {
				n++
			}
			if n == len(name) {
				w.variable = line[i:]
				return w
			}
			w.text += getenv(name[:n])
			if i += n; braced {
				i += len("{}")
			}
		case w.quote != 0:
			w.text += line[i : i+1]
		case c == '\'' || c == '"':
			w.quote = c
		case c == '~' && w.text == "" && strings.HasPrefix(rest, "/"):
			w.text = getenv("HOME")
		case strings.IndexByte(" \t<>)", c) >= 0:
			if begun && w.command == "" && !aside && !beforeCommand(w.text) {
				w.command = w.text
			}
			w.text, aside, begun = "", c == '<' || c == '>' || aside && !begun, false
			continue
		case c == '=' && (w.command == "" || w.command == "export" || strings.HasPrefix(w.text, "-")):
			w.text, aside = "", true
		default:
			w.text += line[i : i+1]
		}
		begun = true
	}
	if aside {
		w.command = ">"
	}
	return w
}

// quoted writes text so that it means itself within an open quote, or none.
func quoted(text string, quote byte) string {
	var b strings.Builder
	leave := map[byte][2]string{'\'': {"'", "'"}, '"': {`"`, `"`}, '$': {"'", "$'"}}[quote]
	for text != "" {
		_, n := utf8.DecodeRuneInString(text)
		char := text[:n]
		text = text[n:]
		switch {
		case terminal.Escape(char) != char:
			b.WriteString(leave[0] + "$'")
			for i := range n {
				fmt.Fprintf(&b, `\x%02x`, char[i])
			}
			b.WriteString("'" + leave[1])
		case quote == '\'' && char == "'":
			b.WriteString(`'\''`)
		case quote == '"' && strings.Contains("$`\"\\", char), quote == '$' && strings.Contains(`'\`, char),
			quote == 0 && strings.Contains(" !\"#$&'()*;<=>?[\\]^`{|}~", char):
			b.WriteString(`\` + char)
		default:
			b.WriteString(char)
		}
	}
	return b.String()
}
