// Package approval decides which parts of a verdict still need the user's
// answer. It is pure, and it never passes a part that is blocked.
package approval

import (
	"slices"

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
}

// Ledger holds what the user has approved for one script.
type Ledger struct {
	Mode  Mode
	Allow []guard.Class // approved in advance

	// Stepping puts off every question until its command is about to run.
	Stepping bool
	approved []Part
}

// Before returns the parts that need an answer before the script starts.
func (l *Ledger) Before(parts []Part) []Part {
	if l.Mode == Step {
		return nil
	}
	return l.open(parts, l.Mode == Confirm)
}

// During returns the parts of a command, as it is about to run, that go beyond
// what was approved.
func (l *Ledger) During(parts []Part) []Part { return l.open(parts, l.AsksAll()) }

// AsksAll tells whether even a command that only reads gets a question of its own.
func (l *Ledger) AsksAll() bool { return l.Mode == Step || l.Mode == Confirm && l.Stepping }

// Approve records a yes. A yes to one step covers no other.
func (l *Ledger) Approve(parts []Part) {
	if !l.Stepping && l.Mode != Step {
		l.approved = append(l.approved, parts...)
	}
}

func (l *Ledger) open(parts []Part, all bool) (open []Part) {
	for _, p := range parts {
		if p.Action == guard.Block || l.needsAnswer(p, all) && !slices.ContainsFunc(l.approved, p.coveredBy) {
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
	case slices.Contains(l.Allow, p.Class):
		return false
	}
	return all || p.Action == guard.Ask
}

// coveredBy tells whether a yes to what the user saw also answers for p. It is
// bound to the program, so a yes to rm does not let an unseen git reset run.
func (p Part) coveredBy(seen Part) bool {
	unnamed := func(file string) bool { return !slices.Contains(seen.Protected, file) }
	switch {
	case slices.ContainsFunc(p.Protected, unnamed):
		return false
	case p.ByPolicy && p.Action == guard.Ask && p.Rule != seen.Rule:
		return false
	case seen.Program != p.Program && seen.Program != "":
		return false
	}
	return p.Class == seen.Class || p.Class <= min(seen.Class, guard.Write)
}
