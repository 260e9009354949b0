package terminal

import (
	"fmt"
	"slices"
)

// clearTheWay undoes whatever could hide or garble a question, including what
// the filter drops: a command's output can also come through a pipe to cat.
const clearTheWay = "\x18\x1b\\" + // end an unfinished sequence or string
	"\x1b[?2026l" + // synchronised output
	"\x1b[?69l" + // side margins
	// The next three can move the cursor. Restoring it may bring origin mode
	// back, which means nothing once there are no margins.
	"\x1b7\x1b[?6l\x1b[r" +
	"\x1b[=0;1u" + // kitty's keyboard protocol
	"\x1b8" +
	"\x1b[>4;0m\x1b[?9001l" + // xterm's and Windows Terminal's keyboard protocols
	"\x1b[?1005l" + // mouse reports of unknown length
	"\x1b[2l\x1b[4l\x1b[?5l" + // locked keyboard, insert mode, reverse video
	"\x1b[0m\x1b(B\x0f" + // attributes, colours, character set
	"\x1b[?7h\x1b[?25h\x1b[?2004h" + // wrap, show the cursor, mark pastes
	"\r\n\x1b[J" // start a line, with no old text below it

// screenModes is what the jail's output has left set. A Dialog gives some of it
// back, and the end of the relay undoes it all.
type screenModes struct {
	changed []int // private modes that are not as a shell expects them
	// Each of these is the sequence that undoes a setting, or is empty.
	keypad, charset, shift, attributes, insert, region, shape string
}

const (
	modeOrigin      = 6
	modeWrap        = 7
	modeCursor      = 25
	modeSavedCursor = 1048
	modePaste       = 2004
)

func setByDefault(mode int) bool { return mode == modeWrap || mode == modeCursor }

func (s *screenModes) note(mode int, set bool) {
	s.changed = slices.DeleteFunc(s.changed, func(m int) bool { return m == mode || alternate(m) && alternate(mode) })
	if set != setByDefault(mode) && mode != modeSavedCursor {
		s.changed = append(s.changed, mode)
	}
}

func alternate(mode int) bool { return mode == 47 || mode == 1047 || mode == 1049 }

func when(set bool, undo string) string {
	if set {
		return undo
	}
	return ""
}

// noteEscape takes what followed ESC.
func (s *screenModes) noteEscape(body string) {
	switch body {
	case "=", ">":
		s.keypad = when(body == "=", "\x1b>")
	case "(0", "(B":
		s.charset = when(body == "(0", "\x1b(B")
	case "c":
		*s = screenModes{}
	}
}

func (s *screenModes) noteControl(c byte) {
	if c == shiftOut || c == shiftIn {
		s.shift = when(c == shiftOut, "\x0f")
	}
}

// noteCSI takes a control sequence as allowedCSI does.
func (s *screenModes) noteCSI(name, params string) {
	set := params != "" && params != "0" && params != "00"
	switch name {
	case "m":
		s.attributes = when(set, "\x1b[0m")
	case "h", "l":
		s.insert = when(name == "h", "\x1b[4l")
	case "r": // which moves the cursor
		s.region = when(set, "\x1b7\x1b[r\x1b8")
	case " q":
		s.shape = when(set, "\x1b[0 q")
	}
}

// undo returns the sequences that take it all back. Nothing else is sent,
// because the program that started ua may have modes of its own.
func (s *screenModes) undo() (seq []byte) {
	for _, mode := range slices.Backward(s.changed) {
		switch {
		case setByDefault(mode):
			seq = fmt.Appendf(seq, "\x1b[?%dh", mode)
		case mode == modeOrigin: // it moves the cursor, and restoring that would set it again
			seq = append(seq, "\x1b[?6l\x1b[999B"...)
		default:
			seq = fmt.Appendf(seq, "\x1b[?%dl", mode)
		}
	}
	return append(seq, s.region+s.keypad+s.charset+s.shift+s.attributes+s.insert+s.shape...)
}

// afterDialog returns the sequences that bring modes back after clearTheWay.
func (s *screenModes) afterDialog() (seq []byte) {
	if slices.Contains(s.changed, modeWrap) {
		seq = append(seq, "\x1b[?7l"...)
	}
	if slices.Contains(s.changed, modeCursor) {
		seq = append(seq, "\x1b[?25l"...)
	}
	if !slices.Contains(s.changed, modePaste) {
		seq = append(seq, "\x1b[?2004l"...)
	}
	return seq
}
