package guard

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The functions here walk the syntax tree. Each returns what its statements
// print, with marks, so that a pipe or a substitution can pass it on.

// script judges shell text. Statements before a syntax error are judged too,
// because bash would run them.
func (j *judge) script(src string) (output string, err error) {
	const parser = 1024
	if !j.spend(parser + 8*len(src)) {
		return unknown, nil
	}
	var stmts []*syntax.Stmt
	for stmt, stmtErr := range syntax.NewParser().StmtsSeq(strings.NewReader(src)) {
		if err = cmp.Or(err, stmtErr); err == nil {
			stmts = append(stmts, stmt)
		}
	}
	outer := j.src
	j.src = src
	output = j.stmts(stmts)
	j.src = outer
	return output, err
}

// at notes where the next part lies, and returns its text.
func (j *judge) at(from, to syntax.Pos) string {
	start := min(from.Offset(), uint(len(j.src)))
	end := min(max(start, to.Offset()), uint(len(j.src)))
	if !j.nested {
		j.offset = start
		return j.src[start:end]
	}
	return shown(j.src[start:end])
}

func (j *judge) stmts(stmts []*syntax.Stmt) (output string) {
	for _, stmt := range stmts {
		output = concat(output, j.stmt(stmt))
	}
	return output
}

// concat joins outputs, and gives up on long ones.
func concat(a, b string) string {
	const longest = 1 << 10
	switch {
	case a == "" || b == "":
		return a + b
	case len(a)+len(b) > longest:
		return derived(a, b)
	}
	return nameless(a) + nameless(b)
}

func (j *judge) subshell(stmts []*syntax.Stmt) (output string) {
	j.isolated(func() { output = j.stmts(stmts) })
	return output
}

func (j *judge) processSubstitution(p *syntax.ProcSubst) string {
	j.forks++
	defer func() { j.forks-- }()
	output := j.subshell(p.Stmts)
	if file := fileOf(output); file != "" && p.Op == syntax.CmdIn {
		j.embedded = append(j.embedded, file)
	}
	return derived(output)
}

// branch judges statements that may not run.
func (j *judge) branch(stmts ...*syntax.Stmt) (output string) {
	j.branches++
	j.perhaps(func() { output = derived(j.stmts(stmts)) })
	return output
}

func (j *judge) stmt(s *syntax.Stmt) (output string) {
	if s == nil || !j.spend(32) || !j.enter() {
		return ""
	}
	defer j.leave()
	j.statements++
	stdin := j.stdin
	for _, r := range s.Redirs {
		j.input(r)
	}
	// A file is opened before the command can change the directory.
	diverted, sinks, socket := j.outputs(s.Redirs)
	if s.Background {
		j.forks++
		j.isolated(func() { output = j.command(s.Cmd) })
		j.forks--
	} else {
		output = j.command(s.Cmd)
	}
	if s.Cmd == nil {
		output = j.stdin // $(< file)
	}
	if file := fileOf(output); socket != nil && socket.Class == Network && file != "" {
		socket.Rule, socket.Reason = "upload", sends(file)
	}
	j.stdin = output
	for _, sink := range sinks {
		j.processSubstitution(sink)
	}
	if j.stdin = stdin; diverted {
		return ""
	}
	return output
}

func (j *judge) command(cmd syntax.Command) (output string) {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return j.simple(cmd)
	case *syntax.BinaryCmd:
		return j.chain(cmd)
	case *syntax.Block:
		return j.stmts(cmd.Stmts)
	case *syntax.Subshell:
		return j.subshell(cmd.Stmts)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			output = derived(output, j.stmts(cmd.Cond), j.branch(cmd.Then...))
		}
	case *syntax.CaseClause:
		j.text(cmd.Word)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				j.text(pattern)
			}
			output = derived(output, j.branch(item.Stmts...))
		}
	case *syntax.WhileClause:
		j.stmts(cmd.Cond)
		if len(cmd.Cond) != 1 || !endless(cmd.Cond[0]) {
			j.branches++
		}
		j.perhaps(func() { output = derived(j.stmts(cmd.Do)) })
	case *syntax.ForClause:
		return j.loop(cmd)
	case *syntax.FuncDecl:
		j.declare(cmd)
	case *syntax.DeclClause:
		j.declaration(cmd)
	case *syntax.TimeClause:
		return j.stmt(cmd.Stmt)
	case *syntax.CoprocClause:
		j.forks++
		j.subshell([]*syntax.Stmt{cmd.Stmt})
		j.forks--
	case *syntax.TestClause:
		j.testing = true
		j.within(cmd)
		j.testing = false
	default: // (( )) and let
		j.within(cmd)
	}
	return output
}

func endless(condition *syntax.Stmt) bool {
	c, ok := condition.Cmd.(*syntax.CallExpr)
	return ok && len(c.Args) == 1 && in("true false :", c.Args[0].Lit())
}

