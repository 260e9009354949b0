package prompt

import (
	"bytes"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	esc = "\x1b"

	// These are bound in the editor, for what has no control key of its own.
	keyDelete = "\x18d"
	keyText   = "\x18t"

	// sequenceWait is how long the next byte of one key may take.
	sequenceWait = 500 * time.Millisecond
	// pasteWait ends a paste whose closing mark was lost.
	pasteWait = 5 * time.Second
)

// key is a key in the editor's own terms, or text that was typed or pasted.
type key struct {
	code   string
	pasted bool
}

func (k key) isText() bool {
	r, _ := utf8.DecodeRuneInString(k.code)
	return k.pasted || k.code != "" && !unicode.IsControl(r)
}

// translate gives the meaning of what follows ESC [ or ESC O. The rest, such
// as reports of the mouse or the cursor, means nothing.
func translate(sequence string) string {
	switch sequence {
	case "A":
		return "\x10"
	case "B":
		return "\x0e"
	case "C":
		return "\x06"
	case "D":
		return "\x02"
	case "H", "1~", "7~":
		return "\x01"
	case "F", "4~", "8~":
		return "\x05"
	case "1;5C", "1;3C", "5C":
		return esc + "f"
	case "1;5D", "1;3D", "5D":
		return esc + "b"
	case "3~":
		return keyDelete
	case "3;5~":
		return esc + "d"
	case "M": // the keypad's Enter
		return "\n"
	}
	return ""
}

// key returns the next key that means something, if one begins within limit.
func (in *input) key(limit time.Duration) (key, error) {
	for {
		c, err := in.next(limit)
		if err != nil {
			return key{}, err
		}
		var k key
		if c == esc[0] {
			k, err = in.escaped()
		} else {
			k.code, err = in.character(c)
		}
		if k.code != "" || err != nil && !errors.Is(err, errNoInput) {
			return k, err
		}
	}
}

func (in *input) character(first byte) (string, error) {
	char := []byte{first}
	for !utf8.FullRune(char) {
		c, err := in.next(sequenceWait)
		if err != nil {
			return "", err
		}
		char = append(char, c)
	}
	if first < utf8.RuneSelf {
		return string(char), nil
	}
	return visible(string(char)), nil
}

func (in *input) escaped() (key, error) {
	introducer, err := in.next(sequenceWait)
	switch {
	case err != nil || introducer >= utf8.RuneSelf:
		return key{}, err
	case introducer == esc[0]:
		return in.escaped()
	case introducer != '[' && introducer != 'O':
		return key{code: esc + string(introducer)}, nil
	}
	var sequence []byte
	for len(sequence) == 0 || sequence[len(sequence)-1] < '@' {
		c, err := in.next(sequenceWait)
		if err != nil || c < ' ' {
			return key{}, err
		}
		sequence = append(sequence, c)
	}
	switch string(introducer) + string(sequence) {
	case "[200~":
		return in.paste()
	case "[M": // a mouse report, whose three bytes are no keys
		for range 3 {
			_, err = in.next(sequenceWait)
		}
		return key{}, err
	}
	return key{code: translate(string(sequence))}, nil
}

func (in *input) paste() (key, error) {
	var text []byte
	for closed := false; !closed; {
		c, err := in.next(pasteWait)
		if errors.Is(err, errNoInput) {
			break
		} else if err != nil {
			return key{}, err
		}
		text, closed = bytes.CutSuffix(append(text, c), []byte(esc+"[201~"))
	}
	return key{code: visible(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), pasted: true}, nil
}
