package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
)

// Builtins are those that the shell has. The rest of bash's are gaps.
const Builtins = `: . [ alias bg break builtin cd command continue disown echo eval exec exit false fg getopts
	hash jobs kill mapfile popd printf pushd pwd read readarray return set shift shopt source test trap
	true type umask unalias unset wait`

// unknown stands for an argument that is known only at run time.
const unknown = "\x00"

func (f *finder) call(c *syntax.CallExpr) {
	args := make([]string, len(c.Args))
	for i, w := range c.Args {
		var known bool
		if args[i], known = constant(w); !known {
			args[i] = unknown
		}
	}
	if len(args) == 0 {
		return
	}
	f.require(!slices.ContainsFunc(c.Assigns, func(a *syntax.Assign) bool { return a.Index != nil || a.Array != nil }), "an array assignment before a command")
	if f.isFunction(args[0]) {
		f.traits[forksFunction] = f.traits[forksFunction] || f.inSubshell()
		if f.Function != nil && !f.functions[args[0]] && !f.Running {
			_, gap := f.Function(args[0])
			f.require(gap == "", gap)
		}
		if !builtin.IsBuiltin(args[0]) {
			return
		}
	}
	words := c.Args
	for len(args) > 1 && in("builtin command", args[0]) && !strings.HasPrefix(args[1], "-") {
		args, words = args[1:], words[1:]
		f.require(!in("break continue", args[0]), "`builtin break` or `builtin continue`")
	}
	if builtin.IsBuiltin(args[0]) {
		f.builtin(args[0], args[1:], words[1:])
	} else if args[0] == "mkfifo" {
		f.traits[makesFIFO] = true
	}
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
	f.require(in(Builtins, name), "the builtin `"+name+"`")
	f.require(len(args) == 0 || args[0] != "--help" || in("echo test [ : true false", name), form)
	switch name {
	case "break", "continue":
		levels, err := strconv.Atoi(strings.Join(args, " "))
		f.require(len(args) == 0 || err == nil && levels > 0, form)
		f.require(f.inLoopBody(), "`"+name+"` that is not plainly in the body of a loop")
	case "exit", "return", "shift":
		_, err := strconv.ParseUint(strings.Join(args, " "), 10, 31)
		f.require(len(args) == 0 || len(args) == 1 && (err == nil || args[0] == unknown), form)
		f.require(name != "return" || f.Running || within[*syntax.FuncDecl](f) || within[*syntax.File](f), "`return` outside a function")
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
		f.trap(args)
	case "eval":
		f.require(flags == "" && (len(args) == 0 || args[0] != "--"), form)
		if !slices.Contains(args, unknown) {
			f.follow(strings.Join(args, " "), "")
		}
	case "source", ".":
		f.require(len(args) > 0 && !strings.HasPrefix(args[0], "-"), form)
		if len(words) > 0 && f.Source != nil {
			file := strings.NewReplacer(`"`, "", `'`, "", "${HOME}", "~", "$HOME", "~").Replace(f.script.source(words[0]))
			if text, ok := f.Source(file); ok {
				f.follow(text, file)
			}
		}
	case "alias":
		f.traits[definesAlias] = true
		only("")
	case "unalias":
		only("a")
	case "exec":
		only("a")
	case "command":
		only("pvV")
	case "builtin":
		only("")
	case "type":
		f.require(strings.ContainsAny(flags, "tpP") || !slices.ContainsFunc(args, f.isFunction), "`type` of a function")
	case "hash":
		f.require(len(args) > 0, form)
		only("r")
	case "jobs":
		f.traits[readsJobID] = f.traits[readsJobID] || strings.ContainsAny(flags, "pl")
		only("plrs")
	case "wait":
		only("n")
	case "disown":
		only("ah")
	case "kill":
		f.require(len(args) != 1 || !in("-l -L", args[0]), form)
	case "umask":
		_, err := strconv.ParseUint(strings.Join(args, " "), 8, 9)
		f.require(len(args) == 0 || err == nil || len(args) == 1 && args[0] == unknown, form)
	case "pushd", "popd":
		stmt, _ := f.parent().(*syntax.Stmt)
		silent := stmt != nil && slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.N == nil && r.Word.Lit() == "/dev/null" })
		f.require(silent && (name == "popd" && len(args) == 0 || name == "pushd" && len(args) == 1 && strings.IndexAny(args[0], "+-") != 0), form)
	case "read", "mapfile", "readarray", "getopts", "unset", "printf":
		f.setsVariables(name, flags, args, form)
	}
}

// setsVariables looks at a builtin that takes variables' names.
func (f *finder) setsVariables(name, flags string, args []string, form string) {
	switch name {
	case "printf":
		if flags == "" {
			return
		}
		args = args[:min(2, len(args))]
	case "unset":
		f.require(strings.Trim(flags, "fv") == "", form)
		f.require(!slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, `$"'@*`) }), form)
	default:
		takesDescriptor := func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "uCc") }
		f.require(name == "getopts" || !slices.ContainsFunc(args, takesDescriptor), form)
	}
	for _, arg := range args {
		if variable, _, _ := strings.Cut(arg, "["); syntax.ValidName(variable) {
			if name != "unset" || variable != "IFS" {
				f.writes(variable, nil)
			}
			f.traits[mayReadUnset] = f.traits[mayReadUnset] || name == "unset" && f.written[variable] > 1
		}
	}
}

