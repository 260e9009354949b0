package dialect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// shadowed are the names that the parser or the rewriter takes for builtins
// even where a function has them, and the one that only bash calls.
const shadowed = "break continue declare export let local readonly typeset command_not_found_handle"

func (f *finder) function(d *syntax.FuncDecl) {
	if d.Name == nil {
		f.require(false, "a function with no name")
		return
	}
	name := d.Name.Value
	f.require((is[*syntax.Block](d.Body.Cmd) || is[*syntax.Subshell](d.Body.Cmd)) && !d.Body.Negated, "a function whose body is not in braces or parentheses")
	f.require(!strings.ContainsAny(name, `/\$'"=`) && !in(shadowed, name), "a function named "+name)
	f.require(!f.exportsAll, "a function that `set -a` exports")
}

func (f *finder) statement(s *syntax.Stmt) {
	if b, ok := s.Cmd.(*syntax.BinaryCmd); ok && b.Op == syntax.PipeAll {
		f.require(len(lastStage(b.X).Redirs) == 0, "`|&` after a redirection")
	}
	if s.Background {
		f.job(s)
	}
	if len(s.Redirs) > 0 {
		f.redirected(s)
	}
}

func lastStage(s *syntax.Stmt) *syntax.Stmt {
	if isPipe(s.Cmd) {
		return s.Cmd.(*syntax.BinaryCmd).Y
	}
	return s
}

func (f *finder) job(s *syntax.Stmt) {
	f.note(hasJob, true)
	f.note(hasCompoundJob, !f.isProgram(nameOf(s.Cmd)))
	f.require(!s.Negated, "a job that begins with `!`")
	f.require(!within[*syntax.CmdSubst](f) && !within[*syntax.ProcSubst](f), "a job within a substitution")
	f.require(!strings.Contains(f.script.source(s), "$?"), "`$?` in a job")
}

func (f *finder) isProgram(name string) bool {
	return name != "" && !builtin.IsBuiltin(name) && !f.isFunction(name)
}

// redirected looks at a statement that has redirections.
func (f *finder) redirected(s *syntax.Stmt) {
	// The interpreter opens the files before it expands the words. The rewriter
	// mends that for arguments only.
	const order = "a substitution that must run before a redirection"
	switch cmd := s.Cmd.(type) {
	case nil:
		f.require(!holds[*syntax.CmdSubst](s) || is[*syntax.CmdSubst](f.parent()), "the status of a substitution in a bare redirection")
	case *syntax.CallExpr:
		f.require(!holds[*syntax.CmdSubst](cmd.Assigns...), order)
		f.require(!holds[*syntax.ProcSubst](cmd.Args...) || !holds[*syntax.CmdSubst](cmd.Args...), order)
		f.require(len(cmd.Args) != 1 || !is[*syntax.CmdSubst](cmd.Args[0].Parts[0]), order)
		f.require(len(cmd.Args) > 0, "a redirection on an assignment")
		// The interpreter puts all three streams back when a redirected statement ends.
		outermost := f.parent() == nil || is[*syntax.Subshell](f.parent())
		f.require(nameOf(cmd) != "exec" || len(cmd.Args) > 1 || outermost, "`exec` with a redirection, inside another command")
		// Bash expands a program's redirections after it has forked.
		f.require(!f.isProgram(nameOf(cmd)) || !slices.ContainsFunc(s.Redirs, func(r *syntax.Redirect) bool { return changes(r) }), "an assignment or `${a?}` in a redirection")
		f.noteFile(s, cmd)
	case *syntax.DeclClause:
		f.require(!holds[*syntax.CmdSubst](cmd), order)
	}
}

// beyond is the gap of the interpreter's having three streams and no table of descriptors.
const beyond = "a file descriptor other than 0, 1 and 2"

func (f *finder) redirection(r *syntax.Redirect) {
	number := ""
	if r.N != nil {
		number = r.N.Value
	}
	input, output := number == "" || number == "0", number == "" || in("1 2", number)
	target, known := constant(r.Word)
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		f.require(input, beyond)
		f.hereDocument(r)
	case syntax.WordHdoc:
		f.require(input, beyond)
		f.require(!strings.Contains(bare(r.Word), ":~"), "`~` after `:` in a here-string")
	case syntax.RdrIn:
		f.require(input, beyond)
		f.file(r.Word)
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
		f.require(output, beyond)
		f.file(r.Word)
	case syntax.DplOut:
		isFile := known && number == "" && strings.Trim(target, digits+"-") != ""
		f.require(isFile || output && (in("1 2", target) || number+target == "2-"), beyond)
		f.file(r.Word)
	default:
		f.require(false, "`"+r.Op.String()+"`")
	}
}

