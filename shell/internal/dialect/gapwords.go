package dialect

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

func (f *finder) word(w *syntax.Word) {
	text := bare(w)
	switch parent := f.parent().(type) {
	case *syntax.Redirect:
		if isHereDocument(parent) {
			return
		}
	case *syntax.UnaryTest, *syntax.BinaryTest, *syntax.ParenTest, *syntax.TestClause:
		f.require(!strings.HasPrefix(text, "~") || text == "~" || text[1] == '/', "`~name` in `[[ ]]`")
	case *syntax.Assign:
		f.require(!strings.Contains(text, ":~+") && !strings.Contains(text, ":~-"), "`~+` or `~-`")
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.BinaryArithm, *syntax.UnaryArithm, *syntax.ParenArithm, *syntax.CStyleLoop, *syntax.LetClause:
		f.arithmetic(w)
	}
	if givesFields(f.parent(), w) {
		f.fields(w)
	}
	f.require(!strings.Contains(text, "$") || !strings.Contains(f.script.source(w), "$\\\n"), "a continued line after `$`")
	f.note(hasTilde, strings.Contains(text, "~"))
	if prefix, _, _ := strings.Cut(text, "/"); strings.HasPrefix(prefix, "~") {
		f.require(strings.IndexAny(prefix, "+-"+digits) != 1 && !strings.Contains(prefix, ":"), "`"+prefix+"`")
	}
}

func (f *finder) parameter(p *syntax.ParamExp) {
	form := "`" + f.script.source(p) + "`"
	if p.Param == nil || p.Names != 0 || len(p.Param.Value) > 1 && p.Param.Value[0] == '0' {
		f.require(false, form)
		return
	}
	name := p.Param.Value
	f.mentions(name)
	f.subscript(name, p.Index)
	f.special(p, form)
	if p.Index != nil && isList(p) {
		f.array(p, form)
	} else if !f.isMap(name) && f.mayBeNegative(p.Index) {
		// For a subscript before the start, the interpreter drops the whole command.
		f.require(countsBack(p), "a subscript that may be negative")
	}
	if f.isGuardedList(p) {
		return
	}
	if f.enclosing(chooses) != nil {
		f.require(!p.Excl && (!isList(p) || f.quoted()), form+" in a default value")
	}
	if isList(p) && !p.Length {
		f.list(p, form)
	}
	// Bash expands a program's redirections after it has forked, so only the program fails.
	if within[*syntax.Redirect](f) && !f.exitsOnError && !chooses(p) && syntax.ValidName(name) {
		f.needs(name)
	}
	if p.Excl {
		f.indirection(p, form)
	}
	switch {
	case p.Slice != nil:
		f.slice(p, form)
	case p.Repl != nil:
		f.replacement(p, form)
	case p.Exp == nil:
	case chooses(p):
		f.operand(p, form)
	case p.Exp.Op == syntax.OtherParamOps:
		f.require(p.Exp.Word.Lit() == "Q" && !isList(p), form)
	case in("^ ^^ , ,,", p.Exp.Op.String()):
		f.require(p.Exp.Word == nil && !f.mayHave(name, func(value string) bool { return !utf8.ValidString(value) }), form)
		f.note(countsWideCharacters, f.mayHave(name, func(value string) bool { return !builtin.IsASCII(value) }))
	default:
		f.matches(word(variable(name)), p.Exp.Word)
		f.require(p.Exp.Word == nil || !acts(p.Exp.Word) && !holds[*syntax.CmdSubst](p.Exp.Word), form)
		// The shortest suffix of several lines is mended only for one value.
		f.require(!isList(p) || p.Exp.Op != syntax.RemSmallSuffix || !f.mayHave(name, containing("\n")), form)
	}
}

// isGuardedList tells whether an expansion is, or lies in, a word that the
// rewriter replaces by a plain list.
func (f *finder) isGuardedList(p *syntax.ParamExp) bool {
	for i, node := range f.above {
		if w, ok := node.(*syntax.Word); ok && guardedList(w) != nil && givesFields(f.above[i-1], w) {
			return slices.Contains(parameters(w), p)
		}
	}
	return false
}

// list looks at how the values of a list are joined.
func (f *finder) list(p *syntax.ParamExp, form string) {
	_, inDocument := f.ancestor(2).(*syntax.Redirect)
	f.note(splitsJoinedList, inDocument || !isPlain(p) && !f.quoted())
	if q, ok := f.parent().(*syntax.DblQuoted); ok && !isPlain(p) && (p.Param.Value == "*" || literalOf(p.Index) == "*") {
		other := func(o *syntax.ParamExp) bool { return o != p && isList(o) && !o.Length }
		f.require(!slices.ContainsFunc(unquoted(word(q.Parts...)), other), form+" beside another list")
	}
}

// array looks at an expansion of a whole array.
func (f *finder) array(p *syntax.ParamExp, form string) {
	u := f.use(p.Param.Value)
	u.listed = u.listed || !p.Length
	// The interpreter lets only "${a[@]}" as a whole argument pass `set -u`.
	w, _ := f.ancestor(2).(*syntax.Word)
	if whole := w != nil && lone(w) == p && literalOf(p.Index) == "@" && givesFields(f.ancestor(3), w); !whole && !chooses(p) {
		f.needs(p.Param.Value)
	}
	// If there is no such array, the interpreter gives one empty field for these.
	if p.Excl || chooses(p) && strings.HasSuffix(p.Exp.Op.String(), "+") {
		f.require(!f.quoted() || f.isSet(p.Param.Value) || u.values != nil || within[*syntax.FuncDecl](f), form)
	}
}

