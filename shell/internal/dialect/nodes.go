package dialect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The functions here read the syntax tree for both the finder and the rewriter.

const (
	digits = "0123456789"
	blanks = " \t\n"
)

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

func is[T syntax.Node](node syntax.Node) bool {
	_, ok := node.(T)
	return ok
}

// in tells whether word is in a list that white space separates.
func in(list, word string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

func isHereDocument(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }

func isPipe(cmd syntax.Command) bool {
	b, ok := cmd.(*syntax.BinaryCmd)
	return ok && (b.Op == syntax.Pipe || b.Op == syntax.PipeAll)
}

// holds tells whether a node of type T lies anywhere in one of nodes.
func holds[T syntax.Node, N syntax.Node](nodes ...N) bool {
	for _, root := range nodes {
		for node := range syntax.Preorder(root) {
			if is[T](node) {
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
	copied := *w
	return hasWildcard(bare(w)) || syntax.SplitBraces(&copied)
}

func hasWildcard(text string) bool {
	_, class, _ := strings.Cut(text, "[")
	return strings.ContainsAny(text, "*?") || strings.Contains(class, "]")
}

// dottedWildcards tells whether globs have a name with a wildcard that begins
// with a dot, and one that does not.
func dottedWildcards(globs string) (dotted, other bool) {
	for name := range strings.FieldsFuncSeq(globs, func(r rune) bool { return strings.ContainsRune("/"+blanks, r) }) {
		if !hasWildcard(name) {
			continue
		}
		inBraces := name[0] == '{' && (strings.Contains(name, "{.") || strings.Contains(name, ",."))
		dotted = dotted || name[0] == '.' || inBraces
		other = other || name[0] != '.'
	}
	return dotted, other
}

// FindsHidden tells whether any of the globs asks for names that begin with a dot.
func FindsHidden(globs string) bool {
	dotted, _ := dottedWildcards(globs)
	return dotted
}

// givesFields tells whether a word of this parent is split and globbed.
func givesFields(parent syntax.Node, w *syntax.Word) bool {
	switch parent := parent.(type) {
	case *syntax.CallExpr, *syntax.WordIter:
		return true
	case *syntax.ArrayElem:
		return parent.Index == nil
	case *syntax.Assign:
		return parent.Name == nil && parent.Value == w
	}
	return false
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

// guardedList returns the "${a[@]}" of a word ${a[@]+"${a[@]}"}, or the "$@" of
// ${1+"$@"}. Old shells needed these for an empty list under `set -u`.
func guardedList(w *syntax.Word) *syntax.Word {
	if len(w.Parts) != 1 {
		return nil
	}
	guard, ok := w.Parts[0].(*syntax.ParamExp)
	if !ok || guard.Param == nil || guard.Excl || guard.Exp == nil || guard.Exp.Op != syntax.AlternateUnset || guard.Exp.Word == nil {
		return nil
	}
	list := lone(guard.Exp.Word)
	if list == nil || splits(guard.Exp.Word) {
		return nil
	}
	ofArguments := in("1 @", guard.Param.Value) && list.Param.Value == "@"
	ofArray := guard.Param.Value == list.Param.Value && literalOf(guard.Index) == "@" && literalOf(list.Index) == "@"
	if !ofArguments && !ofArray {
		return nil
	}
	return guard.Exp.Word
}

// lone returns the plain expansion that is all of a word, quoted or not.
func lone(w *syntax.Word) *syntax.ParamExp {
	if len(w.Parts) != 1 {
		return nil
	}
	if q, ok := w.Parts[0].(*syntax.DblQuoted); ok {
		return lone(word(q.Parts...))
	}
	if p, ok := w.Parts[0].(*syntax.ParamExp); ok && p.Param != nil && isPlain(p) {
		return p
	}
	return nil
}

// parameters returns the expansions in a node, but for those in substitutions.
func parameters(root syntax.Node) (found []*syntax.ParamExp) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil {
			found = append(found, p)
		}
		return !is[*syntax.CmdSubst](node)
	})
	return found
}

func named(name string) func(*syntax.ParamExp) bool {
	return func(p *syntax.ParamExp) bool { return p.Param.Value == name }
}

// unquoted returns a word's expansions that stand outside quotes.
func unquoted(w *syntax.Word) (found []*syntax.ParamExp) {
	for _, part := range w.Parts {
		if p, ok := part.(*syntax.ParamExp); ok && p.Param != nil {
			found = append(found, p)
		}
	}
	return found
}

// isUnquoted tells whether a word has expansions and plain text, and no quotes.
func isUnquoted(w *syntax.Word) bool {
	return splits(w) && !slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		if lit, ok := part.(*syntax.Lit); ok {
			return strings.Contains(lit.Value, `\`)
		}
		return !is[*syntax.ParamExp](part) && !is[*syntax.CmdSubst](part)
	})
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

// mayFail tells whether a node is an operation that some operands make fail.
func mayFail(node syntax.Node) bool {
	b, ok := node.(*syntax.BinaryArithm)
	if !ok || !in("/ % **", b.Op.String()) {
		return false
	}
	return !isNumber(literalOf(b.Y)) || literalOf(b.Y)[0] == '0'
}

// changes tells whether expanding a node can change a variable or end the shell.
func changes(root syntax.Node) bool {
	return expansionHas(root, func(node syntax.Node) bool {
		p, ok := node.(*syntax.ParamExp)
		return assigns(node) || ok && p.Exp != nil && in("= := ? :?", p.Exp.Op.String())
	})
}

// acts tells whether expanding a node can do more than give text.
func acts(root syntax.Node) bool {
	return changes(root) || expansionHas(root, mayFail) || expansionHas(root, is[*syntax.ProcSubst])
}

// subtracts tells whether an expression has a minus or a complement.
func subtracts(x syntax.ArithmExpr) bool {
	return expansionHas(x, func(node syntax.Node) bool {
		b, binary := node.(*syntax.BinaryArithm)
		u, unary := node.(*syntax.UnaryArithm)
		return binary && b.Op == syntax.Sub || unary && (u.Op == syntax.Minus || u.Op == syntax.BitNegation)
	})
}

// countsBack tells whether an expansion reads an element by an expression with a
// minus, and so is one for the hook Subscript.
func countsBack(p *syntax.ParamExp) bool {
	if w, ok := p.Index.(*syntax.Word); p.Index == nil || ok && (len(w.Parts) != 1 || !is[*syntax.ArithmExp](w.Parts[0])) {
		return false
	}
	return subtracts(p.Index) && p.Dollar.IsValid() && !p.Length && !changes(p)
}

// expansionHas does not look into command substitutions, which are shells of their own.
func expansionHas(root syntax.Node, test func(syntax.Node) bool) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		found = found || node != nil && test(node)
		return !found && !is[*syntax.CmdSubst](node)
	})
	return found
}
