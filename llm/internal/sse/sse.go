// Package sse reads server-sent events from bytes as they pass by.
package sse

import (
	"bytes"
	"io"
)

// Splitter is an io.Writer that takes a stream in pieces of any size. It holds none of an event.
type Splitter struct {
	// Data is given an event's data, and End is called after it.
	Data io.Writer
	End  func()
	// LastID is that of the last event that had one, and Retry the last such field.
	LastID, Retry string

	field            []byte // the line's, and its value unless that is data
	inData, hasData  bool
	afterCR, atValue bool
}

const maxField = 1 << 10

func (s *Splitter) Write(p []byte) (int, error) {
	size := len(p)
	for len(p) > 0 {
		if s.afterCR && p[0] == '\n' {
			p = p[1:]
		}
		end := bytes.IndexAny(p, "\r\n")
		if s.afterCR = end >= 0 && p[end] == '\r'; end < 0 {
			s.take(p)
			break
		}
		s.take(p[:end])
		s.endLine()
		p = p[end+1:]
	}
	return size, nil
}

func (s *Splitter) take(part []byte) {
	const name = "data:"
	if !s.inData {
		n := min(len(part), max(0, len(name)-len(s.field)))
		if s.field, part = append(s.field, part[:n]...), part[n:]; string(s.field) != name {
			s.field = append(s.field, part[:min(len(part), maxField-len(s.field))]...)
			return
		} else if s.hasData {
			_, _ = s.Data.Write([]byte("\n")) // it only keeps them
		}
		s.inData, s.hasData, s.atValue = true, true, true
	}
	if s.atValue && len(part) > 0 {
		part, s.atValue = bytes.TrimPrefix(part, []byte(" ")), false
	}
	_, _ = s.Data.Write(part)
}

func (s *Splitter) endLine() {
	name, value, _ := bytes.Cut(s.field, []byte(":"))
	switch value = bytes.TrimPrefix(value, []byte(" ")); {
	case string(name) == "id":
		s.LastID = string(value)
	case string(name) == "retry":
		s.Retry = string(value)
	case len(s.field) == 0 && s.hasData:
		s.hasData = false
		s.End()
	}
	s.field, s.inData = s.field[:0], false
}
