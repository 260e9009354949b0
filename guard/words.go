package guard

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// expansion builds the fields of words, with marks for what is not known.
type expansion struct {
	j      *judge
	split  bool // fields are split and globbed, as in arguments
	fields []string
	field  []byte
	open   bool // field exists, though it may be empty
}

// fields expands words into arguments, and judges the commands within them.
func (j *judge) fields(words []*syntax.Word) []string {
	e := expansion{j: j, split: true, fields: make([]string, 0, len(words))}
	for _, word := range words {
		for _, alternative := range j.braces(word) {
			e.parts(alternative.Parts, false)
			e.end()
		}
	}
	return e.fields
}

// text expands a word into one string, and judges the commands within it.
func (j *judge) text(word *syntax.Word) string { return j.joined(word, false) }

func (j *judge) joined(word *syntax.Word, quoted bool) string {
	if word == nil {
		return ""
	}
	e := expansion{j: j}
	e.parts(word.Parts, quoted)
	return string(e.field)
}

// braces expands {a,b}. What lies beyond the first alternatives is unknown.
func (j *judge) braces(word *syntax.Word) []*syntax.Word {
	const most, longest = 64, 4096
	braced := func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "{")
	}
	size := int(word.End().Offset()) - int(word.Pos().Offset())
	if size > longest || !slices.ContainsFunc(word.Parts, braced) {
		return []*syntax.Word{word}
	}
	split := &syntax.Word{Parts: slices.Clone(word.Parts)}
	if !syntax.SplitBraces(split) {
		return []*syntax.Word{word}
	}
	var words []*syntax.Word
	for alternative, err := range expand.BracesSeq(nil, split) {
		if err != nil || len(words) == most || !j.spend(size+32) {
			return append(words, word, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: unknown}}})
		}
		words = append(words, alternative)
	}
	return words
}

func (e *expansion) write(text string) {
	if e.j.spend(len(text) + 1) {
		e.field, e.open = append(e.field, text...), true
	}
}

func (e *expansion) end() {
	if e.open && e.j.spend(16) {
		e.fields = append(e.fields, string(e.field))
	}
	e.field, e.open = e.field[:0], false
}

// result adds the value of a parameter or a substitution.
func (e *expansion) result(value string, quoted bool) {
	if quoted || !e.split {
		e.write(value)
		return
	}
	separators := " \t\n"
	if ifs := e.j.variables["IFS"]; ifs.set && known(ifs.value) {
		separators = ifs.value
	}
	for value != "" && e.j.err == nil {
		end := strings.IndexAny(value, separators)
		if end < 0 {
			end = len(value)
		}
		if end > 0 {
			e.write(strings.ReplaceAll(value[:end], "*", wildcard))
		}
		if end < len(value) {
			e.end()
			end++
		}
		value = value[end:]
	}
}

func (e *expansion) parts(parts []syntax.WordPart, quoted bool) {
	j := e.j
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 && !quoted {
				text = e.tilde(text, len(parts) == 1)
			}
			e.literal(text, quoted)
		case *syntax.SglQuoted:
			if part.Dollar {
				e.write(unescape(part.Value))
			} else {
				e.write(part.Value)
			}
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				e.write("")
			}
			e.parts(part.Parts, true)
		case *syntax.ParamExp:
			e.parameter(part, quoted)
		case *syntax.CmdSubst:
			output := j.subshell(part.Stmts)
			if file := fileOf(output); file != "" {
				j.embedded = append(j.embedded, file)
			}
			e.result(strings.TrimRight(nameless(output), "\n"), quoted)
		case *syntax.ProcSubst:
			e.write("/dev/fd/" + j.processSubstitution(part))
		case *syntax.ArithmExp:
			j.within(part.X)
			e.write(unknown)
		default:
			e.write(unknown)
		}
	}
}

// tilde adds the directory that a leading ~ names, and returns the rest.
func (e *expansion) tilde(text string, whole bool) string {
	user, _, slash := strings.Cut(text, "/")
	if !strings.HasPrefix(user, "~") || !slash && !whole {
		return text
	}
	switch home := e.j.Home; {
	case user == "~":
		e.write(e.j.value("HOME"))
	case user == "~+":
		e.write(e.j.dir())
	case strings.HasSuffix(home, "/"+user[1:]):
		e.write(home)
	default:
		e.write(unknown)
	}
	return text[len(user):]
}

