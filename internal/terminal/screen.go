package terminal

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

// screenModes is what a running program has set and a Dialog must give back.
type screenModes struct {
	noWrap, hiddenCursor, bracketedPaste bool
}

func (s *screenModes) note(mode int, set bool) {
	switch mode {
	case 7:
		s.noWrap = !set
	case 25:
		s.hiddenCursor = !set
	case 2004:
		s.bracketedPaste = set
	}
}

// afterDialog returns the sequences that bring them back after clearTheWay.
func (s *screenModes) afterDialog() (seq []byte) {
	if s.noWrap {
		seq = append(seq, "\x1b[?7l"...)
	}
	if s.hiddenCursor {
		seq = append(seq, "\x1b[?25l"...)
	}
	if !s.bracketedPaste {
		seq = append(seq, "\x1b[?2004l"...)
	}
	return seq
}
