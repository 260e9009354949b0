package terminal

import (
	"bytes"
	"strconv"
	"strings"
)

// This file lists all that output may ask of the terminal. A query is here only
// if its reply holds no letter that answers a question and no text that the
// sender chose. That leaves out even the status report, which ends in n.

func allowedControl(c byte) bool {
	switch c {
	case bel, '\b', '\t', '\n', '\v', '\f', '\r', shiftOut, shiftIn:
		return true
	}
	return false
}

// allowedEscape judges what follows ESC.
func allowedEscape(body string) bool {
	switch body {
	case "7", "8", // save and restore the cursor
		"D", "E", "M", // index, next line, reverse index
		"H",      // set a tab stop
		"=", ">", // keypad modes
		"(B", "(0", ")B", ")0", // ASCII and line drawing
		"c": // reset
		return true
	}
	return false
}

// allowedCSI judges a control sequence other than a private mode. Its name is
// the sequence without the parameters.
func allowedCSI(name, params string) bool {
	if strings.Contains(params, ":") {
		return name == "m"
	}
	switch name {
	case "m", // colours and attributes
		"A", "B", "C", "D", "E", "F", "G", "H", "`", "a", "d", "e", "f", // move the cursor
		"I", "Z", "g", // tab stops
		"J", "K", "X", "?J", "?K", // erase
		"@", "P", "L", "M", "b", // insert, delete, repeat
		"S", "T", "r", // scroll, and its region
		"s", "u", // save and restore the cursor; side margins
		" q", // cursor shape
		"!p": // soft reset
		return true
	case "h", "l": // insert mode
		return params == "4"
	case "n", "?n": // where is the cursor?
		return params == "6"
	case "c", ">c": // device attributes
		return params == "" || params == "0"
	}
	return false
}

// allowedMode judges a DEC private mode. Mouse mode 1005 is left out because
// its reports cannot be told from a plain report followed by a key.
func allowedMode(mode int) bool {
	switch mode {
	case 1, 66, // cursor keys, keypad
		5,        // reverse video, for the visual bell
		6, 7, 69, // origin, wrapping, side margins
		12, 25, // the cursor blinks, shows
		47, 1047, 1048, 1049, // alternate screen
		9, 1000, 1002, 1003, 1006, 1007, 1015, 1016, // mouse
		1004, // focus reports
		2004, // bracketed paste
		2026: // synchronised output
		return true
	}
	return false
}

// appendCSI appends as much of a control sequence as is allowed.
func appendCSI(dst, body []byte, final byte, screen *screenModes) []byte {
	rest := bytes.TrimLeft(body, "<=>?")
	suffix := bytes.TrimLeft(rest, "0123456789;:")
	prefix, params := body[:len(body)-len(rest)], string(rest[:len(rest)-len(suffix)])
	name := string(prefix) + string(suffix) + string(rune(final))
	if bytes.ContainsAny(suffix, "<=>?") || hasHugeNumber(params) {
		return dst
	}
	if name != "?h" && name != "?l" {
		if allowedCSI(name, params) {
			screen.noteCSI(name, params)
			dst = append(append(append(dst, esc, '['), body...), final)
		}
		return dst
	}
	var kept []string
	for param := range strings.SplitSeq(params, ";") {
		if mode, err := strconv.Atoi(param); err == nil && allowedMode(mode) {
			kept = append(kept, param)
			screen.note(mode, final == 'h')
		}
	}
	if len(kept) == 0 {
		return dst
	}
	return append(append(dst, "\x1b[?"+strings.Join(kept, ";")...), final)
}

// hasHugeNumber finds a count that could keep a terminal busy for minutes, or
// overflow in it into a number that we did not judge.
func hasHugeNumber(params string) bool {
	digits := 0
	for _, c := range params {
		if digits++; c > '9' || c < '0' {
			digits = 0
		}
		if digits > 5 {
			return true
		}
	}
	return false
}
