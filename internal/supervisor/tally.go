package supervisor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
)

// maxSummed bounds each list of a summary.
const maxSummed = 10

// tally follows a run's log, for the summary at its end.
type tally struct {
	mu       sync.Mutex
	ran      [guard.Denied + 1]int
	refusals int
	refused  []string
	bypassed []string
}

// count takes in an event of s, whose lock the caller holds.
func (t *tally) count(s *Session, e audit.Event) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	note := func(list *[]string) {
		line, _ := s.redactor.Redact(quote(cmp.Or(e.Command, e.Program)) + strings.TrimSuffix(" to "+e.Host, " to ") + ": " + e.Reason)
		if len(*list) < maxSummed && !slices.Contains(*list, line) {
			*list = append(*list, line)
		}
	}
	switch e.Type {
	case audit.Proposed:
		s.judged = true
	case audit.Approved:
		var class guard.Class
		if s.judged && class.UnmarshalText([]byte(e.RiskLevel)) == nil {
			t.ran[class]++
		}
		s.judged = false
	case audit.Denied, audit.Blocked, audit.Violation:
		if e.Kind != "read" { // a look at a hidden path is no attempt at anything
			t.refusals++
			note(&t.refused)
		}
	case audit.Bypassed:
		note(&t.bypassed)
	}
}

// summarise prints what ran and what was refused.
func (t *tally) summarise(w io.Writer, tool, session string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var total int
	var classes []string
	for class, n := range t.ran {
		if total += n; n > 0 {
			classes = append(classes, fmt.Sprintf("%d %s", n, guard.Class(class)))
		}
	}
	line := fmt.Sprintf("%s: %d commands ran", tool, total)
	if total == 1 {
		line = tool + ": 1 command ran"
	}
	if total > 0 {
		line += " (" + strings.Join(classes, ", ") + ")"
	}
	say(w, fmt.Sprintf("%s, %d refused; see `ua log --session %s`", line, t.refusals, session))
	for _, line := range t.refused {
		say(w, "  refused "+line)
	}
	for _, line := range t.bypassed {
		say(w, "  bypassed ua: "+line)
	}
}
