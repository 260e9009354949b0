package terminal

import "unicode/utf8"

const (
	bel      = 0x07
	shiftOut = 0x0e
	shiftIn  = 0x0f
	can      = 0x18
	sub      = 0x1a
	esc      = 0x1b
	del      = 0x7f

	// maxSequence and maxString bound how much output an unfinished sequence
	// can swallow. What follows shows as text.
	maxSequence = 256
	maxString   = 1 << 20
)

type filterState uint8

const (
	inText   filterState = iota
	inEscape             // after ESC
	inCSI                // after ESC [
	inString             // in an OSC, DCS, APC, PM or SOS
)

// filter passes text and the sequences that allowed.go lists. It emits only
// whole characters and whole sequences, so the terminal's parser is at rest
// between any two of them, and what surrounds a dropped one cannot join up.
type filter struct {
	screen  *screenModes
	state   filterState
	partial []byte // the first bytes of a character
	body    []byte // the sequence so far, after its introducer
	skipped int    // the length of the string so far
}

// append filters p, which may begin and end anywhere, onto dst.
func (f *filter) append(dst, p []byte) []byte {
	for _, c := range p {
		if len(f.partial) == 0 && c < utf8.RuneSelf {
			if f.state == inText && c >= ' ' && c < del {
				dst = append(dst, c)
			} else {
				dst = f.next(dst, rune(c))
			}
			continue
		}
		f.partial = append(f.partial, c)
		for utf8.FullRune(f.partial) {
			r, size := utf8.DecodeRune(f.partial)
			if size == 1 && isC1(rune(f.partial[0])) {
				r = rune(f.partial[0])
			}
			dst = f.next(dst, r)
			f.partial = f.partial[:copy(f.partial, f.partial[size:])]
		}
	}
	return dst
}

func isC1(r rune) bool { return r >= 0x80 && r < 0xa0 }

func (f *filter) next(dst []byte, r rune) []byte {
	switch {
	case r == esc:
		f.state, f.body = inEscape, f.body[:0]
	case r == can || r == sub:
		f.state = inText
	case isC1(r):
		f.introduce(byte(r - 0x40))
	case f.state == inString:
		// No string that is well formed spans lines.
		f.skipped++
		if r == bel || r == '\n' || f.skipped >= maxString {
			f.state = inText
		}
		if r == '\n' {
			dst = append(dst, '\r', '\n')
		}
	case r < ' ' || r == del:
		// Terminals obey these in the middle of a sequence too.
		if allowedControl(byte(r)) {
			f.screen.noteControl(byte(r))
			dst = append(dst, byte(r))
		}
	case f.state == inText || r > del || len(f.body) >= maxSequence:
		f.state = inText
		dst = utf8.AppendRune(dst, r)
	case f.state == inEscape && r >= '0':
		if len(f.body) == 0 {
			f.introduce(byte(r))
		} else {
			f.state = inText
		}
		if f.body = append(f.body, byte(r)); allowedEscape(string(f.body)) {
			f.screen.noteEscape(string(f.body))
			dst = append(append(dst, esc), f.body...)
		}
		f.body = f.body[:0]
	case f.state == inCSI && r >= '@':
		f.state = inText
		dst = appendCSI(dst, f.body, byte(r), f.screen)
	default:
		f.body = append(f.body, byte(r))
	}
	return dst
}

// introduce enters the state that follows ESC and c.
func (f *filter) introduce(c byte) {
	f.body, f.skipped = f.body[:0], 0
	switch c {
	case '[':
		f.state = inCSI
	case ']', 'P', '_', '^', 'X', 'k': // k sets the title under screen and tmux
		f.state = inString
	default:
		f.state = inText
	}
}
