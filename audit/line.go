package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode"
	"unicode/utf16"
)

// encode returns an event's line, with its newline. The line is safe to cat.
func encode(e *Event) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // so that grep finds && and >
	if err := encoder.Encode(e); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(line.Bytes(), func(b byte) bool { return b > '~' }) {
		return line.Bytes(), nil
	}
	// JSON leaves DEL, the C1 controls and direction marks bare.
	safe := make([]byte, 0, line.Len())
	for _, r := range line.String() {
		if r <= '~' || unicode.IsGraphic(r) {
			safe = append(safe, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe, nil
}

// lineTime dates a line. The first bytes are enough for one that Write made.
func lineTime(line []byte) (time.Time, bool) {
	if rest, ok := bytes.CutPrefix(line, []byte(`{"v":1,"ts":"`)); ok {
		text, _, closed := bytes.Cut(rest, []byte(`"`))
		var t time.Time
		err := t.UnmarshalText(text)
		return t, closed && err == nil
	}
	var fields struct {
		Time *time.Time `json:"ts"`
	}
	if json.Unmarshal(line, &fields) != nil || fields.Time == nil {
		return time.Time{}, false
	}
	return *fields.Time, true
}
