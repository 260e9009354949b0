package dialect

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// State is what is known of the shell that would run a script. Any function may be nil.
type State struct {
	Options  []string // those that are on
	Variable func(name string) expand.Variable
	// Function tells whether one is defined, and the gap in its body.
	Function func(name string) (defined bool, gap string)
	// Source returns the text of a file that the script may source.
	Source func(name string) (text string, ok bool)
	// Running marks text that turned up while a script runs. It is too late for
	// bash, so a function with a gap is refused only if it is called.
	Running bool
	// Subshell marks text that a subshell runs.
	Subshell bool
}

// trait is something that is harmless alone, and a gap together with another.
type trait int

const (
	setsNounset trait = iota
	mayReadUnset
	setsIFS
	setsOddIFS
	splitsWords
	splitsJoinedList
	hasCompoundJob
	makesFIFO
	readsJobID
	definesAlias
	expandsAliases
	trapsInFunction
	forksFunction
	numTraits
)

var clashes = []struct {
	a, b trait
	gap  string
}{
	{setsNounset, mayReadUnset, "a variable that may be unset, in arithmetic or in a default value, under `set -u`"},
	{setsOddIFS, splitsWords, OddIFS},
	{setsIFS, splitsJoinedList, "an operator on a whole array, unquoted, with IFS changed"},
	{hasCompoundJob, readsJobID, "the process id of a job that is not one program"},
	{makesFIFO, readsJobID, "the process id of a job that may wait on a named pipe"},
	{definesAlias, expandsAliases, "aliases in a script"},
	{trapsInFunction, forksFunction, "`trap` in a function that a subshell may call"},
}

// OddIFS is the gap of splitting at anything but white space, where the
// interpreter drops empty fields.
const OddIFS = "word splitting with an IFS that is not white space"

// IsOddIFS tells whether splitting at these characters is that gap.
func IsOddIFS(ifs string) bool { return strings.Trim(ifs, " \t\n") != "" }

// maxTexts bounds the sourced files and eval strings that are followed.
const maxTexts = 32

// finder walks a script. It lists what the interpreter is known to get right,
// and takes the rest for a gap.
type finder struct {
	State
	script *Script
	above  []syntax.Node // the current node's ancestors, outermost first
	texts  int

	gap       string
	traits    [numTraits]bool
	functions map[string]bool
	written   map[string]int // how often each variable has been assigned so far
	filled    map[string]int // the last of those assignments after which an array is surely not empty
	readonly  []string
	maps      []string // associative arrays
	listed    []string // arrays that are expanded whole
	// lastArgument tells that the statement before leaves $_ as the shell tracks it.
	lastArgument bool
}

// Gap names a construct in the script that the interpreter would not run as
// bash does, or returns "".
func (s *Script) Gap(state State) string {
	var stmts []*syntax.Stmt
	for _, line := range s.Lines {
		stmts = append(stmts, line.Stmts...)
	}
	return s.gapIn(state, nil, stmts...)
}

func (s *Script) gapIn(state State, above []syntax.Node, stmts ...*syntax.Stmt) string {
	f := &finder{State: state, script: s, above: above, functions: map[string]bool{}, written: map[string]int{}, filled: map[string]int{}}
	if ifs := f.variable("IFS"); ifs.IsSet() && ifs.Str != " \t\n" {
		f.traits[setsIFS], f.traits[setsOddIFS] = true, IsOddIFS(ifs.Str)
	}
	f.traits[setsNounset] = slices.Contains(state.Options, "nounset")
	f.walk(stmts)
	for _, c := range clashes {
		f.require(!f.traits[c.a] || !f.traits[c.b], c.gap)
	}
	for _, name := range f.readonly {
		f.require(f.written[name] <= 1, "a change to a read-only variable")
	}
	for _, name := range f.listed {
		f.require(!f.isMap(name), "the order of an associative array")
	}
	return f.gap
}

func (f *finder) require(holds bool, gap string) {
	if !holds {
		f.gap = cmp.Or(f.gap, gap)
	}
}

func (f *finder) walk(stmts []*syntax.Stmt) {
	f.require(!strings.ContainsAny(f.script.Text, "\x00\r"), "a NUL or a carriage return in the script")
	for _, stmt := range stmts {
		for node := range syntax.Preorder(stmt) {
			if d, ok := node.(*syntax.FuncDecl); ok && d.Name != nil {
				f.functions[d.Name.Value] = true
			}
		}
	}
	for _, stmt := range stmts {
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if node == nil {
				f.leave(f.above[len(f.above)-1])
				f.above = f.above[:len(f.above)-1]
				return true
			}
			if _, isFunction := node.(*syntax.FuncDecl); f.gap != "" || isFunction && f.Running {
				return false
			}
			f.enter(node)
			f.above = append(f.above, node)
			return true
		})
	}
}

