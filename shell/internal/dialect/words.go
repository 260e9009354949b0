package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// fields rewrites words that are split and globbed.
func (r rewriter) fields(words []*syntax.Word) {
	for _, w := range words {
		if list := guardedList(w); list != nil {
			w.Parts = list.Parts
		}
		var check []syntax.WordPart
		if splits(w) || hasWildcard(bare(w)) {
			check = append(check, inline(Split, literal(strconv.FormatBool(splits(w))), word(globText(w)...)))
		}
		w.Parts = append(r.parts(w.Parts), check...)
	}
}

// globText returns parts that give a word's text once more. What cannot be
// expanded twice is taken to ask for hidden files, so that none is missed.
func globText(w *syntax.Word) []syntax.WordPart {
	if len(w.Parts) == 1 && splits(w) && (lone(w) == nil || !isRepeatable(lone(w))) {
		return []syntax.WordPart{text(".*")}
	}
	return repeat(w.Parts)
}

func isRepeatable(p *syntax.ParamExp) bool { return isPlain(p) && (p.Index == nil || isList(p)) }

func repeat(parts []syntax.WordPart) (out []syntax.WordPart) {
	for _, part := range parts {
		if q, ok := part.(*syntax.DblQuoted); ok {
			out = append(out, repeat(q.Parts)...)
		} else if p, ok := part.(*syntax.ParamExp); ok && isRepeatable(p) {
			out = append(out, orEmpty(p).Parts...)
		} else if expands(word(part)) {
			out = append(out, text("."))
		} else {
			out = append(out, text(outline(word(part), nil)))
		}
	}
	return out
}

// orEmpty returns a word that gives a parameter's value, and passes `set -u`.
func orEmpty(p *syntax.ParamExp) *syntax.Word {
	return word(joined(&syntax.ParamExp{Param: &syntax.Lit{Value: p.Param.Value}, Index: p.Index, Exp: &syntax.Expansion{Op: syntax.DefaultUnset}}))
}

// words rewrites the words in a node that holds no statements of this shell.
func (r rewriter) words(root syntax.Node) {
	fields := map[*syntax.Word]bool{}
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ArrayElem:
			fields[node.Value] = givesFields(node, node.Value)
		case *syntax.Assign:
			fields[node.Value] = givesFields(node, node.Value)
		case *syntax.Word:
			if fields[node] {
				r.fields([]*syntax.Word{node})
			} else {
				node.Parts = r.parts(node.Parts)
			}
			return false
		}
		return true
	})
}

func (r rewriter) parts(parts []syntax.WordPart) (out []syntax.WordPart) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			if part.Dollar {
				part.Dollar, part.Value = false, builtin.DecodeANSIC(part.Value)
			}
		case *syntax.DblQuoted:
			if part.Parts = r.parts(part.Parts); len(part.Parts) == 0 {
				part.Parts = []syntax.WordPart{&syntax.Lit{}} // or it would not count as a field before an expansion
			}
		case *syntax.ArithmExp:
			part.X = r.arithmetic(part.X)
		case *syntax.ProcSubst:
			part.Stmts = r.inSubshell().list(part.Stmts)
		case *syntax.CmdSubst:
			// The interpreter's $(< file) drops the whole command if the file is missing.
			if len(part.Stmts) == 1 && part.Stmts[0].Cmd == nil && len(part.Stmts[0].Redirs) == 1 && part.Stmts[0].Redirs[0].Op == syntax.RdrIn {
				part.Stmts[0].Cmd = hook(Copy).Cmd
			}
			if len(part.Stmts) > 0 {
				part.Stmts = append([]*syntax.Stmt{hook(Substitution)}, r.inSubshell().list(part.Stmts)...)
			}
			if r.guards != nil { // the interpreter expands an operand even when it does not use it
				for _, pattern := range unusedGuards {
					part.Stmts = []*syntax.Stmt{choose(word(r.guards...), "*"+pattern+"*", nil, part.Stmts)}
				}
			}
		case *syntax.ParamExp:
			out = append(out, r.parameter(part)...)
			continue
		}
		out = append(out, part)
	}
	return out
}

// field returns a word that gives one argument, neither split nor globbed.
func (r rewriter) field(x syntax.Node) *syntax.Word {
	out := word(text(""))
	for i, part := range r.parts(x.(*syntax.Word).Parts) {
		lit, isLit := part.(*syntax.Lit)
		switch {
		case !isLit:
			out.Parts = append(out.Parts, joined(part))
		case i == 0 && (lit.Value == "~" || strings.HasPrefix(lit.Value, "~/")):
			out.Parts = append(out.Parts, quoted(variable("HOME")), text(unescape(lit.Value[1:])))
		default:
			out.Parts = append(out.Parts, text(unescape(lit.Value)))
		}
	}
	return out
}

// joined quotes a part, and keeps a list in it from giving several arguments.
func joined(part syntax.WordPart) syntax.WordPart {
	if _, ok := part.(*syntax.SglQuoted); ok {
		return part
	}
	// Within a second pair of quotes the interpreter joins a list with blanks.
	return quoted(quoted(part))
}

