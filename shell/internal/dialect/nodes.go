package dialect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The functions here read the syntax tree for both the finder and the rewriter.

// in tells whether word is in a list that white space separates.
func in(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

func isHereDocument(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }

func isPipe(cmd syntax.Command) bool {
	b, ok := cmd.(*syntax.BinaryCmd)
	return ok && (b.Op == syntax.Pipe || b.Op == syntax.PipeAll)
}

// holds tells whether a node of type T lies anywhere in one of nodes.
func holds[T syntax.Node, N syntax.Node](nodes ...N) bool {
	for _, root := range nodes {
		for node := range syntax.Preorder(root) {
			if _, ok := node.(T); ok {
				return true
			}
		}
	}
	return false
}

// expands tells whether a word has a part whose text is known only at run time.
func expands(w *syntax.Word) bool {
	return holds[*syntax.ParamExp](w) || holds[*syntax.CmdSubst](w) || holds[*syntax.ArithmExp](w) || holds[*syntax.ProcSubst](w)
}

// bare returns a word's unquoted text, with _ for each other part and for each
// escaped character.
func bare(w *syntax.Word) string {
	var b strings.Builder
	for _, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			b.WriteByte('_')
			continue
		}
		for i := 0; i < len(lit.Value); i++ {
			if lit.Value[i] != '\\' {
				b.WriteByte(lit.Value[i])
			} else {
				b.WriteByte('_')
				i++
			}
		}
	}
	return b.String()
}

// multiplies tells whether a word has a glob or braces.
func multiplies(w *syntax.Word) bool {
	text, copied := bare(w), *w
	_, class, _ := strings.Cut(text, "[")
	return strings.ContainsAny(text, "*?") || strings.Contains(class, "]") || syntax.SplitBraces(&copied)
}

// constant returns the one argument that a word always gives.
func constant(w *syntax.Word) (string, bool) {
	if w == nil {
		return "", true
	}
	if expands(w) || multiplies(w) || strings.HasPrefix(bare(w), "~") {
		return "", false
	}
	text, err := expand.Literal(nil, w)
	return text, err == nil
}

// nameOf returns the name that a statement calls, or "".
func nameOf(cmd syntax.Command) (name string) {
	if call, ok := cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		name, _ = constant(call.Args[0])
	}
	return name
}

// literalOf returns the text of an arithmetic expression that is one plain word.
func literalOf(x syntax.ArithmExpr) string {
	if w, ok := x.(*syntax.Word); ok {
		return w.Lit()
	}
	return ""
}

// isList tells whether a parameter stands for all of an array, or of the arguments.
func isList(p *syntax.ParamExp) bool {
	return in("@ *", p.Param.Value) || in("@ *", literalOf(p.Index)) || p.Names != 0
}

// isPlain tells whether an expansion gives the parameter's value as it is.
func isPlain(p *syntax.ParamExp) bool {
	return !p.Excl && !p.Length && p.Slice == nil && p.Repl == nil && p.Exp == nil
}

// chooses tells whether an expansion uses its operand only in some cases, as ${a:-b} does.
func chooses(p *syntax.ParamExp) bool {
	return p.Exp != nil && in("- :- = := + :+ ? :?", p.Exp.Op.String())
}

// isAllArguments recognises ${1+"$@"}, an old way to write "$@".
func isAllArguments(p *syntax.ParamExp) bool {
	if p.Param.Value != "1" || p.Exp == nil || p.Exp.Op != syntax.AlternateUnset || p.Exp.Word == nil || len(p.Exp.Word.Parts) != 1 {
		return false
	}
	quoted, ok := p.Exp.Word.Parts[0].(*syntax.DblQuoted)
	if !ok || len(quoted.Parts) != 1 {
		return false
	}
	all, ok := quoted.Parts[0].(*syntax.ParamExp)
	return ok && all.Param.Value == "@" && isPlain(all)
}

// splits tells whether a word has an unquoted expansion.
func splits(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.ParamExp:
			return !part.Length && !in("? # $ !", part.Param.Value)
		case *syntax.CmdSubst:
			return true
		}
		return false
	})
}

// assigns tells whether an arithmetic operator changes its left operand.
func assigns(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.UnaryArithm:
		return node.Op == syntax.Inc || node.Op == syntax.Dec
	case *syntax.BinaryArithm:
		return strings.HasSuffix(node.Op.String(), "=") && !in("== != <= >=", node.Op.String())
	}
	return false
}

// acts tells whether expanding a node can change a variable or fail. It does not
// look into command substitutions, which are shells of their own.
func acts(root syntax.Node) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.ProcSubst:
			found = true
		case *syntax.ParamExp:
			found = found || node.Exp != nil && in("= := ? :?", node.Exp.Op.String())
		case *syntax.BinaryArithm:
			found = found || in("/ % **", node.Op.String())
		}
		found = found || assigns(node)
		return !found
	})
	return found
}
