package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// bashVariables are set or obeyed by bash and not by the shell, as are those
// that begin with BASH or COMP_, but for ownVariables.
const (
	bashVariables = `SECONDS EPOCHSECONDS EPOCHREALTIME FUNCNAME FUNCNEST GROUPS DIRSTACK SHELLOPTS HISTCMD COPROC
		TIMEFORMAT GLOBIGNORE EXECIGNORE POSIXLY_CORRECT TMOUT PS4`
	ownVariables = "BASH BASH_VERSION BASH_VERSINFO BASH_REMATCH BASH_SOURCE"
)

// IsBashVariable tells whether only real bash has this variable.
func IsBashVariable(name string) bool {
	return in(bashVariables, name) || (strings.HasPrefix(name, "BASH") || strings.HasPrefix(name, "COMP_")) && !in(ownVariables, name)
}

func (f *finder) mentions(name string) { f.require(!IsBashVariable(name), "the variable "+name) }

// reads notes a variable that bash reads only in some cases and the interpreter
// always, or the other way round.
func (f *finder) reads(name string) {
	if f.written[name] == 0 && !f.variable(name).IsSet() && !in("HOME PWD PATH RANDOM @ * # ? $ 0", name) {
		f.traits[mayReadUnset] = true
	}
}

func (f *finder) word(w *syntax.Word) {
	text := bare(w)
	switch parent := f.parent().(type) {
	case *syntax.Redirect:
		if isHereDocument(parent) {
			return
		}
		f.require(!holds[*syntax.ParamExp](w) || parent.Op == syntax.WordHdoc || !strings.Contains(f.script.source(w), "@"), "a list as a redirection's file")
	case *syntax.CallExpr, *syntax.WordIter:
		f.fields(w, text)
	case *syntax.ArrayElem:
		if parent.Index == nil {
			f.fields(w, text)
		}
	case *syntax.Assign:
		if parent.Name == nil {
			f.fields(w, text)
		}
		f.require(!strings.Contains(text, ":~") || !strings.Contains(text, ":~+") && !strings.Contains(text, ":~-"), "`~+` or `~-`")
	case *syntax.CaseItem:
		f.pattern(w)
	case *syntax.BinaryTest:
		if in("= == !=", parent.Op.String()) && parent.Y == w {
			f.pattern(w)
		} else if isComparison(parent.Op) && syntax.ValidName(w.Lit()) {
			f.arithmetic(w)
		}
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.BinaryArithm, *syntax.UnaryArithm, *syntax.ParenArithm, *syntax.CStyleLoop, *syntax.LetClause:
		f.arithmetic(w)
	}
	tilde, _, _ := strings.Cut(text, "/")
	f.require(len(tilde) < 2 || tilde[0] != '~' || !strings.ContainsAny(tilde[1:2], "+-:0123456789") && !strings.Contains(tilde, ":"), "`"+tilde+"`")
}

