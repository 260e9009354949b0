package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// rewriter holds where a statement stands. It is passed by value.
type rewriter struct {
	script    *Script
	state     State
	condition bool     // `set -e` does not apply here
	loops     []string // the enclosing ones of this shell and function, outermost first
	jumps     *[]string
	// guards tell whether the operands that enclose a word are used; see IsUsed.
	guards []syntax.WordPart
}

// Rewrite returns one statement that does what bash does with a line that has
// no gap. It takes the line's tree apart.
func (s *Script) Rewrite(line Line, state State) *syntax.Stmt {
	return block(rewriter{script: s, state: state, jumps: new([]string)}.list(line.Stmts)...)
}

// Definition returns the text of a rewritten function, and the gap that keeps it from running.
func Definition(body *syntax.Stmt) (source, gap string) {
	return body.Comments[0].Text, body.Comments[1].Text
}

// Foreign returns the body of a function that only bash can run.
func Foreign(source, gap string) *syntax.Stmt { return defined(hook(Cannot, gap), source, gap) }

// defined keeps a function's text with its body, which is all that the interpreter stores.
func defined(body *syntax.Stmt, source, gap string) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.Block{Stmts: []*syntax.Stmt{body}}, Comments: []syntax.Comment{{Text: source}, {Text: gap}}}
}

func (r rewriter) inCondition() rewriter {
	r.condition = true
	return r
}

func (r rewriter) inSubshell() rewriter {
	r.loops, r.guards = nil, nil
	return r
}

// id names a node among all that the shell may run.
func (r rewriter) id(node syntax.Node) string {
	return Mark + strconv.Itoa(len(r.script.Text)) + "@" + node.Pos().String()
}

func (r rewriter) list(stmts []*syntax.Stmt) (out []*syntax.Stmt) {
	for i, s := range stmts {
		before := len(*r.jumps)
		out = append(out, r.statement(s))
		if guard := r.guard(before); guard != nil && i+1 < len(stmts) {
			return append(out, guard(r.list(stmts[i+1:])...))
		}
	}
	return out
}

func (r rewriter) statement(s *syntax.Stmt) *syntax.Stmt {
	switch {
	case s.Background:
		job := *s
		job.Background, job.Semicolon = false, syntax.Pos{}
		start := hook(Job, r.script.source(&job), r.kind(s))
		body := r.inSubshell().statement(&job)
		return block(&syntax.Stmt{Cmd: &syntax.FuncDecl{Name: &syntax.Lit{Value: JobBody}, Body: body}}, start)
	case s.Negated:
		// The interpreter's ! would also invert the status of an exit within.
		s.Negated = false
		return block(r.inCondition().statement(s), hook(Not))
	}
	flags := Checked
	if r.condition {
		flags = ""
	}
	for _, redirect := range s.Redirs {
		r.redirection(redirect)
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		if name := nameOf(cmd); name == "break" || name == "continue" {
			s.Cmd = r.jump(name, cmd.Args[1:]).Cmd
			return s
		}
		s = r.call(s, cmd)
	case *syntax.Subshell:
		cmd.Stmts = r.inSubshell().list(cmd.Stmts)
	case *syntax.TestClause:
		s.Cmd = r.test(cmd.X).Cmd
	case *syntax.ArithmCmd:
		cmd.X = r.arithmetic(cmd.X)
	case *syntax.DeclClause, *syntax.LetClause:
		r.words(cmd)
	case nil:
	default:
		if isPipe(cmd) {
			return block(append(r.pipeline(s), hook(After, flags+Piped))...)
		}
		body := r.compound(cmd)
		if len(s.Redirs) == 0 {
			return body
		}
		s.Cmd = block(hook(Redirected), body).Cmd
		return block(hook(Redirecting), s, hook(AfterRedirect, flags))
	}
	return block(s, hook(After, flags))
}

