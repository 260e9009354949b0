package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/signals"
)

// policy is what one party has laid down: the user, the system or a project.
type policy struct {
	rules       []guard.Rule
	otherwise   []guard.Rule // the default action, as a rule that matches all
	signals     []signals.Rule
	files       []fileRule
	proofs      approval.Proofs
	allow, deny []string
	inject      map[string]injection
}

type injection struct{ value, source string }

func (p *policy) apply(d *document, home string) error {
	return decode(d.root, "", append(p.envKeys(), p.ruleKeys(home)...))
}

// envKeys lists the settings that every file may hold.
func (p *policy) envKeys() []key {
	pattern := func(to *string) setter { return checked(to, checkVariables) }
	return []key{
		{"env.allow", appendTo(&p.allow, pattern)},
		{"env.deny", appendTo(&p.deny, pattern)},
		{"env_inject", p.setInjections},
		{"proof", p.setProofs},
	}
}

// checkVariables refuses the forms that would match no variable.
func checkVariables(s string) error {
	if strings.Contains(s, "=") { // not quoted, since a secret may follow
		return errors.New("give the name alone; [env_inject] sets values")
	}
	if strings.ContainsFunc(s, func(r rune) bool { return r == ',' || r == '$' || unicode.IsSpace(r) }) {
		return fmt.Errorf("%q is not one name: write each in its own quotes, without $ or spaces", s)
	}
	return checkPattern(s)
}

func checkPattern(s string) error {
	if _, err := path.Match(s, ""); err != nil || s == "" {
		return fmt.Errorf("%q is not a name or a glob pattern", s)
	}
	return nil
}

func (p *policy) setInjections(table *node, name string) error {
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, "a table, ["+name+"]")
	}
	for _, n := range table.children {
		if n.name == "" || strings.ContainsAny(n.name, "=\x00") {
			return n.errorf("%s: %q cannot be the name of a variable", name, n.name)
		}
		var value string
		if err := text(&value)(n, name+"."+n.name); err != nil {
			return err
		}
		if strings.ContainsRune(value, 0) {
			return n.errorf("%s.%s cannot hold a NUL", name, n.name)
		}
		if p.inject == nil {
			p.inject = map[string]injection{}
		}
		p.inject[n.name] = injection{value, n.source()}
	}
	return nil
}

// merge joins the two policies so that the user's cannot lower the system's.
// A deny pattern beats an allow pattern and does not touch an injected
// variable, so only the user's injections need holding back.
func (c *Config) merge() {
	user, system := &c.user, &c.system
	c.Rules, c.Floor = slices.Concat(user.rules, user.otherwise), slices.Concat(system.rules, system.otherwise)
	c.Signals = signals.Policy{Rules: user.signals, Floor: system.signals}
	c.Env = secrets.EnvRules{
		Allow: slices.Concat(user.allow, system.allow),
		Deny:  slices.Concat(user.deny, system.deny),
	}
	c.Env.Deny, c.Proofs = append(c.Env.Deny, c.ownVariables()...), user.proofs.With(system.proofs)
	c.warnOfClosedTargets(user.signals)
	c.warnOfClosedTargets(system.signals)
	c.inject(user.inject)
}

// inject adds variables as far as the system's policy lets it.
func (c *Config) inject(wanted map[string]injection) {
	system := &c.system
	if len(wanted)+len(system.inject) == 0 {
		return
	}
	values := map[string]string{}
	maps.Copy(values, c.Env.Inject)
	for name, in := range system.inject {
		values[name] = in.value
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		in := wanted[name]
		fixed, isFixed := system.inject[name]
		denied := slices.ContainsFunc(system.deny, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
		switch {
		case !isFixed && !denied:
			values[name] = in.value
		case !isFixed:
			c.warnf("%s: env_inject.%s has no effect: the system's policy denies it", in.source, name)
		case fixed.value != in.value:
			c.warnf("%s: env_inject.%s has no effect: %s sets it", in.source, name, fixed.source)
		}
	}
	c.Env.Inject = values
}
