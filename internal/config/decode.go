package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// key is one setting: its dotted name and what checks and stores its value.
type key struct {
	name string
	set  setter
}

type setter func(n *node, name string) error

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", n.source(), fmt.Sprintf(format, args...))
}

// wrongType never shows the value, which may be a secret.
func (n *node) wrongType(name, want string) error {
	got := "a date or time"
	switch n.value.(type) {
	case string:
		got = "a string"
	case int64:
		got = "a whole number"
	case float64:
		got = "a decimal number"
	case bool:
		got = "a boolean"
	case []any:
		got = "a list"
	case map[string]any:
		got = "a table"
	}
	return n.errorf("%s must be %s, not %s", name, want, got)
}

// decode hands each entry of a table to its key. The keys' names begin with prefix.
func decode(table *node, prefix string, keys []key) error {
	for _, n := range table.children {
		name := prefix + n.name
		if strings.Contains(n.name, ".") {
			return n.errorf("unknown key %q: write a dotted key without quotes", n.name)
		}
		var err error
		_, isTable := n.value.(map[string]any)
		switch i := slices.IndexFunc(keys, func(k key) bool { return k.name == name }); {
		case i >= 0:
			err = keys[i].set(n, name)
		case !isSection(name, keys):
			err = unknownKey(n, name, keys)
		case isTable:
			err = decode(n, name+".", keys)
		default:
			err = n.wrongType(name, "a table, ["+name+"]")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isSection(name string, keys []key) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return strings.HasPrefix(k.name, name+".") })
}

func unknownKey(n *node, name string, keys []key) error {
	switch name {
	case "command", "signal", "file":
		return n.errorf("[[%s]] belongs in policy.toml", name)
	case "audit.enabled":
		return n.errorf("unknown key %q: the audit log cannot be switched off", name)
	}
	if isSection(name, new(Config).keys()) {
		return n.errorf("[%s] belongs in config.toml", name)
	}
	_, isTable := n.value.(map[string]any)
	what := "key"
	if isTable || len(n.children) > 0 && n.children[0].byName != nil {
		what = "table"
	}
	var names []string
	for _, k := range keys {
		section, last, dotted := strings.Cut(k.name, ".")
		switch {
		case dotted && last == n.name:
			return n.errorf("unknown key %q: %s belongs under [%s]", name, last, section)
		case what == "table" && name == n.name:
			names = append(names, section)
		default:
			names = append(names, k.name)
		}
	}
	return n.errorf("unknown %s %q: the nearest is %q", what, name, nearest(name, names))
}

// nearest prefers a choice that the word abbreviates or extends, as
// "timeout" does "timeout_secs", and then the fewest edits.
func nearest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	distance := func(choice string) int {
		if strings.HasPrefix(choice, word) || strings.HasPrefix(word, choice) {
			return levenshtein.ComputeDistance(word, choice)
		}
		return 4 * levenshtein.ComputeDistance(word, choice)
	}
	return slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
}

func boolean(to *bool) setter {
	return func(n *node, name string) error {
		v, ok := n.value.(bool)
		if !ok {
			return n.wrongType(name, "true or false, without quotes")
		}
		*to = v
		return nil
	}
}

func integer(to *int, lo, hi int64) setter {
	return func(n *node, name string) error {
		v, ok := n.value.(int64)
		if !ok {
			return n.wrongType(name, "a whole number")
		}
		if v < lo || v > hi {
			return n.errorf("%s must be from %d to %d, not %d", name, lo, hi, v)
		}
		*to = int(v)
		return nil
	}
}

// parsed stores what parse makes of a string.
func parsed[T any](to *T, parse func(string) (T, error)) setter {
	return func(n *node, name string) error {
		s, ok := n.value.(string)
		if !ok {
			return n.wrongType(name, "a string in quotes")
		}
		v, err := parse(s)
		if err != nil {
			return n.errorf("%s: %v", name, err)
		}
		*to = v
		return nil
	}
}

func checked(to *string, check func(string) error) setter {
	return parsed(to, func(s string) (string, error) { return s, check(s) })
}

func text(to *string) setter { return checked(to, func(string) error { return nil }) }

func oneOf(to *string, choices ...string) setter {
	return checked(to, func(s string) error { return checkChoice(s, choices) })
}

func checkChoice(s string, choices []string) error {
	if slices.Contains(choices, s) {
		return nil
	}
	if s == "" {
		return fmt.Errorf("the value is empty (the choices are %s)", strings.Join(choices, ", "))
	}
	return fmt.Errorf("unknown value %q: the nearest is %q (the choices are %s)", s, nearest(s, choices), strings.Join(choices, ", "))
}

// list replaces *to with the elements that item stores.
func list[T any](to *[]T, item func(*T) setter) setter {
	return func(n *node, name string) error {
		*to = nil
		return appendTo(to, item)(n, name)
	}
}

func appendTo[T any](to *[]T, item func(*T) setter) setter {
	return func(n *node, name string) error {
		if _, ok := n.value.([]any); !ok {
			return n.wrongType(name, "a list in [ ]")
		}
		var v, zero T
		set, name := item(&v), "an entry of "+name
		*to = slices.Grow(*to, len(n.children)+len(n.lines))
		for element := range n.elements {
			v = zero
			if err := set(element, name); err != nil {
				return err
			}
			*to = append(*to, v)
		}
		return nil
	}
}