func (r rewriter) compound(cmd syntax.Command) *syntax.Stmt {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		cmd.Stmts = r.list(cmd.Stmts)
	case *syntax.BinaryCmd:
		before := len(*r.jumps)
		cmd.X = r.inCondition().statement(cmd.X)
		guard := r.guard(before)
		if cmd.Y = r.statement(cmd.Y); guard != nil {
			cmd.Y = guard(cmd.Y)
		}
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			branch.Cond, branch.Then = r.inCondition().list(branch.Cond), r.list(branch.Then)
		}
	case *syntax.CaseClause:
		r.words(cmd.Word)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				r.words(pattern)
			}
			if item.Stmts = r.list(item.Stmts); len(item.Stmts) == 0 {
				item.Stmts = []*syntax.Stmt{SetStatus(0)}
			}
		}
	case *syntax.WhileClause:
		return r.while(cmd)
	case *syntax.ForClause:
		return r.forLoop(cmd)
	case *syntax.TimeClause:
		id := r.id(cmd)
		return block(hook(TimeStart, id), r.statement(cmd.Stmt), hook(TimeEnd, id, strconv.FormatBool(cmd.PosixFormat)))
	case *syntax.FuncDecl:
		source, state := r.script.source(cmd), r.state
		state.Running, state.Subshell = false, false
		if r.state.Running {
			if gap := r.script.gapIn(state, &syntax.Stmt{Cmd: cmd}); gap != "" {
				cmd.Body = Foreign(source, gap)
				break
			}
		}
		cmd.Body = defined(rewriter{script: r.script, state: state, jumps: new([]string)}.statement(cmd.Body), source, "")
	}
	return &syntax.Stmt{Cmd: cmd}
}

func (r rewriter) call(s *syntax.Stmt, c *syntax.CallExpr) *syntax.Stmt {
	// The interpreter opens a command's files before it expands its words, so
	// that `echo "$(cat f)" > f` would lose f.
	early := len(s.Redirs) > 0 && !holds[*syntax.ProcSubst](c) &&
		slices.ContainsFunc(c.Args, func(w *syntax.Word) bool { _, known := constant(w); return !known })
	for _, a := range c.Assigns {
		r.words(a)
	}
	r.fields(c.Args)
	if r.condition && len(c.Args) > 0 {
		c.Assigns = append(c.Assigns, &syntax.Assign{Name: &syntax.Lit{Value: InCondition}, Value: literal("1")})
	}
	if !early {
		return s
	}
	stash, all := hookOn(Stash, c.Args...), variable(Stashed)
	all.Index = literal("@")
	c.Args = []*syntax.Word{word(quoted(all))}
	return block(stash, s)
}

// kind tells whether a statement is, as far as can be seen, one program.
func (r rewriter) kind(s *syntax.Stmt) string {
	if name := nameOf(s.Cmd); name == "" || s.Negated || builtin.IsBuiltin(name) || strings.Contains(r.script.Text, name+"()") {
		return "-"
	} else if r.state.Function != nil {
		if defined, _ := r.state.Function(name); defined {
			return "-"
		}
	}
	return Program
}

// pipeline makes each stage report its status.
func (r rewriter) pipeline(s *syntax.Stmt) []*syntax.Stmt {
	var kinds string
	var stages func(s *syntax.Stmt) *syntax.Stmt
	stages = func(s *syntax.Stmt) *syntax.Stmt {
		if b, ok := s.Cmd.(*syntax.BinaryCmd); ok && isPipe(b) {
			b.X = stages(b.X)
			b.Y = stages(b.Y)
			return s
		}
		report := hook(Stage, strconv.Itoa(len(kinds)))
		kinds += r.kind(s)
		return block(&syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{r.inSubshell().statement(s)}}}, report)
	}
	s = stages(s)
	return []*syntax.Stmt{hook(Pipeline, kinds), s}
}

func (r rewriter) redirection(redirect *syntax.Redirect) {
	if isHereDocument(redirect) {
		if redirect.Hdoc != nil {
			r.words(redirect.Hdoc)
		}
		return
	}
	target, _ := constant(redirect.Word)
	unquoted := isUnquoted(redirect.Word)
	r.words(redirect.Word)
	if unquoted && redirect.Op != syntax.WordHdoc {
		redirect.Word.Parts = append(redirect.Word.Parts, text(Unquoted))
	}
	switch {
	case redirect.Op == syntax.RdrClob:
		redirect.Op, redirect.Word.Parts = syntax.RdrOut, append(redirect.Word.Parts, text(Clobber))
	case redirect.Op == syntax.DplOut && !in("1 2 -", target):
		redirect.Op = syntax.RdrAll
	}
}

// Function returns the rewritten body of the function that source defines.
func Function(name, source string, state State) *syntax.Stmt {
	s := Parse(source, "")
	if s.Err == nil && len(s.Lines) == 1 {
		if d, ok := s.Lines[0].Stmts[0].Cmd.(*syntax.FuncDecl); ok {
			rewriter{script: s, state: state}.compound(d)
			return d.Body
		}
	}
	return Foreign(source, "the function "+name+", which it cannot parse")
}
