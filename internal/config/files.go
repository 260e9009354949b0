package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/filerule"
)

// FUSE is the [fuse] table.
type FUSE struct {
	Enabled       bool
	EnableCommand []string
	MarkerFile    string
}

// fileRule is a [[file]] table, with its paths as written.
type fileRule struct {
	paths      []string
	operations []string
	action     string
	source     string
}

func fileKeys(r *fileRule) []key {
	paths := func(n *node, name string) error {
		if values, ok := n.value.([]any); ok && len(values) == 0 {
			return n.errorf("%s is empty: name a path or a glob", name)
		} else if r.paths != nil {
			return n.errorf("the rule has both path and paths: keep one")
		}
		return oneOrMore(&r.paths, func(to *string) setter { return checked(to, checkGlob) })(n, name)
	}
	return []key{
		{"file.path", paths},
		{"file.paths", paths},
		{"file.operations", oneOrMore(&r.operations, func(to *string) setter { return oneOf(to, filerule.OpNames...) })},
		{"file.action", oneOf(&r.action, filerule.ActionNames...)},
	}
}

func fileTable(r *fileRule) setter {
	return func(n *node, _ string) error {
		if err := decode(n, "file.", fileKeys(r)); err != nil {
			return err
		}
		switch {
		case r.paths == nil:
			return n.errorf("the rule needs a path")
		case r.action == "":
			return n.errorf("the rule needs an action (allow, deny, ask or audit)")
		}
		r.source = n.source()
		return nil
	}
}

func checkGlob(s string) error {
	if strings.HasPrefix(s, "!") {
		return fmt.Errorf("%q cannot be negated: put an allow rule for it above this one", s)
	} else if err := checkExpansion(s); err != nil {
		return err
	}
	return filerule.Check(s)
}

// FilePolicy returns the [[file]] rules of all three files for a workspace.
// With no workspace, a path that is relative to it names nothing.
func (c *Config) FilePolicy(workspace string) (policy filerule.Policy) {
	for _, written := range [][]fileRule{c.system.files, c.user.files, c.projectFiles} {
		var list []filerule.Rule
		for _, w := range written {
			list = append(list, w.bind(c.Home, workspace))
		}
		if list != nil {
			policy = append(policy, list)
		}
	}
	return policy
}

func (w fileRule) bind(home, workspace string) filerule.Rule {
	r := filerule.Rule{Action: filerule.Action(slices.Index(filerule.ActionNames, w.action)), Source: w.source}
	for _, name := range w.operations {
		r.Ops |= 1 << slices.Index(filerule.OpNames, name)
	}
	if r.Ops == 0 {
		r.Ops = filerule.All
	}
	for _, text := range w.paths {
		dir := workspace
		switch first, rest, _ := strings.Cut(text, "/"); {
		case isHome(first):
			dir, text = home, rest
		case isWorkspace(first):
			text = rest
		case first == "":
			dir = "/"
		case rest == "" && filerule.NewPattern("/", first).Glob != "": // nobody who writes *.pem means only the top
			text = "**/" + first
		}
		if dir != "" {
			r.Patterns = append(r.Patterns, filerule.NewPattern(dir, text))
		}
	}
	return r
}

func (c *Config) setEnableCommand(n *node, name string) error {
	if _, ok := n.value.([]any); !ok {
		return n.wrongType(name, `a list of a program and its arguments, such as ["/usr/bin/sudo", "-n", "modprobe", "fuse"]`)
	}
	command := &c.FUSE.EnableCommand
	if err := list(command, text)(n, name); err != nil || len(*command) == 0 {
		return err
	}
	program, err := c.hostPath((*command)[0])
	if err != nil {
		return n.errorf("%s: %v", name, err)
	}
	(*command)[0] = program
	return nil
}

// hostPath is for a path that must not depend on the workspace or on PATH.
func (c *Config) hostPath(s string) (string, error) {
	if path := ExpandHome(s, c.Home); filepath.IsAbs(path) {
		return filepath.Clean(path), checkPath(s)
	}
	return "", errors.New("give a full path, or one that begins with ~")
}