// follow looks into text that the script will run in the same shell.
func (f *finder) follow(text, file string) {
	if f.texts++; f.texts > maxTexts {
		return
	}
	outer := f.script
	f.script = Parse(text, file)
	f.require(f.script.Err == nil, "text for `eval`, `source` or `trap` that ua cannot parse")
	f.require(file != "" || !strings.Contains(text, "LINENO"), "LINENO in `eval` or `trap`")
	f.above = append(f.above, &syntax.File{}) // no jump passes it
	for _, line := range f.script.Lines {
		f.walk(line.Stmts)
	}
	f.script, f.above = outer, f.above[:len(f.above)-1]
}

func (f *finder) enter(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Stmt:
		f.statement(node)
	case *syntax.Redirect:
		f.redirection(node)
	case *syntax.CallExpr:
		f.call(node)
	case *syntax.DeclClause:
		f.declaration(node)
	case *syntax.Assign:
		f.assignment(node)
	case *syntax.Word:
		f.word(node)
	case *syntax.ParamExp:
		f.parameter(node)
	case *syntax.ForClause:
		f.require(!node.Select && !node.Braces, "`select`, or `for` with braces")
	case *syntax.WordIter:
		f.require(syntax.ValidName(node.Name.Value), "an invalid name after `for`")
		f.writes(node.Name.Value, nil)
	case *syntax.FuncDecl:
		_, block := node.Body.Cmd.(*syntax.Block)
		_, subshell := node.Body.Cmd.(*syntax.Subshell)
		f.require((block || subshell) && !node.Body.Negated, "a function whose body is not in braces or parentheses")
		name := node.Name.Value
		f.require(!strings.ContainsAny(name, `/\$'"=`) && !in(shadowed, name), "a function named "+name)
	case *syntax.CmdSubst:
		f.require(!node.TempFile && !node.ReplyVar, "`${ ...; }`")
		f.require(!node.Backquotes || !strings.Contains(f.script.source(node), `\`), "a backslash within backquotes")
	case *syntax.ProcSubst:
		f.require(node.Op == syntax.CmdIn, "`>( )`")
	case *syntax.TimeClause:
		f.require(node.Stmt != nil, "`time` with no command")
	case *syntax.ArithmExp:
		f.require(node.X != nil && !node.Bracket, "`$[ ]`, or empty arithmetic")
	case *syntax.ArithmCmd:
		f.require(node.X != nil, "empty arithmetic")
	case *syntax.DblQuoted:
		f.require(!node.Dollar, "`$\"...\"`")
	case *syntax.UnaryTest:
		f.require(node.Op != syntax.TsVarSet || !strings.Contains(f.script.source(node.X), "BASH"), "a test for one of bash's own variables")
	case *syntax.ExtGlob:
		f.require(false, "an extended glob")
	case *syntax.CoprocClause:
		f.require(false, "`coproc`")
	}
}

// shadowed are the names that the parser or the rewriter takes for builtins
// even where a function has them, and the one that only bash calls.
const shadowed = "break continue declare export let local readonly typeset command_not_found_handle"

func (f *finder) leave(node syntax.Node) {
	if stmt, ok := node.(*syntax.Stmt); ok {
		name := nameOf(stmt.Cmd)
		f.lastArgument = name != "" && !stmt.Background && !f.isFunction(name) && !in("eval source .", name)
	}
}

func (f *finder) statement(s *syntax.Stmt) {
	if b, ok := s.Cmd.(*syntax.BinaryCmd); ok && b.Op == syntax.PipeAll {
		f.require(len(lastStage(b.X).Redirs) == 0, "`|&` after a redirection")
	}
	if s.Background {
		name := nameOf(s.Cmd)
		if name == "" || s.Negated || builtin.IsBuiltin(name) || f.isFunction(name) {
			f.traits[hasCompoundJob] = true
		}
		f.require(!within[*syntax.CmdSubst](f) && !within[*syntax.ProcSubst](f), "a job within a substitution")
		f.require(!strings.Contains(f.script.source(s), "$?"), "`$?` in a job")
	}
	if len(s.Redirs) == 0 {
		return
	}
	// The interpreter opens the files before it expands the words. The rewriter
	// mends that for arguments only.
	const order = "a substitution that must run before a redirection"
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		f.require(!holds[*syntax.CmdSubst](cmd.Assigns...), order)
		f.require(!holds[*syntax.ProcSubst](cmd.Args...) || !holds[*syntax.CmdSubst](cmd.Args...), order)
		f.require(len(cmd.Args) > 0, "a redirection on an assignment")
		// The interpreter puts all three streams back when a redirected statement ends.
		f.require(nameOf(cmd) != "exec" || len(cmd.Args) > 1 || len(f.above) == 0 || f.inPlainSubshell(), "`exec` with a redirection, inside another command")
	case *syntax.DeclClause:
		f.require(!holds[*syntax.CmdSubst](cmd), order)
	}
}

