package dialect

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// Some gaps lie in a value and not in the syntax. The finder sees those values
// that stand in the script's own text, and takes any other for an ordinary one.

// arguments is the name under which the values of $1, $2 and so on are kept.
const arguments = "@"

// These bounds keep the finder's time in proportion to the script.
const (
	maxSources = 32       // values that are looked at for one use of a variable
	maxGuess   = 64 << 10 // a text that is put together from values
)

// survey notes functions and values before the walk, since a function or a loop
// may use what the text gives further down.
func (f *finder) survey(stmt *syntax.Stmt) {
	for node := range syntax.Preorder(stmt) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil {
				f.functions[node.Name.Value] = true
			}
		case *syntax.DeclClause:
			f.surveyMaps(node)
		case *syntax.Assign:
			f.surveyAssignment(node)
		case *syntax.WordIter:
			f.gives(node.Name.Value, node.Items...)
		case *syntax.BinaryArithm:
			if value, ok := node.Y.(*syntax.Word); ok && node.Op == syntax.Assgn && isNumber(value.Lit()) {
				f.gives(literalOf(node.X), value)
			}
		case *syntax.CallExpr:
			if name := nameOf(node); name == "set" && len(node.Args) > 1 && node.Args[1].Lit() == "--" {
				f.gives(arguments, node.Args[2:]...)
			} else if in("read mapfile readarray", name) {
				f.use("REPLY").isInput = true
				for _, arg := range node.Args[1:] {
					f.use(arg.Lit()).isInput = true
				}
			} else if f.functions[name] {
				f.gives(arguments, node.Args[1:]...)
				f.gives("1", node.Args[1:min(2, len(node.Args))]...)
			}
		}
	}
}

func (f *finder) surveyAssignment(a *syntax.Assign) {
	switch {
	case a.Name == nil || a.Naked:
	case a.Array == nil:
		f.gives(a.Name.Value, a.Value)
	default:
		for _, element := range a.Array.Elems {
			f.gives(a.Name.Value, element.Value)
		}
	}
}

func (f *finder) surveyMaps(d *syntax.DeclClause) {
	isMap := false
	for _, a := range d.Args {
		if a.Name == nil {
			isMap = isMap || strings.HasPrefix(a.Value.Lit(), "-") && strings.Contains(a.Value.Lit(), "A")
		} else if isMap {
			f.use(a.Name.Value).isMap = true
		}
	}
}

func (f *finder) gives(name string, values ...*syntax.Word) {
	u := f.use(name)
	for _, w := range values {
		u.values = append(u.values, cmp.Or(w, word()))
	}
}

// sources returns the words from which a variable may get its value, also by
// way of other variables.
func (f *finder) sources(name string) (words []*syntax.Word) {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		name := names[i]
		if name == "*" || isNumber(name) && name != "0" {
			name = arguments
		}
		for _, w := range f.use(name).values {
			if words = append(words, w); len(words) == maxSources {
				return words
			}
			if p := lone(w); p != nil && !slices.Contains(names, p.Param.Value) {
				names = append(names, p.Param.Value)
			}
		}
	}
	return words
}

// holdsInput tells whether a variable may get its value from outside the script's text.
func (f *finder) holdsInput(p *syntax.ParamExp) bool {
	return !p.Length && (f.use(p.Param.Value).isInput || slices.ContainsFunc(f.sources(p.Param.Value), func(w *syntax.Word) bool {
		other := lone(w)
		return holds[*syntax.CmdSubst](w) || other != nil && f.use(other.Param.Value).isInput
	}))
}

func isSubstitution(part syntax.WordPart) bool {
	_, ok := part.(*syntax.CmdSubst)
	return ok
}

// mayHold tells whether one of the variables is visibly given a value that passes the test.
func (f *finder) mayHold(params []*syntax.ParamExp, test func(value string) bool) bool {
	return slices.ContainsFunc(params, func(p *syntax.ParamExp) bool { return !p.Length && f.mayHave(p.Param.Value, test) })
}

func (f *finder) mayHave(name string, test func(value string) bool) bool {
	return slices.ContainsFunc(f.sources(name), func(w *syntax.Word) bool { return lone(w) == nil && test(outline(w, nil)) })
}

// mayBe is mayHold for a word that is a constant or one variable.
func (f *finder) mayBe(w *syntax.Word, test func(value string) bool) bool {
	if p := lone(w); p != nil {
		return f.mayHave(p.Param.Value, test)
	}
	return !expands(w) && test(outline(w, nil))
}

func containing(characters string) func(string) bool {
	return func(value string) bool { return strings.ContainsAny(value, characters) }
}

// placeholder stands for text that is known only at run time. It is a valid name.
const placeholder = "unknown_"

// outline returns a word's text without its quotes. Value, if not nil, gives a variable's.
func outline(w *syntax.Word, value func(name string) string) string {
	var b strings.Builder
	var write func(parts []syntax.WordPart, quoted bool)
	write = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				b.WriteString(withoutEscapes(part, quoted))
			case *syntax.SglQuoted:
				if part.Dollar {
					b.WriteString(builtin.DecodeANSIC(part.Value))
				} else {
					b.WriteString(part.Value)
				}
			case *syntax.DblQuoted:
				write(part.Parts, true)
			case *syntax.ParamExp:
				if value != nil && part.Param != nil && isPlain(part) && b.Len() < maxGuess {
					b.WriteString(value(part.Param.Value))
				} else {
					b.WriteString(placeholder)
				}
			default:
				b.WriteString(placeholder)
			}
		}
	}
	write(w.Parts, false)
	return b.String()
}

func withoutEscapes(lit *syntax.Lit, inQuotes bool) string {
	if !inQuotes {
		return unescape(lit.Value)
	}
	text, _ := expand.Literal(nil, word(quoted(lit))) // there is nothing in it that can fail
	return text
}

// guess returns what words may come to, with the last value that the script gives to each variable.
func (f *finder) guess(words ...*syntax.Word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = outline(w, func(name string) string {
			values := f.use(name).values
			if len(values) == 0 || !syntax.ValidName(name) {
				return placeholder
			}
			return outline(values[len(values)-1], nil)
		})
	}
	return strings.Join(texts, " ")
}

// noteFile keeps what echo, printf or cat with a here-document writes to a file,
// in case the script sources it.
func (f *finder) noteFile(s *syntax.Stmt, c *syntax.CallExpr) {
	var file, text string
	for _, r := range s.Redirs {
		if r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut) {
			file = path.Base(f.guess(r.Word))
		} else if isHereDocument(r) && r.Hdoc != nil && nameOf(c) == "cat" {
			if text = r.Hdoc.Lit(); r.Word.Lit() == bare(r.Word) {
				text = f.guess(word(quoted(r.Hdoc.Parts...)))
			}
		}
	}
	if name := nameOf(c); name == "echo" {
		text = f.guess(c.Args[1:]...)
	} else if name == "printf" && len(c.Args) == 2 {
		text = builtin.DecodeANSIC(f.guess(c.Args[1]))
	} else if name == "printf" && len(c.Args) > 2 && f.guess(c.Args[1]) == `%s\n` {
		for _, line := range c.Args[2:] {
			text += f.guess(line) + "\n"
		}
	}
	if file != "" && text != "" {
		f.files[file] += text + "\n"
	}
}
