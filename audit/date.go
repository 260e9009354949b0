package audit

import (
	"bytes"
	"encoding/json"
	"time"
)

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