func (f *finder) hereDocument(r *syntax.Redirect) {
	f.require(r.ClosePos.IsValid(), "a here-document with no end")
	if r.Op != syntax.DashHdoc || r.Hdoc == nil {
		return
	}
	// The interpreter strips tabs only from the plain text.
	f.require(!strings.Contains(f.script.source(r), "\\\n"), "a continued line after `<<-`")
	for _, part := range r.Hdoc.Parts {
		f.require(is[*syntax.Lit](part) || !strings.Contains(f.script.source(part), "\n\t"), "an expansion of several lines after `<<-`")
	}
}

// file looks at a redirection's file, which the interpreter neither splits nor globs.
func (f *finder) file(w *syntax.Word) {
	source := strings.Trim(f.script.source(w), `"'`)
	f.require(!strings.HasPrefix(source, "/dev/tcp/") && !strings.HasPrefix(source, "/dev/udp/"), "/dev/tcp or /dev/udp")
	f.require(!isHighDescriptor(source), beyond)
	f.require(!multiplies(w) && !f.mayHold(unquoted(w), containing("*?[")), "a glob or braces as a redirection's file")
	f.require(isUnquoted(w) || !f.mayHold(unquoted(w), containing(blanks)), "a redirection's file that may be split")
	f.require(!slices.ContainsFunc(parameters(w), func(p *syntax.ParamExp) bool { return isList(p) && !p.Length }), "a list as a redirection's file")
	f.require(!isNumber(w.Lit()) || !f.touchesRedirection(w), "a descriptor's number where a file should be")
}

func isHighDescriptor(path string) bool {
	number, ok := strings.CutPrefix(path, "/dev/fd/")
	return ok && !in("0 1 2", number)
}

// touchesRedirection tells whether < or > follows at once, which to bash makes
// a number part of a redirection wherever it stands.
func (f *finder) touchesRedirection(node syntax.Node) bool {
	return strings.IndexAny(f.script.lineFrom(node.End().Offset()), "<>") == 0
}

func (f *finder) unaryTest(t *syntax.UnaryTest) {
	w, ok := t.X.(*syntax.Word)
	if !ok {
		return
	}
	f.require(w.Lit() != "]]", "`]]` as an operand")
	f.primary(t.Op.String(), w)
}

// primary looks at an operand of `test` or `[[ ]]`, and the word before it.
func (f *finder) primary(before string, w *syntax.Word) {
	f.require(before != "-v" || !f.mayBe(w, isComputed), "a test for one of bash's own variables")
	f.require(before != "-t" || !f.mayBe(w, func(fd string) bool { return isNumber(fd) && !in("0 1 2", fd) }), beyond)
	f.require(!f.mayBe(w, isHighDescriptor), beyond)
}

func (f *finder) binaryTest(t *syntax.BinaryTest) {
	left, _ := t.X.(*syntax.Word)
	right, _ := t.Y.(*syntax.Word)
	f.require(left == nil || left.End().Line() == t.OpPos.Line() || strings.Contains(f.script.source(t), "\\\n"), "a new line after a word in `[[ ]]`")
	if t.Op == syntax.AndTest || t.Op == syntax.OrTest {
		// The rewriter makes a command of each side.
		f.require(!slices.ContainsFunc(parameters(t.Y), named("?")), "`$?` after `&&` or `||` in `[[ ]]`")
		return
	}
	if left == nil || right == nil {
		f.require(false, "this form of `[[ ]]`")
		return
	}
	f.require(!isNumber(left.Lit()) || !f.touchesRedirection(left), "a descriptor's number in `[[ ]]`")
	switch {
	case in("= == !=", t.Op.String()):
		f.matches(left, right)
	case t.Op == syntax.TsReMatch:
		f.require(!strings.HasPrefix(bare(right), "~"), "`~` after `=~`")
		f.require(!f.mayHold(unquoted(right), hasBackReference), "a back-reference in a regular expression")
	case isComparison(t.Op):
		for _, w := range []*syntax.Word{left, right} {
			f.arithmeticName(w)
		}
	}
}

func hasBackReference(expression string) bool {
	return slices.ContainsFunc(strings.Split(expression, `\`)[1:], func(rest string) bool { return strings.IndexAny(rest, digits[1:]) == 0 })
}
