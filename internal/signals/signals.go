// Package signals decides which signals a command may send to which processes.
// It is pure. No rule opens a process of the host or one of ua's own.
package signals

import (
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Target is what the receiver of a signal is to its sender.
type Target string

// The targets, named as in the policy.
const (
	Self        Target = "self"        // the sender, or another process of its command that it did not start
	Children    Target = "children"    // started by the sender
	Descendants Target = "descendants" // its children, and all below them
	Session     Target = "session"     // another command or job in the same jail
	External    Target = "external"    // outside the jail
	System      Target = "system"      // ua's own, which run the jail and its shells
)

// Targets lists them all.
var Targets = []Target{Self, Children, Descendants, Session, External, System}

// Closed tells a target that no signal reaches.
func (t Target) Closed() bool { return t == External || t == System }

// Action is what becomes of a signal.
type Action string

// The actions, named as in the policy.
const (
	Allow    Action = "allow"
	Audit    Action = "audit" // allow, and log
	Redirect Action = "redirect"
	Deny     Action = "deny"
)

// Actions lists them, mildest first.
var Actions = []Action{Allow, Audit, Redirect, Deny}

// Rule is one [[signal]] entry. An empty list matches all.
type Rule struct {
	Signals []syscall.Signal
	Targets []Target
	Action  Action
	To      syscall.Signal // what Redirect sends instead
	Source  string         // file and line, or a built-in rule's name
}

// Policy is the user's rules, and the floors that they cannot lower.
type Policy struct{ Rules, Project, Floor []Rule }

// IsEmpty tells that only the built-in rules apply.
func (p Policy) IsEmpty() bool { return len(p.Rules)+len(p.Project)+len(p.Floor) == 0 }

// Decide returns the rule that settles a signal. byKill tells that the sender
// was judged as a command that ends processes, and so may reach the jail's jobs.
func (p Policy) Decide(signal syscall.Signal, target Target, byKill bool) Rule {
	decision := Rule{Action: Allow}
	switch {
	case target.Closed():
		decision = Rule{Action: Deny, Source: "signal-" + string(target)}
	case signal == 0: // only asks whether the process is there
		return decision
	case target == Session && !byKill:
		decision = Rule{Action: Deny, Source: "signal-session"}
	}
	// Neither a rule for all targets nor a redirect is meant to open one.
	if r := firstMatch(p.Rules, signal, target); r != nil && (decision.Action != Deny || r.Action == Deny ||
		target == Session && r.Action != Redirect && slices.Contains(r.Targets, Session)) {
		decision = *r
	}
	for _, floor := range [][]Rule{p.Project, p.Floor} {
		if r := firstMatch(floor, signal, target); r != nil && r.Action != Allow && slices.Index(Actions, r.Action) >= slices.Index(Actions, decision.Action) {
			decision = *r
		}
	}
	return decision
}

func firstMatch(rules []Rule, signal syscall.Signal, target Target) *Rule {
	for i, r := range rules {
		if (len(r.Signals) == 0 || slices.Contains(r.Signals, signal)) &&
			(len(r.Targets) == 0 || slices.Contains(r.Targets, target) || target == Children && slices.Contains(r.Targets, Descendants)) {
			return &rules[i]
		}
	}
	return nil
}

// Last is the highest signal.
const Last = 64

// Parse reads a number, or a name in any case, with or without SIG.
func Parse(text string) (_ syscall.Signal, ok bool) {
	if n, err := strconv.Atoi(text); err == nil {
		return syscall.Signal(n), n >= 0 && n <= Last
	}
	signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG"))
	return signal, signal != 0
}

// Name returns a name such as SIGTERM.
func Name(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return "signal " + strconv.Itoa(int(signal))
}
