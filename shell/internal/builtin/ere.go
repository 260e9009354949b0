package builtin

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// quoteMark precedes a quoted character in a pattern. A backslash would not do,
// being literal between brackets, and no shell string holds a NUL.
const quoteMark = 0

// maxRepeat is RE_DUP_MAX.
const maxRepeat = 32767

// QuoteRegexp makes text literal in a pattern for Match. The result may hold NUL
// bytes, so it must not pass through the shell.
func QuoteRegexp(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if has(`.[\()*+?{|^$`, b) {
			out.WriteByte(quoteMark)
		}
		out.WriteByte(b)
	}
	return out.String()
}

// translator turns glibc's extended regular expressions into the syntax of
// package regexp. The line anchors, which have no other use, stand for \< and \>.
type translator struct {
	rest    string
	wide    bool // the pattern is in UTF-8
	unicode bool // the classes must reach beyond ASCII, which is slow
	depth   int
	err     error
}

func (t *translator) fail(reason string) string {
	if t.err == nil {
		t.err = errors.New(reason)
	}
	t.rest = ""
	return ""
}

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) char() rune {
	r, size := firstChar(t.rest, t.wide)
	t.rest = t.rest[size:]
	return r
}

func literal(r rune) string { return fmt.Sprintf(`\x{%x}`, r) }

// alternatives translates up to the end of the group or the pattern.
func (t *translator) alternatives() string {
	var out strings.Builder
	for t.rest != "" && (t.rest[0] != ')' || t.depth == 0) {
		atom, repeatable := t.atom()
		for repeatable && t.rest != "" && has("*+?{", t.rest[0]) {
			atom = "(?:" + atom + ")" + t.repetition()
		}
		out.WriteString(atom)
	}
	return out.String()
}

func (t *translator) atom() (atom string, repeatable bool) {
	switch r := t.char(); r {
	case '|', '^', '$':
		return string(r), false
	case '*', '+', '?', '{':
		return t.fail("nothing to repeat"), false
	case '.':
		return "(?s:.)", true
	case '[':
		return t.bracket(), true
	case '(':
		t.depth++
		inner := t.alternatives()
		t.depth--
		if !t.accept(")") {
			t.fail("unmatched (")
		}
		return "(" + inner + ")", true
	case '\\', quoteMark:
		if t.rest == "" {
			return t.fail("trailing backslash"), false
		}
		return t.escape()
	default:
		return literal(r), true
	}
}

func (t *translator) escape() (atom string, repeatable bool) {
	switch r := t.char(); r {
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		t.err = Unsupported("a back-reference in a regular expression")
		return t.fail(""), false
	case 'w':
		return "[_" + t.class("alnum") + "]", true
	case 'W':
		return "[^_" + t.class("alnum") + "]", true
	case 's':
		return "[" + t.class("space") + "]", true
	case 'S':
		return "[^" + t.class("space") + "]", true
	case 'b', 'B':
		return `\` + string(r), false
	case '<':
		return "(?m:^)", false
	case '>':
		return "(?m:$)", false
	case '`':
		return "^", false
	case '\'':
		return "$", false
	default:
		return literal(r), true
	}
}

func (t *translator) repetition() string {
	if r := t.char(); r != '{' {
		return string(r)
	}
	var low, high string
	low, t.rest = span(t.rest, digits)
	ranged := t.accept(",")
	if high = low; ranged {
		high, t.rest = span(t.rest, digits)
	}
	least, _ := strconv.Atoi(low)
	most, _ := strconv.Atoi(high)
	switch {
	case !t.accept("}"), low == "" && !ranged, high != "" && most < least, max(least, most) > maxRepeat:
		return t.fail("invalid interval")
	case high == "":
		return fmt.Sprintf("{%d,}", least)
	}
	return fmt.Sprintf("{%d,%d}", least, most)
}

func (t *translator) bracket() string {
	out := "["
	if t.accept("^") {
		out += "^"
	}
	for first := true; first || !t.accept("]"); first = false {
		if t.rest == "" {
			return t.fail("unmatched [")
		}
		if t.accept("[:") {
			out += t.class(t.until(":]"))
		} else {
			low := t.member()
			if out += literal(low); t.atRange() {
				t.accept("-")
				high := t.member()
				if high < low {
					return t.fail("invalid range")
				}
				out += "-" + literal(high)
			}
		}
		if t.atRange() {
			return t.fail("invalid range")
		}
	}
	return out + "]"
}

func (t *translator) atRange() bool {
	return len(t.rest) > 1 && t.rest[0] == '-' && t.rest[1] != ']'
}

// member reads one character of a bracket expression.
func (t *translator) member() rune {
	if t.accept("[.") || t.accept("[=") {
		if t.rest != "" {
			if r := t.char(); t.accept(".]") || t.accept("=]") {
				return r
			}
		}
		t.fail("invalid collating element")
		return 0
	}
	if len(t.rest) > 1 && t.rest[0] == quoteMark {
		t.rest = t.rest[1:]
	}
	return t.char()
}

func (t *translator) until(end string) (text string) {
	text, t.rest, _ = strings.Cut(t.rest, end)
	return text
}

// class returns the members of a named class.
func (t *translator) class(name string) string {
	const blanks = `\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{205f}\x{3000}`
	const visible = `\pL\pM\pN\pP\pS\p{Cf}\p{Co}\x{a0}\x{2007}\x{202f}`
	var beyondASCII string
	switch name {
	case "alpha":
		beyondASCII = `\pL\p{Nl}`
	case "alnum":
		beyondASCII = `\pL\p{Nl}\p{Nd}`
	case "upper":
		beyondASCII = `\p{Lu}\p{Lt}`
	case "lower":
		beyondASCII = `\p{Ll}`
	case "punct":
		beyondASCII = `\pP\pS\p{No}\p{Cf}\x{a0}\x{2007}\x{202f}`
	case "blank":
		beyondASCII = blanks
	case "space":
		beyondASCII = blanks + `\x{2028}\x{2029}`
	case "cntrl":
		beyondASCII = `\p{Cc}\x{2028}\x{2029}`
	case "graph":
		beyondASCII = visible
	case "print":
		beyondASCII = visible + blanks
	case "digit", "xdigit":
	default:
		return t.fail("invalid character class")
	}
	if !t.unicode {
		beyondASCII = ""
	}
	return "[:" + name + ":]" + beyondASCII
}
