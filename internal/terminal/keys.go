package terminal

import (
	"time"
	"unicode/utf8"
)

// Key is one unit of input. At most one field is set.
type Key struct {
	Typed    rune   // a character from the keyboard
	Pasted   rune   // a character within a bracketed paste
	Sequence string // an escape sequence: an arrow key, or a report of the terminal's
}

const (
	ctrlC = 0x03

	// altGap tells Escape and then a key from Alt with that key.
	altGap = 50 * time.Millisecond
	// stringGap tells Alt-] and its like from the start of a reply.
	stringGap = 2 * time.Second
)

type keyState uint8

const (
	atKey    keyState = iota
	atEscape          // after ESC
	atFinal           // in a sequence that a letter ends
	atString          // in a sequence that BEL or ST ends
	atMouse           // in the three bytes of a mouse report, which can be letters
)

// keyDecoder splits input into keys. It keeps its state however long a
// sequence takes to arrive, so that the tail of a slow one is not read as keys.
type keyDecoder struct {
	state   keyState
	seq     []byte
	partial []byte
	pasting bool
}

// next takes a byte that came gap after the one before.
func (d *keyDecoder) next(c byte, gap time.Duration) (key Key, ok bool) {
	if c == ctrlC && (!d.pasting || gap > altGap) {
		// The way out of a sequence or a paste that never ends.
		*d = keyDecoder{}
	}
	if d.state == atString && gap > stringGap {
		d.state = atKey
	}
	if c == esc && d.state != atMouse {
		d.state, d.seq, d.partial = atEscape, append(d.seq[:0], c), nil
		return Key{}, false
	}
	if isC1(rune(c)) && d.state == atKey && (len(d.partial) == 0 || d.partial[0] == 0xc2) {
		d.next(esc, gap)
		return d.next(c-0x40, 0)
	}
	if d.state == atKey {
		return d.character(c)
	}
	if len(d.seq) < maxSequence {
		d.seq = append(d.seq, c)
	}
	switch d.state {
	case atEscape:
		switch c {
		case '[', 'O':
			d.state = atFinal
		case ']', 'P', '_', '^', 'X':
			d.state = atString
		default:
			d.state = atKey
			if gap > altGap {
				return d.character(c)
			}
		}
	case atFinal:
		switch seq := string(d.seq); {
		case seq == "\x1b[M":
			d.state = atMouse
		case seq == "\x1b[[": // a function key of the Linux console
		case c >= '@':
			d.state = atKey
			if seq == "\x1b[200~" || seq == "\x1b[201~" {
				d.pasting = seq == "\x1b[200~"
				return Key{}, false
			}
		}
	case atString:
		if c == bel {
			d.state = atKey
		}
	case atMouse:
		if len(d.seq) == len("\x1b[Mbxy") {
			d.state = atKey
		}
	}
	if d.state != atKey || d.pasting {
		return Key{}, false
	}
	return Key{Sequence: string(d.seq)}, true
}

func (d *keyDecoder) character(c byte) (Key, bool) {
	if utf8.RuneStart(c) {
		d.partial = d.partial[:0]
	}
	if d.partial = append(d.partial, c); !utf8.FullRune(d.partial) {
		return Key{}, false
	}
	r, _ := utf8.DecodeRune(d.partial)
	d.partial = d.partial[:0]
	switch {
	case r == utf8.RuneError:
		return Key{}, false
	case d.pasting:
		return Key{Pasted: r}, true
	}
	return Key{Typed: r}, true
}