// fields looks at a word that is split and globbed.
func (f *finder) fields(w *syntax.Word, text string) {
	f.traits[splitsWords] = f.traits[splitsWords] || splits(w)
	name, value, _ := strings.Cut(text, "=")
	f.require(!syntax.ValidName(name) || !strings.HasPrefix(value, "~") && !strings.Contains(value, ":~"), "`~` after `=` in an argument")
	if !multiplies(w) {
		return
	}
	f.pattern(w)
	// The interpreter folds dir/.. as text, which is wrong if dir is a link.
	f.require(!strings.ContainsAny(text, "*?[") || !slices.Contains(strings.Split(text, "/"), ".."), "a glob with `..`")
	braced := *w
	if !syntax.SplitBraces(&braced) {
		return
	}
	const form = "this form of braces"
	f.require(!strings.Contains(text, "~") || strings.LastIndex(text, "~") == 0 && strings.HasPrefix(text, "~/"), form)
	var before syntax.WordPart
	for _, part := range braced.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			f.require(!strings.ContainsAny(part.Value, `{}\`), form)
		case *syntax.BraceExp:
			short, _ := before.(*syntax.ParamExp)
			f.require((short == nil || !short.Short) && f.plainBraces(part, len(strings.Trim(text, "{},")) > 0 && text[0] != '{'), form)
		}
		if lit, ok := part.(*syntax.Lit); !ok || lit.Value != "" {
			before = part
		}
	}
}

// plainBraces accepts a range of numbers or of letters, or a list of plain words.
func (f *finder) plainBraces(b *syntax.BraceExp, prefixed bool) bool {
	for i, element := range b.Elems {
		text := element.Lit()
		if _, err := strconv.ParseUint(text, 10, 31); b.Sequence && (err != nil || i == 2 && text[0] == '0') {
			const lower = "abcdefghijklmnopqrstuvwxyz"
			if i == 2 || len(text) != 1 || !strings.Contains(lower, text) && !strings.Contains(lower, strings.ToLower(text)) ||
				strings.Contains(lower, text) != strings.Contains(lower, b.Elems[0].Lit()) {
				return false
			}
		}
		if empty := !slices.ContainsFunc(element.Parts, func(p syntax.WordPart) bool { l, ok := p.(*syntax.Lit); return !ok || l.Value != "" }); empty && !prefixed || expands(element) {
			return false
		}
		for _, part := range element.Parts {
			if inner, ok := part.(*syntax.BraceExp); ok && !f.plainBraces(inner, prefixed) {
				return false
			}
		}
	}
	return true
}

// pattern accepts brackets that hold only plain characters, ranges and classes.
func (f *finder) pattern(w *syntax.Word) {
	if w == nil {
		return
	}
	text := bare(w)
	f.require(!strings.Contains(text, "("), "an extended glob")
	for _, class := range strings.Fields("alnum alpha blank digit lower upper space xdigit") {
		text = strings.ReplaceAll(text, "[:"+class+":]", "c")
	}
	for _, rest := range strings.Split(text, "[")[1:] {
		set, _, closed := strings.Cut(rest, "]")
		set = strings.TrimPrefix(strings.TrimPrefix(set, "!"), "^")
		plain := closed && set != "" && !strings.ContainsAny(set, "/^:=") && w.Lit() != "" && !strings.Contains(w.Lit(), `\`) || closed && set != "" && !strings.ContainsAny(set, "_/^:=")
		for i := 1; i < len(set)-1; i++ {
			plain = plain && (set[i] != '-' || set[i-1] <= set[i+1] && set[i-1] != '-')
		}
		f.require(plain, "this form of brackets in a pattern")
	}
}

// arithmetic looks at an operand.
func (f *finder) arithmetic(w *syntax.Word) {
	f.require(!holds[*syntax.SglQuoted](w) && !strings.Contains(w.Lit(), `\`), "quotes in arithmetic")
	if within[*syntax.LetClause](f) {
		f.require(!strings.Contains(f.script.source(w), "BASH") && !strings.Contains(f.script.source(w), "SECONDS"), "one of bash's own variables")
	}
	name := w.Lit()
	if !syntax.ValidName(name) {
		return
	}
	f.require(!in("LINENO _", name), "the variable "+name+" in arithmetic")
	f.mentions(name)
	b, _ := f.parent().(*syntax.BinaryArithm)
	if b == nil || b.Op != syntax.Assgn || b.X != w {
		f.reads(name)
	}
	if assigns(f.parent()) && (b == nil || b.X == w) {
		f.writes(name, nil)
	}
}

// subscript accepts one that can be evaluated twice, and is read as bash reads it.
func (f *finder) subscript(array string, index syntax.ArithmExpr) {
	if index == nil {
		return
	}
	_, isWord := index.(*syntax.Word)
	f.require(!acts(index) && !holds[*syntax.CmdSubst](index) && (isWord || !f.isMap(array)), "this form of subscript")
	f.require(f.isMap(array) || !holds[*syntax.SglQuoted](index), "quotes in arithmetic")
	// For a subscript before the start, the interpreter drops the whole command.
	if source := f.script.source(index); strings.Contains(source, "-") && !f.isMap(array) {
		f.require(source == "-1" && f.filled[array] > 0 && f.filled[array] == f.written[array], "a subscript that may be negative")
	}
	if name := literalOf(index); syntax.ValidName(name) && !f.isMap(array) {
		f.mentions(name)
		f.reads(name)
	}
}

func (f *finder) parameter(p *syntax.ParamExp) {
	form := "`" + f.script.source(p) + "`"
	if p.Param == nil {
		f.require(false, form)
		return
	}
	name := p.Param.Value
	f.mentions(name)
	f.subscript(name, p.Index)
	f.special(p, form)
	if isList(p) && !p.Length && p.Index != nil {
		f.listed = append(f.listed, name)
	}
	if isAllArguments(p) || slices.ContainsFunc(f.above, func(n syntax.Node) bool { q, ok := n.(*syntax.ParamExp); return ok && isAllArguments(q) }) {
		return
	}
	if outer := f.choice(); outer != nil {
		f.require(!isList(p) || f.quoted(), form+" in a default value")
		if !chooses(p) {
			f.reads(name)
		}
	}
	f.traits[splitsJoinedList] = f.traits[splitsJoinedList] || isList(p) && !isPlain(p) && !p.Length && !f.quoted()
	f.require(!p.Excl || p.Slice == nil && p.Repl == nil && (p.Exp == nil || chooses(p) && !isList(p)) && (p.Index == nil || isList(p)), form)
	f.require(p.Names == 0 || name[0] != '_' && !strings.HasPrefix("BASH", name), form)
	switch {
	case p.Slice != nil:
		f.require(p.Slice.Offset != nil && !strings.HasSuffix(form, ":}`"), form)
		if isList(p) {
			f.require(!strings.Contains(form, "-") && (p.Index != nil || literalOf(p.Slice.Offset) != "0"), form)
		}
	case p.Repl != nil:
		f.pattern(p.Repl.Orig)
		// An & in the replacement, or in a variable there, stands for the match.
		with := p.Repl.With
		f.require(p.Repl.Orig != nil && (with == nil || !strings.ContainsAny(bare(with), "&~") && !splits(with) && !acts(with) && !holds[*syntax.CmdSubst](with)), form)
	case p.Exp == nil:
	case chooses(p):
		f.operand(p, form)
	case p.Exp.Op == syntax.OtherParamOps:
		f.require(p.Exp.Word.Lit() == "Q" && !isList(p), form)
	case in("^ ^^ , ,,", p.Exp.Op.String()):
		f.require(p.Exp.Word == nil, form)
	default:
		f.pattern(p.Exp.Word)
		f.require(p.Exp.Word == nil || !acts(p.Exp.Word) && !holds[*syntax.CmdSubst](p.Exp.Word), form)
	}
}

// special looks at the parameters that the shell keeps itself.
func (f *finder) special(p *syntax.ParamExp, form string) {
	switch p.Param.Value {
	case "!":
		f.traits[readsJobID] = true
	case "_":
		f.require(f.lastArgument && !within[*syntax.FuncDecl](f) && !within[*syntax.WhileClause](f) && !within[*syntax.ForClause](f), "`$_` after anything but a simple command")
	case "BASH_SOURCE":
		f.require(f.script.File != "" && !p.Excl && !p.Length && (p.Index == nil || literalOf(p.Index) == "0"), form)
	case "LINENO":
		stmt := f.innermostStatement()
		f.require(stmt.Pos().Line() == stmt.End().Line() && !f.inSubshell(), "LINENO in a command of several lines")
	case "?":
		// Bash updates it after each substitution within one command.
		for node := range syntax.Preorder(f.innermostStatement()) {
			if _, ok := node.(*syntax.CmdSubst); ok && !node.End().After(p.Pos()) {
				f.require(false, "`$?` after a substitution in the same command")
			}
		}
	}
}

// operand looks at the word of ${a:-word} and its like. The interpreter loses
// its quotes, and expands it whether or not it is used.
func (f *finder) operand(p *syntax.ParamExp, form string) {
	f.require(!isList(p) || in("- :- + :+", p.Exp.Op.String()), form)
	if in("= :=", p.Exp.Op.String()) {
		f.writes(p.Param.Value, nil)
	}
	w := p.Exp.Word
	if w == nil {
		return
	}
	f.require(!acts(w), form)
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			f.require(!strings.ContainsAny(part.Value, `\'`), form)
		case *syntax.SglQuoted:
			f.require(f.unsplit(), form)
		case *syntax.DblQuoted:
			f.require(f.quoted() || f.unsplit(), form)
		}
	}
}

// choice returns the expansion in whose operand the current node lies, within this shell.
func (f *finder) choice() *syntax.ParamExp {
	for _, node := range slices.Backward(f.above) {
		if p, ok := node.(*syntax.ParamExp); ok && chooses(p) {
			return p
		} else if _, ok := node.(*syntax.Stmt); ok {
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
	if len(f.above) < 2 {
		return false
	}
	a, ok := f.above[len(f.above)-2].(*syntax.Assign)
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