// chain judges a pipeline or a list. The tree of a long one is deep on its
// left, which is no nesting to the person who wrote it.
func (j *judge) chain(last *syntax.BinaryCmd) (output string) {
	piped := func(b *syntax.BinaryCmd) bool { return b.Op == syntax.Pipe || b.Op == syntax.PipeAll }
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		b, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || len(left.Redirs) > 0 || piped(b) != piped(last) {
			break
		}
		links = append(links, b)
	}
	slices.Reverse(links)
	if piped(last) {
		stdin := j.stdin
		j.forks++
		j.isolated(func() { j.stdin = j.stmt(links[0].X) })
		for _, link := range links {
			j.isolated(func() { j.stdin = j.stmt(link.Y) })
		}
		j.forks--
		output, j.stdin = j.stdin, stdin
		return output
	}
	output = j.stmt(links[0].X)
	for _, link := range links {
		if link.Op == syntax.OrStmt {
			output = derived(output, j.branch(link.Y))
		} else {
			j.branches++
			output = concat(output, j.stmt(link.Y))
		}
	}
	return output
}

// loop judges the body of a short for loop once for each item.
func (j *judge) loop(f *syntax.ForClause) (output string) {
	const most = 16
	j.branches++
	name, items := "", []string{unknown}
	if over, ok := f.Loop.(*syntax.WordIter); !ok {
		j.within(f.Loop)
	} else if name = over.Name.Value; len(over.Items) > 0 {
		items = j.fields(over.Items)
	}
	if len(items) == 0 || len(items) > most {
		items = []string{derived(items...)}
	}
	j.perhaps(func() {
		for i, item := range items {
			tired := j.statements > maxRepeats && i < len(items)-1
			if tired {
				item = derived(items...)
			}
			j.assign(name, item)
			if output = derived(output, j.stmts(f.Do)); tired {
				break
			}
		}
	})
	return output
}

func (j *judge) simple(expr *syntax.CallExpr) string {
	j.testing = len(expr.Args) > 0 && in("[ test", expr.Args[0].Lit())
	outer := j.embedded
	j.embedded = nil
	defer func() { j.embedded = outer }()
	argv := j.fields(expr.Args)
	j.testing = false
	if len(argv) == 0 {
		for _, a := range expr.Assigns {
			j.assignment(a)
		}
		return ""
	}
	c := &call{j: j, argv: argv, env: j.environ(), dir: j.dir(), stdin: j.stdin, inShell: true, embedded: j.embedded}
	for _, a := range expr.Assigns {
		j.within(a.Index)
		if value := j.text(a.Value); a.Name != nil {
			c.env = append(c.env, a.Name.Value+"="+value)
		}
	}
	c.Text = j.at(expr.Pos(), expr.End())
	output := c.judge()
	if isForeign(output) { // curl -o >(sh)
		j.feedsSinks(expr.Args)
	}
	return output
}

// feedsSinks judges the process substitutions that a command may write foreign text to.
func (j *judge) feedsSinks(words []*syntax.Word) {
	stdin := j.stdin
	for _, word := range words {
		if sink, ok := word.Parts[len(word.Parts)-1].(*syntax.ProcSubst); ok && sink.Op == syntax.CmdOut {
			j.stdin = foreign
			j.processSubstitution(sink)
		}
	}
	j.stdin = stdin
}

func (j *judge) assignment(a *syntax.Assign) {
	j.within(a.Index)
	value := j.text(a.Value)
	var elements []string
	if a.Array != nil {
		for _, element := range a.Array.Elems {
			if j.within(element.Index); element.Value != nil {
				elements = append(elements, j.fields([]*syntax.Word{element.Value})...)
			}
		}
		value = derived(elements...)
	}
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	// Bash expands a trace's prefix, and a subscript within a number.
	if name == "PS4" || strings.Contains(value, "[$(") {
		j.expandsLater(value)
	}
	// An array is followed as its joined elements, if splitting gives them back.
	all := strings.Join(elements, " ")
	if a.Array != nil && !a.Append && len(strings.Fields(all)) == len(elements) {
		j.assign(name+"[]", all)
	} else if old := j.variables[name+"[]"]; old.set {
		j.assign(name+"[]", derived(old.value, value))
	}
	switch {
	case a.Index != nil:
		value = derived(value)
	case a.Append:
		value = j.value(name) + value
	}
	if j.assign(name, value); j.variables[allExportKey].set {
		j.export(name)
	}
}

// declaration judges export, local, declare and their like.
func (j *judge) declaration(d *syntax.DeclClause) {
	exports, transforms := d.Variant.Value == "export", false
	for _, a := range d.Args {
		var name string
		if a.Name != nil {
			name = a.Name.Value
			j.assignment(a)
		} else if word := j.text(a.Value); strings.HasPrefix(word, "-") {
			exports = exports || strings.Contains(word, "x")
			transforms = transforms || strings.ContainsAny(word, "nilu")
		} else if before, value, ok := strings.Cut(word, "="); ok && syntax.ValidName(before) {
			name = before
			j.assign(name, value)
		} else {
			j.subscript(word)
		}
		if name != "" && (transforms || a.Naked && a.Name != nil && !exports) {
			j.assign(name, derived(j.value(name)))
		}
		if name != "" && exports {
			j.export(name)
		}
	}
	text := j.at(d.Pos(), d.End())
	j.add(Command{Text: text, Program: d.Variant.Value, Rule: "builtin", Reason: reasonBuiltin})
}
