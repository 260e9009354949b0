package logview

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
)

// LastSession is the Filter.Session for the session of the log's last line.
const LastSession = "last"

// A Filter passes the lines that meet all its conditions. An empty field sets none.
type Filter struct {
	Types   []string
	Session string   // the start of an identifier, or LastSession
	Classes []string // of the script or of any of its parts
	Since   time.Time
	Grep    *regexp.Regexp // tried on each text field
}

// pick returns the line's event if it passes.
func (f *Filter) pick(line []byte) (e *audit.Event, damaged bool) {
	if len(bytes.TrimSpace(line)) == 0 || f.rulesOut(line) {
		return nil, false
	}
	if e = parse(line); e == nil {
		return nil, true
	}
	if !f.passesHead(e.Time, e.Session, e.Type) || !f.passesBody(e) {
		return nil, false
	}
	return e, false
}

// rulesOut judges a line as ua writes it by its bytes, which is far cheaper
// than decoding it. It leaves any other line to the decoder.
func (f *Filter) rulesOut(line []byte) bool {
	if !bytes.HasPrefix(line, []byte(`{"v":1,`)) || !bytes.HasSuffix(line, []byte("}\n")) {
		return false
	}
	if f.Grep != nil && !bytes.Contains(line, []byte(`\`)) { // with no escape, text is spelled as it reads
		if literal, _ := f.Grep.LiteralPrefix(); !bytes.Contains(line, []byte(literal)) {
			return true
		}
	}
	if len(f.Classes) > 0 && !slices.ContainsFunc(f.Classes, func(class string) bool { return bytes.Contains(line, []byte(class)) }) {
		return true
	}
	var values [3][]byte
	for i, key := range [...]string{`{"v":1,"ts":"`, `,"session":"`, `,"type":"`} {
		rest, ok := bytes.CutPrefix(line, []byte(key))
		if !ok {
			return false
		}
		values[i], line, _ = bytes.Cut(rest, []byte(`"`))
	}
	var t time.Time
	return t.UnmarshalText(values[0]) == nil && !f.passesHead(t, string(values[1]), string(values[2]))
}

func (f *Filter) passesHead(t time.Time, session, eventType string) bool {
	return !t.Before(f.Since) &&
		(f.Session == LastSession || strings.HasPrefix(session, f.Session)) &&
		(len(f.Types) == 0 || slices.Contains(f.Types, eventType))
}

func (f *Filter) passesBody(e *audit.Event) bool {
	hasClass := func(class string) bool { return class == e.RiskLevel || slices.Contains(e.RiskLevels, class) }
	if len(f.Classes) > 0 && !slices.ContainsFunc(f.Classes, hasClass) {
		return false
	}
	if f.Grep == nil {
		return true
	}
	texts := []string{e.Command, e.Program, e.Reason, e.Rule, e.Kind, e.Method, e.Source, e.Dir, e.Workspace, e.Host, e.Address, e.Verdict, e.Parent, e.Signal, e.Path, e.Model, e.Field, e.Body, e.Approver}
	return slices.ContainsFunc(append(texts, e.Commands...), func(text string) bool {
		return text != "" && f.Grep.MatchString(text)
	})
}

// ParseSince reads an age, such as 90m or 7d, or a date and time in now's zone.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither an age, such as 90m or 7d, nor a date, such as 2026-03-14 or '2026-03-14 09:30'", text)
}
