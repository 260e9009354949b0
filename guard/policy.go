package guard

import "slices"

// applyPolicy settles the action. The user's rules may raise or lower a
// command, the floors can only raise it, and neither touches the deny list.
func (c *call) applyPolicy() {
	if c.local {
		c.j.lastLocal = len(c.j.parts)
	}
	if c.Action = c.Class.action(); c.Class == Denied || c.Program == "" {
		return
	}
	rule := c.firstMatch(c.j.Rules)
	if rule != nil {
		c.follow(rule)
	}
	c.raiseTo(c.firstMatch(c.j.Project))
	c.raiseTo(c.firstMatch(c.j.Floor))
	if rule != nil && rule.Outside && c.Action != Block {
		c.goOutside(rule)
	}
}

func (c *call) raiseTo(floor *Rule) {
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
	if r.Class == nil && r.Action == "" {
		return
	}
	if c.Rule, c.ByPolicy = r.Source, r.Class == nil; r.Class != nil {
		c.Class, c.Action, c.Reason = *r.Class, r.Class.action(), "the policy makes it "+r.Class.String()
		return
	}
	subject := "it"
	if r.Program == "*" && len(r.Args) == 0 {
		subject = "every program that it does not list"
	}
	switch c.Action = r.Action; r.Action {
	case Run:
		c.Reason = "the policy lets it run"
	case Block:
		c.Reason = "the policy blocks " + subject
	default:
		c.Action, c.Reason = Ask, "the policy asks about "+subject
	}
}

// mayLeave reports whether an outside rule can apply: to a program that our own
// shell starts, if neither it nor what it runs is a file of the agent's.
func (c *call) mayLeave() bool {
	return (c.inShell || c.located) && !c.j.Unseen && !c.builtin && c.file != "" && c.j.lastLocal <= c.slot()
}

// slot is the index of the command's own part, which is the last one that is still empty.
func (c *call) slot() int {
	for i, p := range slices.Backward(c.j.parts) {
		if p.Text == "" {
			return i
		}
	}
	return 0
}

// goOutside takes the commands that this one runs along with it.
func (c *call) goOutside(r *Rule) {
	if c.Rule != r.Source && c.Class > BuildTest {
		c.Reason += ", and "
	} else {
		c.Reason = ""
	}
	c.Outside, c.Action, c.ByPolicy, c.Rule, c.Reason = true, Ask, true, r.Source, c.Reason+"runs outside the jail"
	for _, p := range c.j.parts[c.slot()+1:] {
		p.Outside = true
	}
}
