package dialect

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// Mark begins the name of each hook and of each variable of ua's own. No script
// can spell it.
const Mark = "\x00"

// Hooks that stand as commands. Each keeps $? unless it says otherwise.
const (
	Status = Mark + "status" // N: sets $?
	Not    = Mark + "not"    // inverts $?
	// After follows each simple command, test, subshell and pipeline. It sets
	// PIPESTATUS, runs traps, and is `set -e`, which the interpreter applies too
	// widely. Its argument has the letters of Checked and Piped.
	After = Mark + "after"
	// Redirecting, Redirected and AfterRedirect (as After) tell a compound
	// command's failed redirection, to which `set -e` applies, from its status.
	Redirecting   = Mark + "redirecting"
	Redirected    = Mark + "redirected"
	AfterRedirect = Mark + "after-redirect"
	Stash         = Mark + "stash"        // ARG...: keeps them in the array Stashed
	Substitution  = Mark + "substitution" // begins a $( ), where `set -e` is off
	Copy          = Mark + "copy"         // prints standard input
	Pipeline      = Mark + "pipeline"     // STAGES: a letter for each, Program or not
	Stage         = Mark + "stage"        // INDEX: that one has ended
	Job           = Mark + "job"          // TEXT, KIND (Program or not): starts the function JobBody
	Condition     = Mark + "condition"    // OPERATOR OPERAND...: a primary of [[ ]]; sets $?
	Match         = Mark + "match"        // TEXT PIECE...: =~; sets $?
	TimeStart     = Mark + "time-start"   // ID
	TimeEnd       = Mark + "time-end"     // ID POSIX
	Cannot        = Mark + "cannot"       // GAP: ends the script

	// A loop keeps its state in a variable named LOOP: Started and the status
	// before it, the status of its last round, or Jumped.
	LoopStart  = Mark + "loop-start"  // LOOP
	RoundStart = Mark + "round-start" // LOOP [NAME]: assigns Item to NAME
	Recall     = Mark + "recall"      // LOOP: sets $? to the status in its state
	RoundEnd   = Mark + "round-end"   // LOOP
	LoopEnd    = Mark + "loop-end"    // LOOP: sets $? to that of the last round
	Jump       = Mark + "jump"        // LOOP, and break or continue with its levels
)

// Hooks that stand within a word. The interpreter opens the file of a $(< file)
// in the current shell, so such a name reaches the open handler, with its
// arguments behind further marks. The result is left in the variable Value.
const (
	Constant   = Mark + "constant"    // TEXT
	Length     = Mark + "length"      // TEXT
	Slice      = Mark + "slice"       // TEXT OFFSET [LENGTH]
	TrimSuffix = Mark + "trim-suffix" // TEXT PIECE...: the shortest
	Quote      = Mark + "quote"       // SET TEXT
	JobID      = Mark + "job-id"
	// Split ends a word that is split or globbed. It ends the script at OddIFS, and
	// hides the files that the glob does not ask for, which the interpreter's `*.*` would find.
	Split = Mark + "split" // SPLITS GLOB
	// Subscript gives the index, or one that no array has if it lies before the start.
	Subscript = Mark + "subscript" // NAME INDEX
	// Arguments fills the array of that name with $0, $1 and so on.
	Arguments = Mark + "arguments"
	// Operand copies a variable within ${a:-word} to StandIn+NAME, and leaves the copy
	// unset only if the word is used. The interpreter expands it either way, so `set -u` would act.
	Operand = Mark + "operand" // NAME SET VALUE GUARDS
)

// Marks that may end the file name of a redirection.
const (
	Clobber  = Mark + "clobber"  // >|
	Unquoted = Mark + "unquoted" // the name must be one field
)

// Variables and functions of ua's own.
const (
	Value        = Mark + "value"
	Stashed      = Mark + "stashed"
	Item         = Mark + "item"
	Zero         = Mark + "0"
	Flags        = Mark + "-"
	LastArgument = Mark + "_"
	// InCondition is set for a call that `set -e` ignores, and so for all that
	// it runs.
	InCondition = Mark + "in-condition"
	JobBody     = Mark + "job-body"
	// StandIn makes a name that no script can spell, and that reads well in "NAME: unbound variable".
	StandIn = "ua: "
)

// Letters in the hooks' arguments.
const (
	Checked = "e" // `set -e` applies here
	Piped   = "p"
	Program = "p" // a simple command that is no builtin or function
	Started = "s"
	Jumped  = "j"
	Literal = "q" // begins a PIECE of a pattern that was quoted; any other letter, one that was not
)

// SetStatus returns a statement that sets $?.
func SetStatus(status int) *syntax.Stmt { return hook(Status, strconv.Itoa(status)) }

// Call returns a statement that runs a command with these very arguments.
func Call(name string, args ...string) *syntax.Stmt { return hook(name, args...) }

func hook(name string, args ...string) *syntax.Stmt {
	words := make([]*syntax.Word, len(args))
	for i, arg := range args {
		words[i] = word(text(arg))
	}
	return hookOn(name, words...)
}

func hookOn(name string, words ...*syntax.Word) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.CallExpr{Args: append([]*syntax.Word{word(text(name))}, words...)}}
}

// inline returns the part of a word that calls a hook.
func inline(name string, args ...*syntax.Word) syntax.WordPart {
	path := word(text(name))
	for _, arg := range args {
		path.Parts = append(append(path.Parts, text(Mark)), arg.Parts...)
	}
	return &syntax.CmdSubst{Stmts: []*syntax.Stmt{{Redirs: []*syntax.Redirect{{Op: syntax.RdrIn, Word: path}}}}}
}

func text(value string) *syntax.SglQuoted { return &syntax.SglQuoted{Value: value} }

func word(parts ...syntax.WordPart) *syntax.Word { return &syntax.Word{Parts: parts} }

func quoted(parts ...syntax.WordPart) *syntax.DblQuoted { return &syntax.DblQuoted{Parts: parts} }

func variable(name string) *syntax.ParamExp { return &syntax.ParamExp{Param: &syntax.Lit{Value: name}} }

func literal(value string) *syntax.Word { return word(&syntax.Lit{Value: value}) }

func block(stmts ...*syntax.Stmt) *syntax.Stmt {
	if len(stmts) == 1 {
		return stmts[0]
	}
	return &syntax.Stmt{Cmd: &syntax.Block{Stmts: stmts}}
}

// choose returns `case subject in pattern) then;; *) otherwise;; esac`, the one
// kind of branch that leaves $? alone.
func choose(subject *syntax.Word, pattern string, then, otherwise []*syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.CaseClause{Word: subject, Items: []*syntax.CaseItem{
		{Op: syntax.Break, Patterns: []*syntax.Word{literal(pattern)}, Stmts: then},
		{Op: syntax.Break, Patterns: []*syntax.Word{literal("*")}, Stmts: otherwise},
	}}}
}
