package hygiene

import (
	"unicode"
	"unicode/utf8"
)

// Stripper reduces a stream to visible text, tabs and newlines. Escape
// sequences and characters may be split between pieces. The zero value is ready.
//
// The terminal libraries that do this build tables at start-up, which every
// shell command would pay for.
type Stripper struct {
	state   state
	afterCR bool
	partial []byte // the start of a character
}

type state int

const (
	inText     state = iota
	inEscape         // after ESC
	inFunction       // after ESC and an intermediate byte, as in ESC ( B
	inCSI            // after ESC [
	inString         // OSC, DCS and the like, which run to BEL or ESC \
)

const esc = 0x1b

// Strip reduces a whole text, as a Stripper would.
func Strip(text string) string {
	return string(new(Stripper).Next([]byte(text)))
}

// Next returns what is left of the next piece, as valid UTF-8.
func (s *Stripper) Next(piece []byte) []byte {
	if len(s.partial) > 0 {
		piece = append(s.partial, piece...)
	}
	text := make([]byte, 0, len(piece))
	for len(piece) > 0 && utf8.FullRune(piece) {
		r, size := utf8.DecodeRune(piece)
		piece = piece[size:]
		if s.inSequence(r) {
			continue
		}
		switch r {
		case '\n', '\r', '\v', '\f', '\u0085', '\u2028', '\u2029':
			if !s.afterCR || (r != '\n' && r != '\r') {
				text = append(text, '\n')
			}
		default:
			if invisible(r) {
				continue
			}
			text = utf8.AppendRune(text, r)
		}
		s.afterCR = r == '\r'
	}
	s.partial = append([]byte(nil), piece...)
	return text
}

// inSequence advances by r and reports whether it belongs to an escape sequence.
func (s *Stripper) inSequence(r rune) bool {
	switch {
	case r == esc:
		s.state = inEscape
	case s.state == inText || r == '\n':
		// A sequence that is never closed hides the rest of its line at most.
		s.state = inText
		return false
	case s.state == inString:
		if r == '\a' || r == '\u009c' {
			s.state = inText
		}
	case r < ' ' || r > '~':
		s.state = inText
		return false
	case s.state == inCSI:
		if r >= '@' {
			s.state = inText
		}
	case s.state == inEscape && r == '[':
		s.state = inCSI
	case s.state == inEscape && (r == ']' || r == 'P' || r == 'X' || r == '^' || r == '_'):
		s.state = inString
	case r < '0':
		s.state = inFunction
	default:
		s.state = inText
	}
	return true
}

func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
