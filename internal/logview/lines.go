package logview

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/linefile"
)

// lastEvent returns the last undamaged line before end, or nil.
func lastEvent(r io.ReaderAt, end int64) (line []byte, e *audit.Event, err error) {
	err = linefile.EachBackward(r, end, func(candidate []byte, _ int64) bool {
		if e = parse(candidate); e != nil {
			line = candidate
		}
		return e == nil
	})
	return line, e, err
}

// parse returns nil for a damaged line.
func parse(line []byte) *audit.Event {
	var e audit.Event
	if json.Unmarshal(line, &e) != nil || e.Type == "" {
		return nil
	}
	return &e
}

func ended(line []byte) bool { return bytes.HasSuffix(line, []byte("\n")) }
