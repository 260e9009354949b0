package builtin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// maxNameRefs is bash's limit on a chain of name references.
const maxNameRefs = 8

// place is a variable, or one of its elements if subscript is not empty.
type place struct {
	name, subscript string
	expand.Variable
}

func splitTarget(target string) (name, subscript string, valid bool) {
	name, rest, indexed := strings.Cut(target, "[")
	subscript, closed := strings.CutSuffix(rest, "]")
	return name, subscript, syntax.ValidName(name) && (!indexed || closed && subscript != "")
}

func validTarget(target string) bool {
	_, _, valid := splitTarget(target)
	return valid
}

// resolve follows name references from target. It stops at one that has no value.
func (c *Call) resolve(target string) (p place, ok bool) {
	for range maxNameRefs + 1 {
		name, subscript, valid := splitTarget(target)
		if !valid || subscript != "" && p.subscript != "" {
			break
		}
		p = place{name, p.subscript + subscript, c.Vars.Get(name)}
		if p.Kind != expand.NameRef || p.Str == "" {
			return p, true
		}
		target = p.Str
	}
	return place{}, false
}

// variable returns a variable's value, through any name reference.
func (c *Call) variable(name string) (value string, set bool) {
	_, vr := c.Vars.Get(name).Resolve(c.Vars)
	return vr.String(), vr.IsSet()
}

func (c *Call) badName(status int, name string) error {
	return c.Fail(status, "`%s': not a valid identifier", name)
}

// failAssignment is Fail without the builtin's name, which bash leaves out here.
func (c *Call) failAssignment(name, reason string) error {
	fmt.Fprintf(c.Stderr, "ua: %s: %s\n", name, reason)
	return interp.ExitStatus(1)
}

func (c *Call) writable(target string) (place, error) {
	p, ok := c.resolve(target)
	if !ok {
		return p, c.badName(1, target)
	}
	if p.ReadOnly {
		return p, c.failAssignment(p.name, "readonly variable")
	}
	return p, nil
}

// Assign sets a variable, or an element written name[subscript], as a plain
// assignment does. It reports its own failures.
func (c *Call) Assign(target, value string) error {
	p, err := c.writable(target)
	if err != nil {
		return err
	}
	switch {
	case p.Kind == expand.Associative:
		key, err := c.key(p.subscript)
		if err != nil {
			return err
		}
		if key == "" {
			return c.failAssignment(target, "bad array subscript")
		}
		entries := make(map[string]string, len(p.Map)+1)
		maps.Copy(entries, p.Map)
		entries[key] = value
		p.Map = entries
	case p.Kind == expand.Indexed || p.subscript != "":
		array := arrayOf(p.Variable)
		i, err := c.index(array, p.subscript)
		if err != nil {
			return err
		}
		if i < 0 {
			return c.failAssignment(target, "bad array subscript")
		}
		p.Variable = array.with(i, []string{value}).in(p.Variable)
	case p.Kind == expand.NameRef:
		if !validTarget(value) {
			return c.badName(1, value)
		}
		p.Str = value
	default:
		p.Kind, p.Str = expand.String, value
		p.Exported = p.Exported || c.Option("allexport")
	}
	return c.store(p)
}

// AssignArray replaces a variable with an indexed array. It reports its own failures.
func (c *Call) AssignArray(name string, values []string) error {
	p, err := c.writableArray(name)
	if err != nil {
		return err
	}
	p.Variable = array{values: slices.Clone(values)}.in(p.Variable)
	return c.store(p)
}

func (c *Call) writableArray(name string) (place, error) {
	p, err := c.writable(name)
	switch {
	case err != nil:
	case p.subscript != "":
		err = c.badName(1, name)
	case p.Kind == expand.Associative:
		err = c.Fail(1, "%s: not an indexed array", name)
	}
	return p, err
}

func (c *Call) store(p place) error {
	p.Set = true
	if err := c.Vars.Set(p.name, p.Variable); err != nil {
		return Unsupported("this value of " + p.name + " (" + err.Error() + ")")
	}
	return nil
}

// isSet is test's -v.
func (c *Call) isSet(target string) (bool, error) {
	if n, ok := integer(target); ok {
		return n >= 0 && n <= int64(len(c.Params)), nil
	}
	p, ok := c.resolve(target)
	if !ok || p.Kind == expand.NameRef {
		return false, nil
	}
	if p.Kind == expand.Associative {
		return c.hasKey(p)
	}
	array := arrayOf(p.Variable)
	if p.subscript == "@" || p.subscript == "*" {
		return len(array.values) > 0, nil
	}
	i, err := c.index(array, p.subscript)
	return i >= 0 && array.position(i) < array.position(i+1), err
}

func (c *Call) hasKey(p place) (bool, error) {
	// [[ ]] does not expand a key again, but one in single quotes is still to be expanded.
	expanded := c.Args[0] == "[[" && p.subscript != ""
	if _, found := p.Map[p.subscript]; expanded && (found || !strings.Contains(p.subscript, "$")) {
		return found, nil
	}
	key, err := c.key(p.subscript)
	if _, found := p.Map[key]; err == nil || expanded {
		return found, nil
	}
	return false, err
}

// key expands the subscript of an associative array.
func (c *Call) key(subscript string) (string, error) {
	if subscript == "" {
		return "0", nil
	}
	if !strings.ContainsAny(subscript, "$`'\"\\") {
		return subscript, nil
	}
	assignment := "k=" + subscript
	if !strings.ContainsAny(subscript, `'"\`) {
		assignment = `k="` + subscript + `"`
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(assignment), "")
	if err == nil && len(file.Stmts) == 1 {
		call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
		if ok && call.Assigns[0].Value != nil && int(call.Assigns[0].End().Offset()) == len(assignment) {
			if key, err := expand.Literal(&expand.Config{Env: c.Vars}, call.Assigns[0].Value); err == nil {
				return key, nil
			}
		}
	}
	return "", c.unsupportedSubscript(subscript)
}

// index evaluates the subscript of an indexed array. It is negative if there
// can be no such element.
func (c *Call) index(a array, subscript string) (int, error) {
	if subscript == "@" || subscript == "*" {
		return -1, nil
	}
	if strings.Trim(subscript, spaces) == "" {
		return 0, nil
	}
	i, err := strconv.Atoi(subscript)
	if err != nil || strconv.Itoa(i) != subscript {
		if i, err = c.arithmetic(subscript); err != nil {
			return 0, c.unsupportedSubscript(subscript)
		}
	}
	if i < 0 {
		i += a.end()
	}
	return i, nil
}

func (c *Call) arithmetic(text string) (int, error) {
	expr, err := syntax.NewParser().Arithmetic(strings.NewReader(text))
	if err != nil {
		return 0, err
	}
	if expr == nil || int(expr.End().Offset()) < len(strings.TrimRight(text, spaces)) {
		return 0, errors.New("not one expression")
	}
	return expand.Arithm(&expand.Config{Env: c.Vars}, expr)
}

func (c *Call) unsupportedSubscript(subscript string) error {
	return Unsupported("the subscript [" + subscript + "] in an argument of " + c.Args[0])
}
