package builtin

import (
	"fmt"
	"strconv"
	"strings"
)

// dialect is one of bash's four sets of backslash escapes.
type dialect int

const (
	echoEscapes     dialect = iota // echo -e
	argumentEscapes                // printf %b
	formatEscapes                  // printf's format
	ansiEscapes                    // $'...'
)

const (
	escapeLetters = "abEfnrtv\\e"
	escapeValues  = "\a\b\x1b\f\n\r\t\v\\\x1b"
	octalDigits   = "01234567"
	hexDigits     = digits + "abcdefABCDEF"
)

// DecodeANSIC returns the value of the text between the quotes of $'...'.
func DecodeANSIC(text string) string {
	text, _ = unescape(text, ansiEscapes, true)
	return beforeNUL(text)
}

func beforeNUL(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

// unescape decodes all of text, or as far as a \c that stops the output.
func unescape(text string, d dialect, wide bool) (decoded string, stopped bool) {
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found {
			return out.String(), false
		}
		if d <= argumentEscapes && strings.HasPrefix(rest, "c") {
			return out.String(), true
		}
		decoded, text = escape(rest, d, wide)
		out.WriteString(decoded)
	}
}

// escape decodes the escape whose backslash comes just before text.
func escape(text string, d dialect, wide bool) (decoded, rest string) {
	if text == "" {
		return `\`, ""
	}
	letter, rest := text[0], text[1:]
	if i := strings.IndexByte(escapeLetters, letter); i >= 0 {
		return escapeValues[i : i+1], rest
	}
	switch {
	case has(`'"?`, letter) && d >= formatEscapes:
		return text[:1], rest
	case has(octalDigits, letter) && (letter == '0' || d != echoEscapes):
		if letter == '0' && d <= argumentEscapes {
			text = rest
		}
		number, _ := span(text[:min(3, len(text))], octalDigits)
		n, _ := strconv.ParseUint(number, 8, 16)
		return string([]byte{byte(n)}), text[len(number):]
	case letter == 'x' && d == ansiEscapes && strings.HasPrefix(rest, "{"):
		number, rest := span(rest[1:], hexDigits)
		n, _ := strconv.ParseUint(number[max(0, len(number)-2):], 16, 8)
		return string([]byte{byte(n)}), strings.TrimPrefix(rest, "}")
	case has("xuU", letter):
		limit := 2 << strings.IndexByte("xuU", letter)
		number, _ := span(rest[:min(limit, len(rest))], hexDigits)
		n, err := strconv.ParseUint(number, 16, 32)
		if err != nil {
			break
		}
		if letter == 'x' || n < 0x80 {
			return string([]byte{byte(n)}), rest[len(number):]
		}
		return encodeChar(n, wide), rest[len(number):]
	case letter == 'c' && d == ansiEscapes && rest != "":
		if rest[0] == '?' {
			return "\x7f", rest[1:]
		}
		if strings.HasPrefix(rest, `\\`) {
			rest = rest[1:]
		}
		return string([]byte{rest[0] & 0x1f}), rest[1:]
	}
	return `\`, text
}

// encodeChar encodes a code point beyond ASCII. Bash uses the original UTF-8,
// which has surrogates and reaches 31 bits.
func encodeChar(n uint64, wide bool) string {
	switch {
	case n >= 1<<31:
		return ""
	case !wide && n <= 0xFFFF:
		return fmt.Sprintf(`\u%04X`, n)
	case !wide:
		return fmt.Sprintf(`\U%08X`, n)
	}
	size := 2
	for n >= 1<<(5*size+1) {
		size++
	}
	out := make([]byte, size)
	for i := size - 1; i > 0; i-- {
		out[i] = 0x80 | byte(n&0x3F)
		n >>= 6
	}
	out[0] = byte(0xFF)<<(8-size) | byte(n)
	return string(out)
}
