package serve

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/serveapi"
)

// A tired person says yes in the end. So an agent has to pause after so many noes, twice as long after each further one.
const (
	sameCommand = 2
	samePlace   = 5 // to any commands from one workspace, with no yes between
	firstPause  = 30 * time.Second
	memory      = 15 * time.Minute // and the longest pause
)

// throttle counts noes, by command and by place.
type throttle map[string]*noes

type noes struct {
	count int
	last  time.Time
	told  bool // the log, of a question in this pause
}

func keysOf(e *entry) (command, place string) {
	q := e.Question
	place = fmt.Sprintf("%q %q %q", e.AskedBy, q.Host, q.Workspace)
	return hashOf(place + strings.Join(strings.Fields(q.Scripts()), " ")), hashOf(place)
}

func (t throttle) note(e *entry, now time.Time) {
	command, place := keysOf(e)
	for _, key := range []string{command, place} {
		switch e.State {
		case serveapi.Approved:
			delete(t, key)
		case serveapi.Denied:
			t[key] = &noes{count: t.count(key) + 1, last: now}
		}
	}
}

func (t throttle) count(key string) int {
	if n := t[key]; n != nil {
		return n.count
	}
	return 0
}

func (t throttle) sweep(now time.Time) {
	maps.DeleteFunc(t, func(_ string, n *noes) bool { return now.Sub(n.last) > 2*memory })
}

// holdBack refuses a question that comes within a pause, and flags one that comes after a no. It needs the desk held.
func (s *server) holdBack(e *entry) error {
	t := s.desk.pesters
	command, place := keysOf(e)
	if e.Refusals = t.count(command); t.count(place) > sameCommand {
		e.Refusals = max(e.Refusals, t.count(place))
	}
	line := e.event(audit.Violation)
	line.Kind, line.Rule, line.Verdict, line.Reason = "repeated_question", "throttle", "flagged", fmt.Sprintf("it is asked after %d refusals", e.Refusals)
	for key, free := range map[string]int{command: sameCommand, place: samePlace} {
		if t.count(key) < free {
			continue
		}
		n := t[key]
		if left := n.last.Add(min(firstPause<<min(n.count-free, 10), memory)).Sub(s.now()); left > 0 {
			if line.Verdict = "refused"; !n.told {
				n.told, _ = true, s.log(line) // it is refused either way
			}
			return refuse(http.StatusTooManyRequests, "a person has said no %d times (rule throttle), so do not ask again unless they want you to", n.count).until(left)
		}
	}
	if e.Refusals > 0 {
		return s.log(line)
	}
	return nil
}
