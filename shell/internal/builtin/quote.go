package builtin

import (
	"fmt"
	"strings"
	"unicode"
)

// Quote quotes text as ${x@Q} does.
func Quote(text string, utf8 bool) string {
	if quoted, needed := quoteANSIC(text, utf8); needed {
		return quoted
	}
	if text == "'" {
		return `\'`
	}
	return SingleQuoted(text)
}

// SingleQuoted makes text one word, whatever it holds.
func SingleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// quoteWord quotes text as printf's %q does.
func quoteWord(text string, wide bool) string {
	if text == "" {
		return "''"
	}
	if quoted, needed := quoteANSIC(text, wide); needed {
		return quoted
	}
	var out strings.Builder
	for i, b := range []byte(text) {
		if has(" !\"$&'()*,;<>?[\\]^`{|}", b) || b == '#' && i == 0 || b == '~' && (i == 0 || has(":=", text[i-1])) {
			out.WriteByte('\\')
		}
		out.WriteByte(b)
	}
	return out.String()
}

// quoteANSIC writes text as $'...', which is needed if some of it is not printable.
func quoteANSIC(text string, wide bool) (quoted string, needed bool) {
	var out strings.Builder
	for text != "" {
		r, size := firstChar(text, wide)
		switch named := strings.IndexByte(escapeValues, text[0]); {
		case r == '\\' || r == '\'':
			out.WriteString(`\` + text[:1])
		case unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co):
			out.WriteString(text[:size])
		case named >= 0:
			needed = true
			out.WriteString(`\` + escapeLetters[named:named+1])
		default:
			needed = true
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\%03o`, b)
			}
		}
		text = text[size:]
	}
	return "$'" + out.String() + "'", needed
}
