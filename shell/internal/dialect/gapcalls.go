package dialect

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// Builtins are those that the shell has. The rest of bash's are gaps.
const Builtins = `: . [ alias bg break builtin cd command continue dirs disown echo eval exec exit false fg getopts
	hash jobs kill mapfile popd printf pushd pwd read readarray return set shift shopt source test trap
	true type umask unalias unset wait`

// unknown stands for an argument that is known only at run time.
const unknown = "\x00"

// plainBuiltins have no form that the finder would have to see.
const plainBuiltins = ": [ cd echo false kill printf pwd test true"

func (f *finder) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		return
	}
	f.require(c.Args[0].Lit() != "in", "`in` as a command")
	words := c.Args
	if name := nameOf(c); f.isFunction(name) {
		f.note(forksFunction, f.inSubshell())
		if f.Function != nil && !f.functions[name] && !f.Running {
			_, gap := f.Function(name)
			f.require(gap == "", gap)
		}
	}
	args := constants(words)
	for len(args) > 1 && in("builtin command", args[0]) && !strings.HasPrefix(args[1], "-") {
		args, words = args[1:], words[1:]
		f.require(!in("break continue", args[0]), "`builtin break` or `builtin continue`")
	}
	switch name := args[0]; {
	case builtin.IsBuiltin(name):
		f.builtin(name, args[1:], words[1:])
	case name == unknown:
		f.require(!f.mayRunBuiltin(words[0]), "a builtin whose name is in a variable")
	default:
		f.require(!strings.HasPrefix(name, "%"), "a job's name as a command")
		f.note(makesFIFO, name == "mkfifo")
	}
}

func constants(words []*syntax.Word) []string {
	args := make([]string, len(words))
	for i, w := range words {
		var known bool
		if args[i], known = constant(w); !known {
			args[i] = unknown
		}
	}
	return args
}

// mayRunBuiltin tells whether a command's name may turn out to be a builtin that has rules here.
func (f *finder) mayRunBuiltin(w *syntax.Word) bool {
	hasRules := func(command string) bool {
		name, _, _ := strings.Cut(command, " ")
		return builtin.IsBuiltin(name) && !in(plainBuiltins, name)
	}
	if p := lone(w); p != nil && in("@ * 1", p.Param.Value) {
		return slices.ContainsFunc(f.use("1").values, func(first *syntax.Word) bool { return f.mayBe(first, hasRules) })
	}
	return f.mayBe(w, hasRules)
}

// builtin holds a builtin to the forms in which the shell's gives bash's result.
func (f *finder) builtin(name string, args []string, words []*syntax.Word) {
	form := "this form of `" + name + "`"
	flags := ""
	for _, arg := range args {
		if len(arg) < 2 || arg[0] != '-' || arg == "--" {
			break
		}
		flags += arg[1:]
	}
	only := func(letters string) { f.require(strings.Trim(flags, letters) == "", form) }
	atMostNumber := func(base int) {
		isOther := func(arg string) bool {
			_, err := strconv.ParseUint(arg, base, 31)
			return err != nil && !strings.Contains(arg, placeholder)
		}
		f.require(len(words) == 0 || len(words) == 1 && !f.mayBe(words[0], isOther), form)
	}
	f.require(in(Builtins, name) || name == "history" && slices.Contains(f.Options, IsInteractive), "the builtin `"+name+"`")
	f.require(len(args) == 0 || args[0] != "--help" || in("echo test [ : true false", name), form)
	switch name {
	case "break", "continue":
		levels, err := strconv.Atoi(strings.Join(args, " "))
		f.require(len(args) == 0 || err == nil && levels > 0, form)
		f.require(f.inLoopBody(), "`"+name+"` that is not plainly in the body of a loop")
	case "exit", "return", "shift":
		// A variable's odd value is left to the builtin, unless it is split.
		if len(words) != 1 || args[0] != unknown {
			atMostNumber(10)
		} else {
			f.require(!f.mayHold(unquoted(words[0]), containing(blanks)) || !isUnquoted(words[0]), form)
		}
		f.require(name != "return" || f.mayBeInFunction(), "`return` outside a function")
	case "umask":
		atMostNumber(8)
	case "set":
		// Words after the first parameter cannot be options.
		f.require(len(args) == 0 || args[0] != unknown, "`set` with options that are known only at run time")
		changes, _, gap := ParseSet(args)
		f.require(gap == "", strings.ReplaceAll(gap, unknown, "..."))
		f.switches(changes...)
	case "shopt":
		mode, names, gap := ParseShopt(args)
		f.require(gap == "", strings.ReplaceAll(gap, unknown, "..."))
		for _, name := range names {
			f.switches(Change{name, mode == "-s"})
		}
	case "trap":
		f.trap(args, words)
	case "eval":
		f.require(flags == "" && (len(args) == 0 || args[0] != "--"), form)
		f.evaluated(words)
	case "source", ".":
		if f.require(len(args) > 0 && !strings.HasPrefix(args[0], "-"), form); len(args) > 0 {
			f.sourced(words[0])
		}
	case "test", "[":
		for i := 1; i < len(words); i++ {
			f.primary(args[i-1], words[i])
		}
	case "alias":
		f.note(definesAlias, true)
		only("")
	case "unalias", "exec":
		only("a")
	case "command":
		only("pvV")
		f.require(!strings.Contains(flags, "V") || !slices.ContainsFunc(args, f.isFunction), "`command -V` of a function")
		// What follows an option has not been looked at.
		runsBuiltin := func(arg string) bool { return builtin.IsBuiltin(arg) && !in(plainBuiltins, arg) }
		f.require(strings.ContainsAny(flags, "vV") || len(args) < 2 || !runsBuiltin(args[1]), form)
	case "builtin":
		f.require(len(args) == 0, form)
	case "type":
		f.require(strings.ContainsAny(flags, "tpP") || !slices.ContainsFunc(args, f.isFunction), "`type` of a function")
	case "hash":
		f.require(len(args) > 0, form)
		only("r")
	case "jobs":
		f.note(readsJobID, true)
		only("plrs")
	case "wait":
		only("n")
	case "disown":
		only("ah")
	case "kill":
		lists := len(args) > 0 && in("-l -L", args[0])
		f.require(!lists || len(args) > 1 && !slices.ContainsFunc(args, func(arg string) bool { return in("0 EXIT", arg) || isRealTime(arg) }), form)
	case "pushd", "popd", "dirs":
		f.require(len(args) == 0 || name == "pushd" && len(args) == 1 && args[0] != "" && strings.IndexAny(args[0], "+-") != 0, form)
	case "printf":
		f.require(!slices.Contains(args, "-2") || !slices.ContainsFunc(args, containing("(")), form)
		if flags != "" && len(words) > 1 {
			f.names(words[1])
		}
	case "read", "mapfile", "readarray", "getopts":
		takesDescriptor := func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "uCc") }
		f.require(name == "getopts" || !slices.ContainsFunc(args, takesDescriptor), form)
		for _, w := range words {
			f.names(w)
		}
	case "unset":
		only("fv")
		if flags != "f" {
			f.unsets(words, form)
		}
	}
}