func (f *finder) switches(changes ...Change) {
	for _, c := range changes {
		f.traits[setsNounset] = f.traits[setsNounset] || c == Change{"nounset", true}
		f.traits[expandsAliases] = f.traits[expandsAliases] || c == Change{"expand_aliases", true}
	}
}

func (f *finder) trap(args []string) {
	f.require(!f.inSubshell(), "`trap` in a subshell")
	f.traits[trapsInFunction] = f.traits[trapsInFunction] || within[*syntax.FuncDecl](f)
	f.require(len(args) == 0 || !strings.HasPrefix(args[0], "-") || in("- -- -p", args[0]), "this form of `trap`")
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	for _, name := range args {
		f.require(!in("ERR DEBUG RETURN CHLD SIGCHLD", strings.ToUpper(name)), "a trap on "+name)
	}
	if len(args) > 1 && !in("- -p "+unknown, args[0]) {
		f.follow(args[0], "")
	}
}

func (f *finder) declaration(d *syntax.DeclClause) {
	variant := d.Variant.Value
	form := "this form of `" + variant + "`"
	letters := map[string]string{"declare": "aAgrx", "typeset": "aAgrx", "local": "aArx", "readonly": "aA"}[variant]
	f.require(len(d.Assigns) == 0 && variant != "nameref", form)
	f.require(variant != "local" || f.Running || within[*syntax.FuncDecl](f) || within[*syntax.File](f), "`local` outside a function")
	flags, names := "", []string(nil)
	for _, a := range d.Args {
		if a.Name == nil {
			word, known := constant(a.Value)
			flag, isFlag := strings.CutPrefix(word, "-")
			f.require(isFlag && flag != "" && names == nil && strings.Trim(flag, letters) == "" || !known && variant == "export", "`"+variant+" "+f.script.source(a)+"`")
			if flags += flag; !known {
				names = append(names, unknown)
			}
			continue
		}
		// Bash expands every argument before it assigns one.
		for _, earlier := range names {
			f.require(!strings.Contains(strings.TrimPrefix(f.script.source(a), a.Name.Value), earlier) || !holds[*syntax.ParamExp](a) && !holds[*syntax.ArithmExp](a) && !holds[*syntax.CmdSubst](a), "`"+variant+"` with a value that uses an earlier one")
		}
		f.require(a.Value == nil || !strings.Contains(bare(a.Value), "{"), "braces in a value for `"+variant+"`")
		f.require(a.Index == nil && !a.Append && (a.Array == nil || variant != "export"), form)
		f.require(a.Naked || a.Array != nil || !strings.ContainsAny(flags, "aA"), form)
		if names = append(names, a.Name.Value); strings.Contains(flags, "A") {
			f.maps = append(f.maps, a.Name.Value)
		}
		if variant == "readonly" || strings.Contains(flags, "r") {
			f.readonly = append(f.readonly, a.Name.Value)
			f.require(len(f.above) <= 1 || variant == "local", "a read-only variable that may be set twice")
		}
	}
	f.require(names != nil, "a listing by `"+variant+"`")
}

func (f *finder) assignment(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	name := a.Name.Value
	if call, ok := f.parent().(*syntax.CallExpr); ok && name == "IFS" && nameOf(call) == "read" {
		return
	}
	if a.Naked {
		f.mentions(name)
	} else {
		f.writes(name, a)
	}
	f.subscript(name, a.Index)
	if a.Array == nil {
		return
	}
	if _, known := constant(firstValue(a.Array)); known && len(a.Array.Elems) > 0 && f.written[name] == 1 || a.Append && f.filled[name] == f.written[name]-1 && f.filled[name] > 0 {
		f.filled[name] = f.written[name]
	}
	for _, element := range a.Array.Elems {
		f.require((element.Index != nil) == f.isMap(name) || strings.Trim(literalOf(element.Index), "0123456789") == "" && literalOf(element.Index) != "", "this form of array")
		f.require(element.Index == nil || element.Value == nil || !multiplies(element.Value), "this form of array")
		f.subscript(name, element.Index)
	}
}

func firstValue(array *syntax.ArrayExpr) *syntax.Word {
	if len(array.Elems) == 0 {
		return nil
	}
	return array.Elems[0].Value
}

// writes notes an assignment to a variable. a is nil if the value is not in the script.
func (f *finder) writes(name string, a *syntax.Assign) {
	f.mentions(name)
	f.require(!in("PWD RANDOM SRANDOM LINENO PPID UID EUID PIPESTATUS BASH_SOURCE BASH_VERSINFO", name) && !f.variable(name).ReadOnly, "an assignment to "+name)
	if f.written[name]++; name != "IFS" {
		return
	}
	value, known := "", false
	if a != nil && a.Array == nil {
		value, known = constant(a.Value)
	}
	f.traits[setsIFS], f.traits[setsOddIFS] = true, f.traits[setsOddIFS] || !known || IsOddIFS(value)
}
