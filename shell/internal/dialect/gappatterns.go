package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// fields looks at a word that is split and globbed.
func (f *finder) fields(w *syntax.Word) {
	text := bare(w)
	f.note(splitsWords, splits(w))
	name, value, _ := strings.Cut(text, "=")
	f.require(!syntax.ValidName(name) || !strings.HasPrefix(value, "~") && !strings.Contains(value, ":~"), "`~` after `=` in an argument")
	f.require(!f.mayHold(unquoted(w), hasExtendedGlob), extendedGlob)
	if !multiplies(w) {
		return
	}
	f.pattern(w)
	if hasWildcard(text) {
		f.glob(w, text)
	}
	if braced := *w; syntax.SplitBraces(&braced) {
		f.braces(braced.Parts, text)
	}
}

func (f *finder) glob(w *syntax.Word, text string) {
	// The interpreter folds dir/.. as text, which is wrong if dir is a link.
	f.require(!slices.Contains(strings.Split(text, "/"), ".."), "a glob with `..`")
	// It drops a doubled slash from the names that it finds.
	isPath := !strings.Contains(text, "://")
	f.require(!isPath || !strings.Contains(f.guess(w), "//"), "a glob with `//`")
	// The shell shows it either all hidden files or none.
	dotted, other := dottedWildcards(text)
	f.require(!dotted || !other, "a glob for both hidden files and others")
	f.note(countsWideCharacters, strings.ContainsAny(text, "?[") && !builtin.IsASCII(f.script.Text))
}

func (f *finder) braces(parts []syntax.WordPart, text string) {
	const form = "this form of braces"
	f.require(!strings.Contains(text, "~") || strings.LastIndex(text, "~") == 0 && strings.HasPrefix(text, "~/"), form)
	afterName := false // the $a of $a{b,c} would grow into $ab
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			f.require(!strings.ContainsAny(part.Value, `{}\`), form)
			afterName = afterName && part.Value == ""
		case *syntax.BraceExp:
			f.require(!afterName && plainBraces(part, text[0] != '{'), form)
		case *syntax.ParamExp:
			afterName = part.Short
		default:
			afterName = false
		}
	}
}

// plainBraces accepts a plain range, or a list of plain words. One may be empty
// only if something stands before the braces.
func plainBraces(b *syntax.BraceExp, prefixed bool) bool {
	if b.Sequence {
		return plainRange(b.Elems)
	}
	for _, element := range b.Elems {
		empty := true
		for _, part := range element.Parts {
			switch part := part.(type) {
			case *syntax.BraceExp:
				if empty = false; !plainBraces(part, prefixed) {
					return false
				}
			case *syntax.Lit:
				empty = empty && part.Value == ""
			default:
				if empty = false; expands(word(part)) {
					return false
				}
			}
		}
		if empty && !prefixed {
			return false
		}
	}
	return true
}

// plainRange accepts unsigned numbers, or letters of one case, and a positive step.
func plainRange(elements []*syntax.Word) bool {
	number := func(text string) bool { _, err := strconv.ParseUint(text, 10, 31); return err == nil }
	from, to := elements[0].Lit(), elements[1].Lit()
	if len(elements) > 2 && (!number(elements[2].Lit()) || elements[2].Lit()[0] == '0') {
		return false
	}
	between := func(first, last string) bool {
		return len(from+to) == 2 && min(from, to) >= first && max(from, to) <= last
	}
	return number(from) && number(to) || between("a", "z") || between("A", "Z")
}

// matches looks at patterns and the text that they are tried on.
func (f *finder) matches(subject *syntax.Word, patterns ...*syntax.Word) {
	wide := !builtin.IsASCII(outline(subject, nil)) || f.mayHold(parameters(subject), func(value string) bool { return !builtin.IsASCII(value) })
	for _, w := range patterns {
		if w == nil {
			continue
		}
		f.pattern(withoutPlainEscapes(w))
		f.require(!f.mayHold(unquoted(w), func(value string) bool { return !plainPattern(value) }), "a variable that holds this form of pattern")
		f.require(!slices.ContainsFunc(unquoted(w), f.holdsInput) && !slices.ContainsFunc(w.Parts, isSubstitution), "input or a command's output as an unquoted pattern")
		// The interpreter's classes hold only ASCII.
		f.require(!wide || !strings.Contains(f.guess(w), "[:"), "a character class for text beyond ASCII")
		f.note(countsWideCharacters, wide && strings.ContainsAny(bare(w), "?["))
	}
}

// withoutPlainEscapes puts a letter for each escape that the interpreter
// matches as bash does, within brackets too.
func withoutPlainEscapes(w *syntax.Word) *syntax.Word {
	if text := bare(w); !strings.Contains(text, "[") || strings.Contains(text, "-_") || strings.Contains(text, "_-") {
		return w // one may be the end of a range
	}
	plain := word(slices.Clone(w.Parts)...)
	for i, part := range plain.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			plain.Parts[i] = &syntax.Lit{Value: strings.NewReplacer(`\\`, "c", `\(`, "c", `\)`, "c", `\|`, "c", `\[`, "c").Replace(lit.Value)}
		}
	}
	return plain
}

const extendedGlob = "an extended glob"

func hasExtendedGlob(text string) bool {
	return slices.ContainsFunc([]string{"@(", "!(", "?(", "*(", "+("}, func(start string) bool { return strings.Contains(text, start) })
}

func (f *finder) pattern(w *syntax.Word) {
	const form = "this form of brackets in a pattern"
	// In bare text a quoted part is a _, which the interpreter may take for a range or a negation.
	unsure := "/^:="
	if w.Lit() == "" || strings.Contains(w.Lit(), `\`) {
		unsure += "_"
	}
	f.require(!strings.Contains(bare(w), "("), extendedGlob)
	f.require(plainBrackets(bare(w), unsure), form)
}

func plainPattern(text string) bool {
	return !hasExtendedGlob(text) && !strings.HasSuffix(text, `\`) && plainBrackets(text, `/^:=\`)
}

// plainBrackets accepts brackets that hold only classes, rising ranges and
// characters other than the unsure.
func plainBrackets(text, unsure string) bool {
	for class := range strings.FieldsSeq("alnum alpha blank digit lower upper space xdigit") {
		text = strings.ReplaceAll(text, "[:"+class+":]", "c")
	}
	for _, rest := range strings.Split(text, "[")[1:] {
		set, _, closed := strings.Cut(rest, "]")
		set = strings.TrimPrefix(strings.TrimPrefix(set, "!"), "^")
		if !closed || set == "" || strings.ContainsAny(set, unsure) {
			return false
		}
		for i := 1; i < len(set)-1; i++ {
			if set[i] == '-' && (set[i-1] > set[i+1] || set[i-1] == '-') {
				return false
			}
		}
	}
	return true
}
