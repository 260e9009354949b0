package wrapper

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// prelude is what a wrapper and its snapshot do before the command.
type prelude struct {
	Host
	kept      []string // statements that run, as part of the command
	functions map[string]string
	aliases   map[string]string
	path      string
}

func (p *prelude) read(t text, stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		p.readLinks(t, links(stmt))
	}
}

// readLinks reads the commands of one && list. Those that are kept stay one,
// and it tells whether there are any.
func (p *prelude) readLinks(t text, list []*syntax.Stmt) bool {
	var kept []string
	for _, stmt := range list {
		if file := snapshotIn(t, stmt); file != "" {
			p.readSnapshot(parse(restore(p.Snapshot(file))), 0)
		} else if !keepsHouse(t, stmt) {
			kept = append(kept, t.of(stmt))
		}
	}
	if len(kept) > 0 {
		p.kept = append(p.kept, strings.Join(kept, " && "))
	}
	return len(kept) > 0
}

// snapshotIn returns the snapshot that a statement sources, if it does no more.
func snapshotIn(t text, stmt *syntax.Stmt) (file string) {
	quiet := isQuiet(t, stmt, func(name string, args []*syntax.Word) bool {
		if oneOf("source .", name) && len(args) == 1 && file == "" {
			file, _ = t.constant(args[0])
			return IsSnapshot(file)
		}
		return oneOf("true :", name)
	})
	if !quiet {
		return ""
	}
	return file
}

// keepsHouse tells a statement that only puts right what a user's start-up
// files may have done. The jail's shell has read none, so it can be left out.
func keepsHouse(t text, stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.DeclClause, *syntax.TestClause, *syntax.ArithmCmd: // from one of the user's hooks
		return false
	case *syntax.CallExpr:
		if name, _ := t.name(cmd); oneOf("[ test unset", name) && !strings.Contains(t.of(stmt), " __") || slices.ContainsFunc(cmd.Assigns, func(a *syntax.Assign) bool { return !strings.HasPrefix(a.Name.Value, "__") }) {
			return false
		}
	}
	return isQuiet(t, stmt, func(name string, args []*syntax.Word) bool {
		if name == "eval" && len(args) == 1 {
			source, _ := t.constant(args[0])
			inner := parse(source)
			return len(inner.stmts) > 0 && !slices.ContainsFunc(inner.stmts, func(s *syntax.Stmt) bool { return !keepsHouse(inner, s) })
		}
		// Claude Code puts an rm of its own on PATH if it can run it, which it cannot in the jail.
		return oneOf("true : [ test break export hash setopt shopt unalias unset", name) || strings.Contains(name, "/rm-guard/")
	})
}

// isQuiet tells whether a statement writes no file and makes only the calls that are permitted.
func isQuiet(t text, stmt *syntax.Stmt, permitted func(name string, args []*syntax.Word) bool) bool {
	for node := range syntax.Preorder(stmt) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 && !permitted(t.name(node)) {
				return false
			}
		case *syntax.Redirect:
			if file, _ := t.constant(node.Word); !oneOf("/dev/null 1 2", file) {
				return false
			}
		case *syntax.FuncDecl:
			return false
		}
	}
	return true
}

// around completes a call. Of a snapshot it takes only what the command names.
func (p *prelude) around(command string, c Call) Call {
	if len(p.aliases) > 0 {
		command = p.ExpandAliases(command, func(name string) (text string, ok bool) {
			text, ok = p.aliases[name]
			return text, ok
		})
	}
	c.Command, c.Path, c.Search = strings.Join(append(p.kept, command), "\n"), p.path, map[string]string{}
	for found := true; found && len(p.functions) > 0; {
		found = false
		called := calledIn(c.Command)
		for _, name := range slices.Sorted(maps.Keys(p.functions)) {
			if !called[name] {
				continue
			}
			if oneOf(searchFunctions, name) {
				c.Search[name] = forBash(p.functions[name])
			} else {
				c.Command, found = p.functions[name]+"\n"+c.Command, true
			}
			delete(p.functions, name)
		}
	}
	return c
}

// calledIn returns the names that a script visibly calls.
func calledIn(script string) map[string]bool {
	t, called := parse(script), map[string]bool{}
	for _, stmt := range t.stmts {
		for node := range syntax.Preorder(stmt) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				name, _ := t.constant(call.Args[0])
				called[name] = true
			}
		}
	}
	return called
}
