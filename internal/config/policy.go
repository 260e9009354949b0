package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
)

// policy is what one party, the user or the system, has laid down.
type policy struct {
	rules       []guard.Rule
	allow, deny []string
	inject      map[string]injection
}

type injection struct{ value, source string }

func (p *policy) apply(d *document, home string) error {
	return decode(d.root, "", append(p.envKeys(), key{"command", func(n *node, name string) error {
		if _, ok := n.value.([]any); !ok {
			return n.errorf("a rule begins with [[command]], in double brackets")
		}
		return appendTo(&p.rules, func(r *guard.Rule) setter { return rule(r, home) })(n, name)
	}}))
}

// envKeys lists the settings that every file may hold.
func (p *policy) envKeys() []key {
	pattern := func(to *string) setter { return checked(to, checkVariables) }
	return []key{
		{"env.allow", appendTo(&p.allow, pattern)},
		{"env.deny", appendTo(&p.deny, pattern)},
		{"env_inject", p.setInjections},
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
		p.inject[n.name] = injection{value, n.source}
	}
	return nil
}

func rule(r *guard.Rule, home string) setter {
	return func(n *node, name string) error {
		if _, ok := n.value.(map[string]any); !ok {
			return n.wrongType(name, "a table")
		}
		if err := decode(n, "command.", ruleKeys(r)); err != nil {
			return err
		}
		switch {
		case r.Program == "":
			return n.errorf("the rule needs a program")
		case r.Action == "" && r.Class == nil:
			return n.errorf("the rule needs an action (run, ask or block) or a class")
		case r.Action != "" && r.Class != nil:
			return n.errorf("the rule has both an action and a class: keep one")
		}
		r.Program, r.Source = expandHome(r.Program, home), n.source
		return nil
	}
}

func ruleKeys(r *guard.Rule) []key {
	return []key{
		{"command.program", checked(&r.Program, checkProgram)},
		{"command.args", list(&r.Args, func(to *string) setter { return checked(to, checkArgument) })},
		{"command.action", oneOf((*string)(&r.Action), string(guard.Run), string(guard.Ask), string(guard.Block))},
		{"command.class", parsed(&r.Class, func(s string) (*guard.Class, error) {
			class, err := parseClass(s, guard.Denied)
			return &class, err
		})},
		{"command.outside", refuseOutside},
	}
}

// checkProgram refuses the forms that would make a rule match nothing.
func checkProgram(s string) error {
	first, _, isPath := strings.Cut(s, "/")
	switch {
	case !isPath && strings.ContainsFunc(s, unicode.IsSpace):
		return errors.New("name the program alone, and put its arguments in args")
	case isPath && first != "" && !isHome(first):
		return fmt.Errorf("%q is a relative path: give a base name or a full path", s)
	}
	return checkPattern(s)
}

// checkArgument refuses an option whose hyphens a word processor has replaced.
func checkArgument(s string) error {
	if r, _ := utf8.DecodeRuneInString(s); r != '-' && unicode.Is(unicode.Dash, r) {
		return fmt.Errorf("%q begins with the dash %U: use plain hyphens", s, r)
	}
	return nil
}

func refuseOutside(n *node, name string) error {
	var outside bool
	if err := boolean(&outside)(n, name); err != nil || !outside {
		return err
	}
	return n.errorf("outside = true: this version cannot run commands outside the jail; remove the line")
}

// merge joins the two policies so that the user's cannot lower the system's.
// A deny pattern beats an allow pattern and does not touch an injected
// variable, so only the user's injections need holding back.
func (c *Config) merge(user, system *policy) {
	c.Rules, c.Floor = user.rules, system.rules
	c.Env = secrets.EnvRules{
		Allow: slices.Concat(user.allow, system.allow),
		Deny:  slices.Concat(user.deny, system.deny),
	}
	if len(user.inject)+len(system.inject) == 0 {
		return
	}
	c.Env.Inject = map[string]string{}
	for name, in := range system.inject {
		c.Env.Inject[name] = in.value
	}
	for _, name := range slices.Sorted(maps.Keys(user.inject)) {
		in := user.inject[name]
		fixed, isFixed := system.inject[name]
		denied := slices.ContainsFunc(system.deny, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
		switch {
		case !isFixed && !denied:
			c.Env.Inject[name] = in.value
		case !isFixed:
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: env_inject.%s has no effect: the system's policy denies it", in.source, name))
		case fixed.value != in.value:
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: env_inject.%s has no effect: %s sets it", in.source, name, fixed.source))
		}
	}
}
