package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/signals"
)

// auto is the action that leaves a command to its class.
const auto = "auto"

// ruleKeys lists the settings that a policy file holds and config.toml does not.
func (p *policy) ruleKeys(home string) []key {
	return []key{
		{"default", p.setDefault},
		{"command", tables(&p.rules, func(r *guard.Rule) setter { return commandRule(r, home) })},
		{"signal", tables(&p.signals, signalRule)},
		{"file", tables(&p.files, fileTable)},
	}
}

func (p *policy) setDefault(n *node, name string) error {
	var action string
	err := oneOf(&action, auto, string(guard.Ask), string(guard.Block))(n, name)
	if err == nil && action != auto {
		p.otherwise = []guard.Rule{{Program: "*", Action: guard.Action(action), Source: n.source()}}
	}
	return err
}

func tables[T any](to *[]T, table func(*T) setter) setter {
	return func(n *node, name string) error {
		if _, ok := n.value.([]any); !ok {
			return n.errorf("a rule begins with [[%s]], in double brackets", name)
		}
		return appendTo(to, func(rule *T) setter {
			return func(n *node, name string) error {
				if _, ok := n.value.(map[string]any); !ok {
					return n.wrongType(name, "a table")
				} else if stray := n.field("default"); stray != nil {
					return stray.errorf("default belongs at the top of the file, above the first rule")
				}
				return table(rule)(n, name)
			}
		})(n, name)
	}
}

func commandRule(r *guard.Rule, home string) setter {
	return func(n *node, _ string) error {
		if err := decode(n, "command.", commandKeys(r)); err != nil {
			return err
		}
		switch {
		case r.Program == "":
			return n.errorf("the rule needs a program")
		case r.Action == "" && r.Class == nil && !r.Outside:
			return n.errorf("the rule needs an action (run, ask, block or auto) or a class")
		case r.Action != "" && r.Class != nil:
			return n.errorf("the rule has both an action and a class: keep one")
		case r.Action == auto:
			r.Action = ""
		}
		r.Program, r.Source = ExpandHome(r.Program, home), n.source()
		return nil
	}
}

func commandKeys(r *guard.Rule) []key {
	return []key{
		{"command.program", checked(&r.Program, checkProgram)},
		{"command.args", list(&r.Args, func(to *string) setter { return checked(to, checkArgument) })},
		{"command.action", oneOf((*string)(&r.Action), string(guard.Run), string(guard.Ask), string(guard.Block), auto)},
		{"command.class", parsed(&r.Class, func(s string) (*guard.Class, error) {
			class, err := parseClass(s, guard.Denied)
			return &class, err
		})},
		{"command.outside", boolean(&r.Outside)},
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

// refuseOutside is for every policy but the user's own.
func (p *policy) refuseOutside() error {
	if i := slices.IndexFunc(p.rules, func(r guard.Rule) bool { return r.Outside }); i >= 0 {
		return fmt.Errorf("%s: outside = true is only for a user's own policy.toml: move the rule there", p.rules[i].Source)
	}
	return nil
}

func signalRule(r *signals.Rule) setter {
	return func(n *node, _ string) error {
		if err := decode(n, "signal.", signalKeys(r)); err != nil {
			return err
		}
		switch {
		case r.Action == "":
			return n.errorf("the rule needs an action (allow, deny, audit or redirect)")
		case r.Action != signals.Redirect && r.To != 0:
			return n.errorf(`redirect_to needs action = "redirect"`)
		case r.Action == signals.Redirect && len(r.Signals) == 0:
			return n.errorf(`a redirect needs the signal that it replaces, such as signal = "KILL"`)
		case r.Action == signals.Redirect && r.To == 0:
			r.To = unix.SIGTERM
		}
		r.Source = n.source()
		return nil
	}
}

func signalKeys(r *signals.Rule) []key {
	return []key{
		{"signal.signal", oneOrMore(&r.Signals, signalName)},
		{"signal.target", oneOrMore(&r.Targets, func(to *signals.Target) setter { return named(to, signals.Targets) })},
		{"signal.action", named(&r.Action, signals.Actions)},
		{"signal.redirect_to", signalName(&r.To)},
	}
}

func named[T ~string](to *T, choices []T) setter {
	return parsed(to, func(s string) (T, error) {
		var names []string
		for _, choice := range choices {
			names = append(names, string(choice))
		}
		return T(s), checkChoice(s, names)
	})
}

func oneOrMore[T any](to *[]T, item func(*T) setter) setter {
	return func(n *node, name string) error {
		if values, ok := n.value.([]any); ok && len(values) == 0 {
			return n.errorf("%s is empty: leave it out to match all", name)
		} else if ok {
			return list(to, item)(n, name)
		}
		*to = make([]T, 1)
		return item(&(*to)[0])(n, name)
	}
}

func signalName(to *syscall.Signal) setter {
	return func(n *node, name string) error {
		if _, ok := n.value.(int64); ok {
			return integer((*int)(to), 1, signals.Last)(n, name)
		}
		return parsed(to, func(s string) (syscall.Signal, error) {
			if signal, ok := signals.Parse(s); ok && signal != 0 {
				return signal, nil
			}
			return 0, fmt.Errorf("%q is not a signal, such as TERM, SIGKILL or 9", s)
		})(n, name)
	}
}

func (c *Config) warnOfClosedTargets(rules []signals.Rule) {
	for _, r := range rules {
		if i := slices.IndexFunc(r.Targets, signals.Target.Closed); i >= 0 && r.Action != signals.Deny {
			c.warnf("%s: %s has no effect on the target %s, which no signal reaches", r.Source, r.Action, r.Targets[i])
		}
	}
}
