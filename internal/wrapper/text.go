package wrapper

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// carriageReturn stands in for one, which the parser would drop before a newline.
const carriageReturn = "\U0010FFFD"

// text is a parsed script. One that does not parse has no statements.
type text struct {
	source string
	stmts  []*syntax.Stmt
}

func parse(script string) text {
	t := text{source: strings.ReplaceAll(script, "\r", carriageReturn)}
	if file, err := syntax.NewParser().Parse(strings.NewReader(t.source), ""); err == nil && !strings.Contains(script, carriageReturn) {
		t.stmts = file.Stmts
	}
	return t
}

// of returns a statement as a line of its own, with its here-documents.
func (text) of(stmt *syntax.Stmt) string {
	var b strings.Builder
	_ = syntax.NewPrinter().Print(&b, stmt) // a builder cannot fail
	return strings.ReplaceAll(strings.TrimSuffix(b.String(), "\n"), carriageReturn, "\r")
}

// constant returns a word's value, if it has no expansion.
func (text) constant(w *syntax.Word) (string, bool) {
	for node := range syntax.Preorder(w) {
		switch node.(type) {
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			return "", false
		}
	}
	fields, err := expand.Fields(&expand.Config{}, w) // with no configuration it neither globs nor runs
	if err != nil || len(fields) != 1 {
		return "", false
	}
	return strings.ReplaceAll(fields[0], carriageReturn, "\r"), true
}

// arguments returns those of a plain command, or nil if one is not constant.
func (t text) arguments(stmt *syntax.Stmt) (args []string) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || stmt.Background || stmt.Negated {
		return nil
	}
	for _, w := range call.Args {
		arg, ok := t.constant(w)
		if !ok {
			return nil
		}
		args = append(args, arg)
	}
	return args
}

// name returns what a call runs, past any `builtin` or `command`, and its arguments.
func (t text) name(call *syntax.CallExpr) (name string, args []*syntax.Word) {
	for args = call.Args; len(args) > 0 && (len(args) == len(call.Args) || oneOf("builtin command", name)); args = args[1:] {
		name, _ = t.constant(args[0])
	}
	return name, args
}

// target returns the file of a statement's only redirection, if that has one of the operators.
func (t text) target(stmt *syntax.Stmt, operators ...syntax.RedirOperator) (file string) {
	if len(stmt.Redirs) == 1 && stmt.Redirs[0].N == nil && slices.Contains(operators, stmt.Redirs[0].Op) {
		file, _ = t.constant(stmt.Redirs[0].Word)
	}
	return file
}

// links splits a list at its &&, and keeps each `|| true` with the command before it.
func links(stmt *syntax.Stmt) []*syntax.Stmt {
	list, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || stmt.Background || stmt.Negated || len(stmt.Redirs) > 0 {
		return []*syntax.Stmt{stmt}
	}
	switch fallback := (text{}).arguments(list.Y); {
	case list.Op == syntax.AndStmt:
		return append(links(list.X), list.Y)
	case list.Op == syntax.OrStmt && len(fallback) == 1 && oneOf("true :", fallback[0]) && len(list.Y.Redirs) == 0:
		all := links(list.X)
		all[len(all)-1] = &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: all[len(all)-1], Y: list.Y}}
		return all
	}
	return []*syntax.Stmt{stmt}
}

func oneOf(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
