package approval

import (
	"testing"

	"github.com/unixagent/ua/guard"
)

func part(program string, class guard.Class, protected ...string) Part {
	action := guard.Ask
	if class <= guard.BuildTest {
		action = guard.Run
	}
	return Part{Command: guard.Command{Program: program, Class: class, Action: action}, Protected: protected}
}

func byRule(p Part, action guard.Action, rule string) Part {
	p.Action, p.ByPolicy, p.Rule = action, true, rule
	return p
}

func overwrites(file string) Part {
	p := part(">", guard.Destructive)
	p.Targets = []string{file}
	return p
}

func always(p Part) *Standing {
	s := new(Standing)
	s.Add([]Part{p})
	return s
}

func TestWhatNeedsAnAnswer(t *testing.T) {
	ls, cp, rm := part("ls", guard.ReadOnly), part("cp", guard.Write), part("rm", guard.Destructive)
	everything := []guard.Class{guard.Write, guard.Destructive, guard.Network, guard.Denied}
	for name, c := range map[string]struct {
		ledger   Ledger
		approved []Part
		next     Part
		asks     bool
	}{
		"reading":                           {next: ls},
		"writing":                           {next: cp, asks: true},
		"an allowed class":                  {ledger: Ledger{Allow: []guard.Class{guard.Write}}, next: cp},
		"below an allowed class":            {ledger: Ledger{Allow: []guard.Class{guard.Network}}, next: rm, asks: true},
		"what was approved":                 {approved: []Part{rm}, next: rm},
		"another program":                   {approved: []Part{rm}, next: part("git", guard.Destructive), asks: true},
		"more than was approved":            {approved: []Part{cp}, next: part("cp", guard.Destructive), asks: true},
		"less than was approved":            {approved: []Part{part("cp", guard.Destructive)}, next: cp},
		"loss after a yes to the network":   {approved: []Part{part("git", guard.Network)}, next: part("git", guard.Destructive), asks: true},
		"a name known only now":             {approved: []Part{part("", guard.Write)}, next: cp},
		"a protected file":                  {ledger: Ledger{Allow: everything}, approved: []Part{cp}, next: part("cp", guard.Write, "a"), asks: true},
		"the protected file that was named": {approved: []Part{part("cp", guard.Write, "a")}, next: part("cp", guard.Write, "a")},
		"a rule that asks":                  {ledger: Ledger{Allow: everything}, approved: []Part{cp}, next: byRule(cp, guard.Ask, "1"), asks: true},
		"a rule that runs":                  {next: byRule(rm, guard.Run, "1")},
		"a rule that blocks":                {ledger: Ledger{Allow: everything}, approved: []Part{byRule(cp, guard.Block, "1")}, next: byRule(cp, guard.Block, "1"), asks: true},
		"another file overwritten":          {approved: []Part{overwrites("a")}, next: overwrites("b"), asks: true},
		"the file that was shown":           {approved: []Part{overwrites("a")}, next: overwrites("a")},
		"always":                            {ledger: Ledger{Standing: always(rm)}, next: rm},
		"always, for a lower class":         {ledger: Ledger{Standing: always(cp)}, next: part("cp", guard.Destructive), asks: true},
		"always, for a protected file":      {ledger: Ledger{Standing: always(cp)}, next: part("cp", guard.Write, "a"), asks: true},
		"always, for an overwrite":          {ledger: Ledger{Standing: always(overwrites("a"))}, next: overwrites("b"), asks: true},
		"always, with no name":              {ledger: Ledger{Standing: always(part("", guard.Write))}, next: part("", guard.Write), asks: true},
		"reading, step by step":             {ledger: Ledger{Mode: Step}, next: ls, asks: true},
		"the same step again":               {ledger: Ledger{Stepping: true}, approved: []Part{rm}, next: rm, asks: true},
	} {
		c.ledger.Approve(c.approved)
		if asks := len(c.ledger.During([]Part{c.next})) > 0; asks != c.asks {
			t.Errorf("%s: asks is %v", name, asks)
		}
	}
}

func TestWhatEachModeAsksBeforehand(t *testing.T) {
	script := []Part{part("ls", guard.ReadOnly), part("rm", guard.Destructive)}
	for mode, want := range map[Mode]int{Auto: 1, Confirm: 2, Step: 0} {
		if got := len((&Ledger{Mode: mode}).Before(script)); got != want {
			t.Errorf("%s asks about %d commands, want %d", mode, got, want)
		}
	}
}
