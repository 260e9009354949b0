package dialect

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The functions here tell the finder where the current node lies.

func (f *finder) parent() syntax.Node { return f.ancestor(1) }

func (f *finder) ancestor(generations int) syntax.Node {
	if len(f.above) < generations {
		return nil
	}
	return f.above[len(f.above)-generations]
}

// within tells whether the current node lies in one of type T.
func within[T syntax.Node](f *finder) bool { return slices.ContainsFunc(f.above, is[T]) }

// forks tells whether what lies in a node runs in a subshell.
func forks(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
		return true
	case *syntax.BinaryCmd:
		return isPipe(node)
	case *syntax.Stmt:
		return node.Background
	}
	return false
}

func (f *finder) inSubshell() bool { return f.Subshell || slices.ContainsFunc(f.above, forks) }

// inLoopBody tells whether a jump from here reaches a loop of this shell by way
// of statements that the rewriter can guard.
func (f *finder) inLoopBody() (found bool) {
	for i, node := range slices.Backward(f.above) {
		var condition []*syntax.Stmt
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.File:
			return found
		case *syntax.IfClause:
			condition = node.Cond
		case *syntax.WhileClause:
			condition = node.Cond
		case *syntax.CaseItem:
			if node.Op == syntax.Fallthrough || node.Op == syntax.Resume {
				return false
			}
		case *syntax.Stmt:
			if node.Negated {
				return false
			}
		}
		if forks(node) {
			return found
		}
		if slices.ContainsFunc(condition, func(s *syntax.Stmt) bool { return s == f.above[i+1] }) {
			return false
		}
		switch node.(type) {
		case *syntax.WhileClause, *syntax.ForClause:
			found = true
		}
	}
	return found
}

// mayBeInFunction is also true of text for eval or source, whose caller is not known.
func (f *finder) mayBeInFunction() bool {
	return f.Running || within[*syntax.FuncDecl](f) || within[*syntax.File](f)
}

// enclosing returns the nearest expansion of a kind in whose operand the current
// node lies, within this shell.
func (f *finder) enclosing(kind func(*syntax.ParamExp) bool) *syntax.ParamExp {
	for _, node := range slices.Backward(f.above) {
		if p, ok := node.(*syntax.ParamExp); ok && kind(p) {
			return p
		} else if is[*syntax.Stmt](node) {
			break
		}
	}
	return nil
}

// quoted tells whether the current expansion is in double quotes or a here-document.
func (f *finder) quoted() bool {
	for _, node := range slices.Backward(f.above) {
		switch node := node.(type) {
		case *syntax.DblQuoted:
			return true
		case *syntax.Redirect:
			return isHereDocument(node)
		case *syntax.Stmt:
			return false
		}
	}
	return false
}

// unsplit tells whether the current expansion is the unquoted value of a plain assignment.
func (f *finder) unsplit() bool {
	a, ok := f.ancestor(2).(*syntax.Assign)
	return ok && a.Name != nil && a.Value == f.parent()
}

func (f *finder) innermostStatement() *syntax.Stmt {
	for _, node := range slices.Backward(f.above) {
		if stmt, ok := node.(*syntax.Stmt); ok {
			return stmt
		}
	}
	return nil
}
