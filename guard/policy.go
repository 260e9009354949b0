package guard

import (
	"path"
	"slices"
	"strings"
)

// applyPolicy settles the action. The user's rules may raise or lower a
// command, the floor can only raise it, and neither touches the deny list.
func (c *call) applyPolicy() {
	if c.Action = c.Class.action(); c.Class == Denied || c.Program == "" {
		return
	}
	if r := c.firstMatch(c.j.Rules); r != nil {
		c.follow(r)
	}
	floor := c.firstMatch(c.j.Floor)
	switch {
	case floor == nil:
	case floor.Class == nil:
		// An equal "ask" still counts, because --allow does not answer for a rule.
		if floor.Action != Run && floor.Action.rank() >= c.Action.rank() {
			c.follow(floor)
		}
	case *floor.Class > c.Class || floor.Class.action().rank() > c.Action.rank():
		before := c.Command
		c.follow(floor)
		c.Class = max(c.Class, before.Class)
		if before.ByPolicy && before.Action != Run && before.Action.rank() >= c.Action.rank() {
			c.Action, c.ByPolicy, c.Rule, c.Reason = before.Action, true, before.Rule, before.Reason
		}
	}
}

func (c *call) follow(r *Rule) {
	if c.Rule, c.ByPolicy = r.Source, r.Class == nil; r.Class != nil {
		c.Class, c.Action, c.Reason = *r.Class, r.Class.action(), "the policy makes it "+r.Class.String()
		return
	}
	switch c.Action = r.Action; r.Action {
	case Run:
		c.Reason = "the policy lets it run"
	case Block:
		c.Reason = "the policy blocks it"
	default:
		c.Action, c.Reason = Ask, "the policy asks about it"
	}
}

func (c *call) firstMatch(rules []Rule) *Rule {
	for i := range rules {
		if r := &rules[i]; c.isProgram(r) && hasInOrder(c.args, r.Args) {
			return r
		}
	}
	return nil
}

func (c *call) isProgram(r *Rule) bool {
	matches := func(name string) bool {
		ok, _ := path.Match(r.Program, name)
		return name != "" && (ok || name == r.Program)
	}
	switch {
	case c.builtin: // "*" is meant for programs, not for cd
		return r.Program == c.Program
	case strings.Contains(r.Program, "/"):
		return matches(c.file) || matches(c.resolved)
	case c.local && r.Class != nil && *r.Class == ReadOnly: // anyone can choose a file's name
		return false
	}
	// Another name for a program does not escape a rule that restricts it.
	restricts := r.Action == Ask || r.Action == Block || r.Class != nil && *r.Class > c.Class
	return matches(c.Program) || restricts && !strings.ContainsAny(r.Program, "*?[") &&
		(matches(c.name) || c.resolved != "" && matches(path.Base(c.resolved)))
}

func hasInOrder(args, wanted []string) bool {
	for _, want := range wanted {
		i := slices.Index(args, want)
		if i < 0 {
			return false
		}
		args = args[i+1:]
	}
	return true
}