func (f *finder) indirection(p *syntax.ParamExp, form string) {
	f.require(p.Slice == nil && p.Repl == nil && (p.Exp == nil || chooses(p) && !isList(p)) && (p.Index == nil || isList(p)), form)
	isSpecial := func(name string) bool { return in("0 - !", name) || isComputed(name) }
	f.require(p.Index != nil || p.Param.Value != "?" && !f.mayHave(p.Param.Value, isSpecial), form)
}

func (f *finder) slice(p *syntax.ParamExp, form string) {
	f.require(p.Slice.Offset != nil && !strings.HasSuffix(form, ":}`"), form)
	f.require(!isList(p) || !acts(p), form) // the interpreter evaluates it twice
	f.arithmeticName(p.Slice.Offset)
	f.arithmeticName(p.Slice.Length)
	if f.mayBeNegative(p.Slice.Length) {
		// It is an error for a list, and for a substring that would end before it begins.
		f.require(!isList(p) && !f.mayHave(p.Param.Value, func(value string) bool { return endsTooSoon(p.Slice, value) }), form)
	}
}

func (f *finder) replacement(p *syntax.ParamExp, form string) {
	from, to := p.Repl.Orig, p.Repl.With
	f.matches(word(variable(p.Param.Value)), from)
	// The interpreter lets an unset variable match as an empty one.
	f.require(from != nil && (isList(p) || strings.Trim(bare(from), "#%*") != ""), form)
	// An & in the replacement, or in a variable there, stands for the match.
	f.require(to == nil || !strings.ContainsAny(bare(to), "&~") && !splits(to) && !acts(to) && !holds[*syntax.CmdSubst](to), form)
}

// special looks at the parameters that the shell keeps itself.
func (f *finder) special(p *syntax.ParamExp, form string) {
	switch p.Param.Value {
	case "#":
		f.require(p.Exp == nil && p.Repl == nil && p.Slice == nil, form)
	case "!":
		f.note(readsJobID, true)
	case "_":
		f.require(f.lastArgument && !within[*syntax.FuncDecl](f) && !within[*syntax.WhileClause](f) && !within[*syntax.ForClause](f), "`$_` after anything but a simple command")
	case "BASH_SOURCE":
		f.require(f.script.File != "" && !p.Excl && !p.Length && (p.Index == nil || literalOf(p.Index) == "0"), form)
	case "LINENO":
		stmt := f.innermostStatement()
		f.require(stmt.Pos().Line() == stmt.End().Line() && !f.inSubshell(), "LINENO in a command of several lines")
	case "?":
		f.require(!f.followsSubstitution(p), "`$?` after a substitution in the same command")
	}
}

// followsSubstitution tells whether bash has set $? by a substitution just before
// an expansion: in its own command, or in the head of a `for` or `case` that it begins.
func (f *finder) followsSubstitution(p *syntax.ParamExp) bool {
	var command syntax.Node = f.innermostStatement()
	for _, node := range slices.Backward(f.above) {
		switch node := node.(type) {
		case *syntax.ForClause:
			if len(node.Do) > 0 && node.Do[0].Pos() == f.innermostStatement().Pos() {
				command = node.Loop
			}
		case *syntax.CaseClause:
			begins := func(item *syntax.CaseItem) bool {
				return len(item.Stmts) > 0 && item.Stmts[0].Pos() == f.innermostStatement().Pos()
			}
			if slices.ContainsFunc(node.Items, begins) {
				command = node.Word
			}
		}
	}
	for _, root := range []syntax.Node{f.innermostStatement(), command} {
		for node := range syntax.Preorder(root) {
			if is[*syntax.CmdSubst](node) && !node.End().After(p.Pos()) {
				return true
			}
		}
	}
	return false
}

// operand looks at the word of ${a:-word} and its like. The interpreter loses
// its quotes, and expands it whether or not it is used.
func (f *finder) operand(p *syntax.ParamExp, form string) {
	op := p.Exp.Op.String()
	f.require(!isList(p) || in("- :- + :+", op), form)
	if in("= :=", op) {
		f.writes(p.Param.Value)
	} else if in("? :?", op) {
		f.use(p.Param.Value).checked = true
	}
	w := p.Exp.Word
	if w == nil {
		return
	}
	f.require(!acts(w), form)
	inPattern := f.enclosing(func(outer *syntax.ParamExp) bool { return !chooses(outer) }) != nil
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			f.require(!strings.ContainsAny(part.Value, `\'`), form)
		case *syntax.SglQuoted:
			f.require(f.unsplit(), form)
		case *syntax.DblQuoted:
			f.require(f.unsplit() || f.quoted() && !inPattern && !hasEscape(part), form)
		}
	}
}

func hasEscape(q *syntax.DblQuoted) bool {
	return slices.ContainsFunc(q.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, `\`)
	})
}
