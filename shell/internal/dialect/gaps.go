package dialect

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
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
	hasJob
	hasCompoundJob
	makesFIFO
	substitutesProcess
	readsJobID
	definesAlias
	expandsAliases
	trapsInFunction
	forksFunction
	setsLocale
	countsWideCharacters
	unsetsHome
	hasTilde
	numTraits
)

var clashes = []struct {
	a, b trait
	gap  string
}{
	{setsNounset, mayReadUnset, "a variable that may be unset, in arithmetic, a list or a redirection, under `set -u`"},
	{setsOddIFS, splitsWords, OddIFS},
	{setsIFS, splitsJoinedList, "a list in a here-document, or unquoted with an operator, with IFS changed"},
	{hasCompoundJob, readsJobID, "the process id or the listing of a job that is not one program"},
	{makesFIFO, readsJobID, "the process id of a job that may wait on a named pipe"},
	{definesAlias, expandsAliases, "aliases in a script"},
	{trapsInFunction, forksFunction, "`trap` in a function that a subshell may call"},
	{setsLocale, countsWideCharacters, "a pattern for text beyond ASCII, with the locale changed"},
	{unsetsHome, hasTilde, "`~` with HOME unset"},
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
	uses      map[string]*use
	files     map[string]string // the text that the script visibly writes to each
	// Whether `set -a` and `set -e` are on at this point of the text.
	exportsAll, exitsOnError bool
	// lastArgument tells that the statement before leaves $_ as the shell tracks it.
	lastArgument bool
}

// Gap names a construct in the script that the interpreter would not run as
// bash does, or returns "".
func (s *Script) Gap(state State) string { return s.gapIn(state, s.statements()...) }

func (s *Script) gapIn(state State, stmts ...*syntax.Stmt) string {
	f := &finder{State: state, script: s, functions: map[string]bool{}, uses: map[string]*use{}, files: map[string]string{}}
	if ifs := f.variable("IFS"); ifs.IsSet() && ifs.Str != " \t\n" {
		f.traits[setsIFS], f.traits[setsOddIFS] = true, IsOddIFS(ifs.Str)
	}
	f.note(setsNounset, slices.Contains(state.Options, "nounset"))
	f.exitsOnError = slices.Contains(state.Options, "errexit")
	f.lastArgument = !state.Running && f.variable(LastArgument).IsSet() // from the line before
	f.walk(stmts)
	f.review()
	for _, c := range clashes {
		f.require(!f.traits[c.a] || !f.traits[c.b], c.gap)
	}
	f.require(f.traits[hasJob] || !f.traits[substitutesProcess] || !f.traits[readsJobID], "the process id of `<( )`")
	return f.gap
}

func (f *finder) require(holds bool, gap string) {
	if !holds {
		f.gap = cmp.Or(f.gap, gap)
	}
}

func (f *finder) note(t trait, found bool) { f.traits[t] = f.traits[t] || found }

func (f *finder) walk(stmts []*syntax.Stmt) {
	f.require(!strings.ContainsAny(f.script.Text, "\x00\r"), "a NUL or a carriage return in the script")
	for _, stmt := range stmts {
		f.survey(stmt)
	}
	for _, stmt := range stmts {
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if node == nil {
				f.leave(f.parent())
				f.above = f.above[:len(f.above)-1]
				return true
			}
			if f.gap != "" || f.Running && is[*syntax.FuncDecl](node) {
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
	f.walk(f.script.statements())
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
		f.writes(node.Name.Value)
	case *syntax.FuncDecl:
		f.function(node)
	case *syntax.CmdSubst:
		f.require(!node.TempFile && !node.ReplyVar, "`${ ...; }`")
		f.require(!node.Backquotes || !strings.Contains(f.script.source(node), `\`), "a backslash within backquotes")
	case *syntax.ProcSubst:
		f.require(node.Op == syntax.CmdIn, "`>( )`")
		// It is a pipe in TMPDIR that can be opened once, where bash's is in /dev/fd.
		call, _ := f.ancestor(2).(*syntax.CallExpr)
		opened := call != nil && !in("echo printf set", nameOf(call)) && !f.isFunction(nameOf(call))
		f.require(opened || is[*syntax.Redirect](f.ancestor(2)), "the name of `<( )`")
		f.note(substitutesProcess, true)
	case *syntax.TimeClause:
		f.require(node.Stmt != nil, "`time` with no command")
	case *syntax.ArithmExp:
		f.require(node.X != nil && !node.Bracket, "`$[ ]`, or empty arithmetic")
	case *syntax.ArithmCmd:
		f.require(node.X != nil, "empty arithmetic")
	case *syntax.DblQuoted:
		f.require(!node.Dollar, "`$\"...\"`")
	case *syntax.BinaryArithm:
		f.operation(node)
	case *syntax.UnaryTest:
		f.unaryTest(node)
	case *syntax.BinaryTest:
		f.binaryTest(node)
	case *syntax.CaseClause:
		for _, item := range node.Items {
			f.matches(node.Word, item.Patterns...)
		}
	case *syntax.ExtGlob:
		f.require(false, "an extended glob")
	case *syntax.CoprocClause:
		f.require(false, "`coproc`")
	}
}

func (f *finder) leave(node syntax.Node) {
	if stmt, ok := node.(*syntax.Stmt); ok {
		name := nameOf(stmt.Cmd)
		f.lastArgument = name != "" && !stmt.Background && !f.isFunction(name) && !in("eval source .", name)
	}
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