func (e *expansion) literal(text string, quoted bool) {
	for text != "" {
		i := strings.IndexAny(text, `\*?`)
		if i < 0 {
			e.write(text)
			return
		}
		e.write(text[:i])
		c, rest := text[i:i+1], text[i+1:]
		switch {
		case c == `\` && rest != "" && (!quoted || strings.Contains("$`\"\\\n", rest[:1])):
			c, rest = strings.TrimPrefix(rest[:1], "\n"), rest[1:]
		case quoted || !e.split:
		case c == "*":
			c = wildcard
		case c == "?" && strings.HasPrefix(rest, "*") && bytes.HasSuffix(e.field, []byte("/")):
			c = "" // no name is empty, so "?*" matches what "*" does
		case c == "?":
			c = unknown
		}
		e.write(c)
		text = rest
	}
}

// unescape reads the backslashes of $'...' and echo -e.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	value, _, err := expand.Format(&expand.Config{}, strings.ReplaceAll(text, "%", "%%"), []string{})
	if err != nil {
		return derived(text)
	}
	if value, _, _ = strings.Cut(value, "\x00"); known(text) {
		return unmarked(value)
	}
	return value
}

func (e *expansion) parameter(p *syntax.ParamExp, quoted bool) {
	j := e.j
	if p.Param == nil || !j.enter() {
		e.write(unknown)
		return
	}
	defer j.leave()
	name := p.Param.Value
	// A script that tests an empty variable guards what it does with it.
	if v := j.variables[name]; j.testing && v.set && v.value == "" {
		j.assign(name, unknown)
	}
	value, plain := j.value(name), !p.Excl && !p.Length && p.Slice == nil && p.Repl == nil
	j.spend(len(value) / scanned)
	if p.Index != nil {
		j.within(p.Index)
		index, _ := p.Index.(*syntax.Word)
		if all := index != nil && in("@ *", index.Lit()); all && j.variables[name+"[]"].set {
			value, quoted = j.variables[name+"[]"].value, false
		} else {
			plain = false
		}
	}
	if p.Slice != nil {
		j.within(p.Slice.Offset)
		j.within(p.Slice.Length)
	}
	if p.Repl != nil {
		j.text(p.Repl.Orig)
		value += j.text(p.Repl.With)
	}
	if p.Exp != nil {
		value = j.operated(name, value, p.Exp)
	}
	switch {
	case !plain:
		e.write(derived(value))
	case name == "@" && quoted && e.split && j.params != nil && p.Exp == nil:
		for i, param := range j.params {
			if i > 0 {
				e.end()
			}
			e.write(param)
		}
	default:
		e.result(value, quoted)
	}
}

// operated applies the operator of ${name:-word} and its like.
func (j *judge) operated(name, value string, x *syntax.Expansion) string {
	word := j.text(x.Word)
	if x.Op == syntax.OtherParamOps && word == "P" {
		j.expandsLater(value)
	}
	if value == "" && (x.Op == syntax.AssignUnset || x.Op == syntax.AssignUnsetOrNull) {
		j.assign(name, word)
	}
	switch x.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return cmp.Or(value, unknown)
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		// The default is a guess for a variable from outside. It may name a
		// program, but a guessed path could bring a denial that nothing lifts.
		guess := value == unknown && !j.variables[name].set && !strings.ContainsAny(word, "/.*")
		if value == "" || guess && word != "" {
			return word
		}
		if known(value) {
			return value
		}
	case syntax.RemSmallSuffix:
		if known(value) && known(word) && !strings.ContainsAny(word, `*?[\`) {
			return strings.TrimSuffix(value, word)
		}
	}
	return derived(value, word)
}

// value returns what a parameter holds.
func (j *judge) value(name string) string {
	if v := j.variables[name]; v.set {
		return v.value
	}
	switch name {
	case "HOME":
		return cmp.Or(j.Home, unknown)
	case "PWD":
		return j.dir()
	case "SHELL", "BASH":
		// Which shell it is matters less than that it would run a download.
		if leadsForeign(j.stdin) {
			return "sh"
		}
	case "IFS":
		return " \t\n"
	case "TMPDIR", "UA_SCRATCH":
		if len(j.Scratch) > 0 {
			return j.Scratch[0] + "/" + unknown
		}
	case "$", "!", "BASHPID":
		return ownProcess
	case "0":
		return cmp.Or(j.zero, unknown)
	case "@", "*":
		if j.params != nil && j.spend(len(j.params)) {
			return strings.Join(j.params, " ")
		}
	}
	if name == "" || name[0] > '9' || j.params == nil {
		return unknown
	}
	if n, err := strconv.Atoi(name); err != nil || n < 1 {
		return unknown
	} else if n <= len(j.params) {
		return j.params[n-1]
	}
	return ""
}

// within judges the commands inside an arithmetic or test expression.
func (j *judge) within(node syntax.Node) {
	if node == nil || !j.enter() {
		return
	}
	defer j.leave()
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Word:
			j.subscript(j.text(n))
		case *syntax.ParenArithm:
			j.within(n.X)
		case *syntax.ParenTest:
			j.within(n.X)
		default:
			return j.err == nil
		}
		return false
	})
}