func unescape(s string) string {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// pieces returns a pattern's parts as arguments that tell whether they were quoted.
func (r rewriter) pieces(w *syntax.Word) (args []*syntax.Word) {
	for _, part := range w.Parts {
		piece := word(text("-"))
		switch part := part.(type) {
		case *syntax.Lit:
			for rest := part.Value; rest != ""; {
				before, after, _ := strings.Cut(rest, `\`)
				args = append(args, word(text("-"+before)), word(text(Literal+after[:min(1, len(after))])))
				rest = after[min(1, len(after)):]
			}
			continue
		case *syntax.SglQuoted, *syntax.DblQuoted:
			piece = word(text(Literal))
		}
		for _, part := range r.parts([]syntax.WordPart{part}) {
			piece.Parts = append(piece.Parts, joined(part))
		}
		args = append(args, piece)
	}
	return args
}

// arithmetic gives an expression with $ in it to the interpreter as one text,
// since bash puts in the values before it parses.
func (r rewriter) arithmetic(x syntax.ArithmExpr) syntax.ArithmExpr {
	source := r.script.source(x)
	if _, single := x.(*syntax.Word); !single && strings.Contains(source, "$") && !strings.ContainsAny(source, "[\"\\`") && !holds[*syntax.CmdSubst](x) && !strings.Contains(source, "LINENO") {
		if w, err := syntax.NewParser().Document(strings.NewReader(source)); err == nil {
			r.script = &Script{Text: source, File: r.script.File}
			return word(quoted(r.parts(w.Parts)...))
		}
	}
	r.words(x)
	return x
}

// locate points an expansion at the variable that has its value, and returns the
// hooks that must fill that variable first.
func (r rewriter) locate(p *syntax.ParamExp) (before []syntax.WordPart) {
	switch name := &p.Param.Value; {
	case in("0 - _", *name):
		*name = Mark + *name
	case *name == "!":
		*name, before = Value, append(before, inline(JobID))
	case *name == "BASH_SOURCE":
		*name, p.Index, before = Value, nil, append(before, inline(Constant, word(text(r.script.File))))
	// The interpreter has a $0 of its own, which the next two can reach.
	case *name == "#" && p.Excl:
		*name, p.Index, p.Excl, before = Arguments, literal("-1"), false, append(before, inline(Arguments))
	case in("@ *", *name) && p.Slice != nil && strings.IndexAny(literalOf(p.Slice.Offset), digits[1:]) != 0:
		*name, p.Index, before = Arguments, literal(*name), append(before, inline(Arguments))
	case countsBack(p):
		p.Index = word(inline(Subscript, word(text(*name)), word(&syntax.ArithmExp{X: r.arithmetic(p.Index)})), variable(Value))
	case p.Index != nil:
		r.words(p.Index)
	}
	name := p.Param.Value
	if r.guards != nil && !chooses(p) && !isList(p) && p.Dollar.IsValid() && !isComputed(name) && !strings.HasPrefix(name, Mark) {
		before = append(before, inline(Operand, word(text(name)), isSet(p, false), orEmpty(p), word(r.guards...)))
		p.Param, p.Index = &syntax.Lit{Value: StandIn + name}, nil
	}
	return before
}

// parameter returns the parts that stand for an expansion.
func (r rewriter) parameter(p *syntax.ParamExp) []syntax.WordPart {
	before := r.locate(p)
	value := word(quoted(&syntax.ParamExp{Dollar: p.Dollar, Param: p.Param, Index: p.Index}))
	computed := func(hook string, args ...*syntax.Word) []syntax.WordPart {
		return append(before, inline(hook, args...), variable(Value))
	}
	// The interpreter counts characters whatever the locale, and its shortest
	// suffix is wrong for a value of several lines.
	switch scalar := !isList(p) && !p.Excl; {
	case scalar && p.Length:
		if p.Index != nil { // `set -u` lets an unset element pass here
			value = orEmpty(p)
		}
		return computed(Length, value)
	case scalar && p.Slice != nil:
		args := []*syntax.Word{value, word(&syntax.ArithmExp{X: r.arithmetic(p.Slice.Offset)})}
		if p.Slice.Length != nil {
			args = append(args, word(&syntax.ArithmExp{X: r.arithmetic(p.Slice.Length)}))
		}
		return computed(Slice, args...)
	case scalar && p.Exp != nil && p.Exp.Op == syntax.OtherParamOps:
		return computed(Quote, isSet(p, false), value)
	case scalar && p.Exp != nil && p.Exp.Op == syntax.RemSmallSuffix && p.Exp.Word != nil && !strings.HasPrefix(bare(p.Exp.Word), "~"):
		return computed(TrimSuffix, append([]*syntax.Word{value}, r.pieces(p.Exp.Word)...)...)
	}
	if chooses(p) {
		op, kind := p.Exp.Op.String(), "-"
		if strings.HasSuffix(op, "+") {
			kind = "+"
		}
		r.guards = append(slices.Clip(r.guards), text(kind), isSet(p, op[0] == ':').Parts[0], text(";"))
	}
	operands := *p
	operands.Index = nil
	r.words(&operands)
	return append(before, p)
}

// isSet returns a word that gives y if the parameter is set and, if asked, not empty.
func isSet(p *syntax.ParamExp, notEmpty bool) *syntax.Word {
	op := syntax.AlternateUnset
	if notEmpty {
		op = syntax.AlternateUnsetOrNull
	}
	return word(&syntax.ParamExp{Param: p.Param, Index: p.Index, Excl: p.Excl, Exp: &syntax.Expansion{Op: op, Word: literal("y")}})
}

// A guard is + for ${a+word} and - for the others, then what isSet gives, then a
// semicolon. With these two the word is not used.
var unusedGuards = [...]string{"+;", "-y;"}

// IsUsed tells from the guards of the operands around a word whether it is used.
func IsUsed(guards string) bool {
	return !strings.Contains(guards, unusedGuards[0]) && !strings.Contains(guards, unusedGuards[1])
}