func (f *finder) unsets(words []*syntax.Word, form string) {
	for _, w := range words {
		arg := f.guess(w)
		name, _, _ := strings.Cut(arg, "[")
		if strings.HasPrefix(arg, "-") || name == placeholder {
			continue
		}
		// The interpreter does not expand a subscript again.
		f.require(syntax.ValidName(name) && !strings.ContainsAny(arg, `$"'@*\`), form)
		if name != "IFS" {
			f.writes(name)
		}
		u := f.use(name)
		u.unset, u.scoped = u.unset || name == arg, u.scoped || within[*syntax.FuncDecl](f)
		f.note(unsetsHome, name == "HOME")
	}
}

// evaluated looks into the text that words may come to.
func (f *finder) evaluated(words []*syntax.Word) {
	if len(words) != 1 || lone(words[0]) == nil {
		f.follow(f.guess(words...), "")
		return
	}
	name := lone(words[0]).Param.Value
	for _, w := range f.sources(name) {
		// A value may be one piece of the text, or another function's argument.
		if text := f.guess(w); Parse(text, "").Err == nil {
			f.follow(text, "")
		}
	}
}

// sourced looks into a file, as it is now and as the script visibly writes it.
func (f *finder) sourced(w *syntax.Word) {
	file := strings.NewReplacer(`"`, "", `'`, "", "${HOME}", "~", "$HOME", "~").Replace(f.script.source(w))
	if f.Source != nil {
		if text, ok := f.Source(file); ok {
			f.follow(text, file)
		}
	}
	if text, ok := f.files[path.Base(f.guess(w))]; ok {
		f.follow(text, file)
	}
}

func (f *finder) switches(changes ...Change) {
	negated := slices.ContainsFunc(f.above, func(node syntax.Node) bool { s, ok := node.(*syntax.Stmt); return ok && s.Negated })
	for _, c := range changes {
		f.note(setsNounset, c == Change{"nounset", true})
		f.note(expandsAliases, c == Change{"expand_aliases", true})
		// Bash's ! shields a command only from a `set -e` that was on before it.
		f.require(c != Change{"errexit", true} || !negated, "`set -e` within `!`")
		switch c.Name {
		case "allexport":
			f.exportsAll = c.On
		case "errexit":
			f.exitsOnError = c.On
		}
	}
}

func (f *finder) trap(args []string, words []*syntax.Word) {
	f.require(!f.inSubshell(), "`trap` in a subshell")
	f.note(trapsInFunction, within[*syntax.FuncDecl](f))
	f.require(len(args) == 0 || !strings.HasPrefix(args[0], "-") || in("- -- -p", args[0]), "this form of `trap`")
	if len(args) > 0 && args[0] == "--" {
		args, words = args[1:], words[1:]
	}
	for _, name := range args {
		f.require(!in("ERR DEBUG RETURN CHLD SIGCHLD", strings.ToUpper(name)) && !isRealTime(name), "a trap on "+name)
	}
	if len(args) > 1 && !in("- -p", args[0]) {
		f.evaluated(words[:1])
	}
}

func isRealTime(signal string) bool {
	number, _ := strconv.Atoi(signal)
	return number >= 32 && number <= 64 || strings.HasPrefix(strings.TrimPrefix(signal, "SIG"), "RTM")
}