func lastStage(s *syntax.Stmt) *syntax.Stmt {
	if isPipe(s.Cmd) {
		return s.Cmd.(*syntax.BinaryCmd).Y
	}
	return s
}

func (f *finder) inPlainSubshell() bool {
	_, ok := f.parent().(*syntax.Subshell)
	return ok
}

func (f *finder) redirection(r *syntax.Redirect) {
	number := ""
	if r.N != nil {
		number = r.N.Value
	}
	target, known := constant(r.Word)
	const beyond = "a file descriptor other than 0, 1 and 2"
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		f.require(r.ClosePos.IsValid(), "a here-document with no end")
		f.require(r.Op == syntax.Hdoc || !strings.Contains(f.script.source(r), "\\\n"), "a continued line after `<<-`")
		fallthrough
	case syntax.WordHdoc:
		f.require(number == "" || number == "0", beyond)
		return
	case syntax.RdrIn:
		f.require(number == "" || number == "0", beyond)
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
		f.require(number == "" || number == "1" || number == "2", beyond)
	case syntax.DplOut:
		isFile := known && number == "" && strings.Trim(target, "0123456789-") != ""
		f.require(isFile || (number == "" || in("1 2", number)) && (in("1 2", target) || number+target == "2-"), beyond)
	default:
		f.require(false, "`"+r.Op.String()+"`")
	}
	source := strings.Trim(f.script.source(r.Word), `"'`)
	f.require(!multiplies(r.Word), "a glob or braces as a redirection's file")
	f.require(!strings.HasPrefix(source, "/dev/tcp/") && !strings.HasPrefix(source, "/dev/udp/"), "/dev/tcp or /dev/udp")
	f.require(!strings.HasPrefix(source, "/dev/fd/") || in("0 1 2", strings.TrimPrefix(source, "/dev/fd/")), beyond)
}

func (f *finder) parent() syntax.Node {
	if len(f.above) == 0 {
		return nil
	}
	return f.above[len(f.above)-1]
}

// within tells whether the current node lies in one of type T.
func within[T syntax.Node](f *finder) bool {
	return slices.ContainsFunc(f.above, func(node syntax.Node) bool { _, ok := node.(T); return ok })
}

// forks tells whether what lies in a node runs in a subshell.
func forks(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
		return true
	case *syntax.BinaryCmd:
		return isPipe(node)
	case *syntax.Stmt:
		return node.Background
	}
	return false
}

func (f *finder) inSubshell() bool { return f.Subshell || slices.ContainsFunc(f.above, forks) }

// inLoopBody tells whether a jump from here reaches a loop of this shell by way
// of statements that the rewriter can guard.
func (f *finder) inLoopBody() (found bool) {
	for i, node := range slices.Backward(f.above) {
		var condition []*syntax.Stmt
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.File:
			return found
		case *syntax.IfClause:
			condition = node.Cond
		case *syntax.WhileClause:
			condition = node.Cond
		case *syntax.CaseItem:
			if node.Op == syntax.Fallthrough || node.Op == syntax.Resume {
				return false
			}
		case *syntax.Stmt:
			if node.Negated {
				return false
			}
		}
		if forks(node) {
			return found
		}
		if slices.ContainsFunc(condition, func(s *syntax.Stmt) bool { return s == f.above[i+1] }) {
			return false
		}
		switch node.(type) {
		case *syntax.WhileClause, *syntax.ForClause:
			found = true
		}
	}
	return found
}

func (f *finder) variable(name string) expand.Variable {
	if f.Variable == nil {
		return expand.Variable{}
	}
	return f.Variable(name)
}

func (f *finder) isFunction(name string) (defined bool) {
	if f.Function != nil {
		defined, _ = f.Function(name)
	}
	return defined || f.functions[name]
}

func (f *finder) isMap(name string) bool {
	return slices.Contains(f.maps, name) || f.variable(name).Kind == expand.Associative
}
