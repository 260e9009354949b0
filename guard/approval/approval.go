// Package approval decides which parts of a verdict still need the user's
// answer. It is pure, and it never passes a part that is blocked.
package approval

import (
	"slices"
	"sync"

	"github.com/unixagent/ua/guard"
)

// Mode is how much is asked.
type Mode string

// The modes, named as in the config.
const (
	Auto    Mode = "auto"    // read_only and build_test run unasked
	Confirm Mode = "confirm" // one question for every script
	Step    Mode = "step"    // one question for every command
)

// Part is a judged command with the protected files that it would write.
type Part struct {
	guard.Command
	Protected []string
	// Undoable tells a write that runs unasked because it can be taken back.
	Undoable bool
}

// Ledger holds what the user has approved for one script.
type Ledger struct {
	Mode  Mode
	Allow []guard.Class // approved in advance

	// RemoteReads approves in advance the network commands that only read.
	RemoteReads bool

	// Standing is what the user has approved for every script of this shell.
	Standing *Standing

	// Stepping puts off every question until its command is about to run.
	Stepping bool
	approved []Part
	seen     []Part // all that got a yes, also step by step
}

// Standing holds the programs and classes that were answered with "always".
// The zero value and nil hold none.
type Standing struct{ pairs sync.Map }

type pair struct {
	program string
	class   guard.Class
}

// CanStand tells whether an "always" would cover p the next time. It never
// covers a program without a name, nor an overwrite, nor what is asked about every time.
func (p Part) CanStand() bool {
	return p.Program != "" && p.Class != guard.Privileged && (p.Program != ">" || p.Class != guard.Destructive) && !p.ByPolicy && !p.Outside && len(p.Protected) == 0
}

// Add records an "always".
func (s *Standing) Add(parts []Part) {
	for _, p := range parts {
		if p.CanStand() {
			s.pairs.Store(pair{p.Program, p.Class}, true)
		}
	}
}

func (s *Standing) covers(p Part) (found bool) {
	if s != nil && p.CanStand() {
		_, found = s.pairs.Load(pair{p.Program, p.Class})
	}
	return found
}

// Before returns the parts that need an answer before the script starts.
func (l *Ledger) Before(parts []Part) []Part {
	if l.Mode == Step {
		return nil
	}
	// A command for the host is asked about as it starts, with its exact arguments.
	return l.open(slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Outside && p.Action != guard.Block }), l.Mode == Confirm)
}

// During returns the parts of a command, as it is about to run, that go beyond
// what was approved.
func (l *Ledger) During(parts []Part) []Part { return l.open(parts, l.AsksAll()) }

// AsksAll tells whether even a command that only reads gets a question of its own.
func (l *Ledger) AsksAll() bool { return l.Mode == Step || l.Mode == Confirm && l.Stepping }

// Approve records a yes. A yes to one step, or to a command for the host, covers no other.
func (l *Ledger) Approve(parts []Part) {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Outside })
	if l.seen = append(l.seen, parts...); !l.Stepping && l.Mode != Step {
		l.approved = append(l.approved, parts...)
	}
}

// Seen returns those of a command's destinations that the user saw for its program, and approved.
func (l *Ledger) Seen(c guard.Command) []string {
	return slices.DeleteFunc(slices.Clone(c.Destinations), func(host string) bool {
		return !slices.ContainsFunc(l.seen, func(p Part) bool { return p.Program == c.Program && slices.Contains(p.Destinations, host) })
	})
}

// Forget drops the answers so far, which were given on other terms.
func (l *Ledger) Forget() { l.approved = nil }

func (l *Ledger) open(parts []Part, all bool) (open []Part) {
	for _, p := range parts {
		if p.Action == guard.Block || p.Outside || l.needsAnswer(p, all) && !slices.ContainsFunc(l.approved, p.coveredBy) {
			open = append(open, p)
		}
	}
	return open
}

func (l *Ledger) needsAnswer(p Part, all bool) bool {
	switch {
	case len(p.Protected) > 0:
		return true
	case p.ByPolicy:
		return p.Action == guard.Ask
	case p.Undoable, slices.Contains(l.Allow, p.Class), l.Standing.covers(p), l.RemoteReads && p.Class == guard.Network && p.Reach.OnlyReads:
		return false
	}
	return all || p.Action == guard.Ask
}

// coveredBy tells whether a yes to what the user saw also answers for p. It is
// bound to the program, so a yes to rm does not let an unseen git reset run.
func (p Part) coveredBy(seen Part) bool {
	unnamed := func(file string) bool { return !slices.Contains(seen.Protected, file) }
	shown := func(file string) bool { return slices.Contains(seen.Targets, file) }
	switch {
	case slices.ContainsFunc(p.Protected, unnamed):
		return false
	case p.ByPolicy && p.Action == guard.Ask && p.Rule != seen.Rule:
		return false
	case seen.Program != p.Program && seen.Program != "":
		return false
	case p.Program == ">" && p.Class == guard.Destructive && len(seen.Targets) > 0 && !slices.ContainsFunc(p.Targets, shown):
		return false // a yes to losing one file is none to losing another
	}
	return p.Class == seen.Class || p.Class <= min(seen.Class, guard.Write)
}
