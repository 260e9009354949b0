package dialect

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// bashVariables are set or obeyed by bash and not by the shell, as are those
// that begin with BASH or COMP_, but for ownVariables.
const (
	bashVariables = `SECONDS EPOCHSECONDS EPOCHREALTIME FUNCNAME FUNCNEST GROUPS DIRSTACK SHELLOPTS HISTCMD COPROC
		TIMEFORMAT GLOBIGNORE EXECIGNORE POSIXLY_CORRECT TMOUT PS4`
	ownVariables = "BASH BASH_VERSION BASH_VERSINFO BASH_REMATCH BASH_SOURCE"
)

// IsBashVariable tells whether only real bash has this variable.
func IsBashVariable(name string) bool {
	return in(bashVariables, name) || (strings.HasPrefix(name, "BASH") || strings.HasPrefix(name, "COMP_")) && !in(ownVariables, name)
}

// computedVariables are worked out when they are expanded, and cannot be found by name.
const computedVariables = "RANDOM SRANDOM LINENO PPID BASH_SOURCE _"

func isComputed(name string) bool { return IsBashVariable(name) || in(computedVariables, name) }

// use is what a script does with one variable.
type use struct {
	isInput  bool           // a builtin reads into it
	values   []*syntax.Word // all that the text gives it
	writes   int            // so far
	locals   int            // how many declarations make it local
	isMap    bool
	isScalar bool // it has been assigned as one
	listed   bool // it is expanded whole
	readonly bool
	unset    bool
	checked  bool // by ${a?}
	needed   bool // see needs
	prefixed bool // it is assigned for one call of a function or a builtin
	scoped   bool // it is declared or unset in a function
	global   bool // by `declare -g`
}

func (f *finder) use(name string) *use {
	if f.uses[name] == nil {
		f.uses[name] = &use{}
	}
	return f.uses[name]
}

// review looks at the uses of each variable together.
func (f *finder) review() {
	for _, name := range slices.Sorted(maps.Keys(f.uses)) {
		u := f.uses[name]
		f.require(!u.readonly || u.writes <= max(1, u.locals), "a change to a read-only variable")
		f.require(!u.listed || !f.isMap(name), "the order of an associative array")
		f.require(!u.prefixed || !u.scoped, "a declaration of a variable that is assigned for one call")
		f.require(!u.global || u.locals == 0, "`declare -g` of a variable that is also local")
		f.note(mayReadUnset, u.needed && (u.unset || !f.isSet(name)))
	}
}

func (f *finder) isMap(name string) bool {
	return f.use(name).isMap || f.variable(name).Kind == expand.Associative
}

func (f *finder) isSet(name string) bool {
	return f.use(name).writes > 0 || f.use(name).checked || f.variable(name).IsSet() || in("HOME PWD PATH RANDOM UID EUID SHLVL OPTIND PIPESTATUS BASH_REMATCH BASH_VERSINFO MAPFILE", name)
}

func (f *finder) mentions(name string) { f.require(!IsBashVariable(name), "the variable "+name) }

// needs notes a use of a variable in which `set -u` acts in only one of bash and
// the interpreter. In a function, an assignment further down will do.
func (f *finder) needs(name string) {
	f.use(name).needed = true
	f.note(mayReadUnset, !f.isSet(name) && !within[*syntax.FuncDecl](f))
}

// writes notes an assignment to a variable.
func (f *finder) writes(name string) {
	f.mentions(name)
	special := in("PWD RANDOM SRANDOM LINENO PPID UID EUID PIPESTATUS BASH_SOURCE BASH_VERSINFO BASH_REMATCH", name)
	f.require(!special && !f.variable(name).ReadOnly, "an assignment to "+name)
	f.use(name).writes++
	f.note(setsLocale, in("LC_ALL LC_CTYPE LANG", name))
	f.note(setsIFS, name == "IFS")
	f.note(setsOddIFS, name == "IFS")
}

func (f *finder) assignment(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	name := a.Name.Value
	value, known := constant(a.Value)
	call, _ := f.parent().(*syntax.CallExpr)
	prefix := call != nil && len(call.Args) > 0
	switch {
	case a.Naked:
		f.mentions(name)
		f.require(name != "BASH_REMATCH", "a declaration of "+name)
	case name == "IFS" && prefix && nameOf(call) == "read":
	case name == "IFS" && known && a.Array == nil && !IsOddIFS(value):
		f.note(setsIFS, true)
	default:
		f.writes(name)
		u := f.use(name)
		u.prefixed = u.prefixed || prefix && !f.isProgram(nameOf(call))
		u.isScalar = u.isScalar || a.Index == nil && a.Array == nil
	}
	f.require(name != "IFS" || !strings.ContainsAny(value, digits), "a digit in IFS")
	f.require(name != "OPTIND" || a.Naked || !known || isNumber(value), "arithmetic in a value for OPTIND")
	f.require(!prefix || a.Index == nil && a.Array == nil, "an array assignment before a command")
	f.subscript(name, a.Index)
	if a.Array == nil {
		return
	}
	const form = "this form of array"
	for _, element := range a.Array.Elems {
		f.require((element.Index != nil) == f.isMap(name) || isNumber(literalOf(element.Index)), form)
		f.require(element.Index == nil || element.Value == nil || !multiplies(element.Value), form)
		f.subscript(name, element.Index)
	}
}

func (f *finder) declaration(d *syntax.DeclClause) {
	variant := d.Variant.Value
	form := "this form of `" + variant + "`"
	letters := map[string]string{"declare": "aAgrx", "typeset": "aAgrx", "local": "aArx", "readonly": "aA"}[variant]
	f.require(len(d.Assigns) == 0 && variant != "nameref", form)
	f.require(variant != "local" || f.mayBeInFunction(), "`local` outside a function")
	flags, names := "", []string(nil)
	for _, a := range d.Args {
		if a.Name != nil {
			// Bash expands every argument before it assigns one.
			f.require(!refersTo(a, names), "`"+variant+"` with a value that uses an earlier one")
			f.declared(a, variant, flags)
			names = append(names, a.Name.Value)
		} else if arg, known := constant(a.Value); !known && variant == "export" {
			f.require(!f.mayBe(a.Value, func(arg string) bool { return arg == "" || arg[0] == '-' }), form)
			f.names(a.Value)
			names = append(names, unknown)
		} else {
			flag, isFlag := strings.CutPrefix(arg, "-")
			f.require(isFlag && flag != "" && names == nil && strings.Trim(flag, letters) == "", "`"+variant+" "+f.script.source(a)+"`")
			flags += flag
		}
	}
	f.require(names != nil, "a listing by `"+variant+"`")
}

// declared looks at one variable of a declaration.
func (f *finder) declared(a *syntax.Assign, variant, flags string) {
	form, u := "this form of `"+variant+"`", f.use(a.Name.Value)
	f.require(a.Index == nil && !a.Append && (a.Array == nil || variant != "export"), form)
	if a.Value != nil {
		f.require(!strings.ContainsAny(flags, "aA"), form)
		f.require(!strings.Contains(bare(a.Value), "{"), "braces in a value for `"+variant+"`")
		// For an array, bash parses such a value again.
		f.require(!in("declare typeset", variant) || !strings.HasPrefix(f.guess(a.Value), "("), form)
	}
	f.require(!a.Naked || !u.isScalar || !strings.ContainsAny(flags, "aA"), "a variable that is declared anew as an array")
	inFunction := within[*syntax.FuncDecl](f)
	u.scoped = u.scoped || inFunction
	if strings.Contains(flags, "g") {
		u.global = true
	} else if variant == "local" || inFunction && in("declare typeset", variant) {
		u.locals++
	}
	if variant == "readonly" || strings.Contains(flags, "r") {
		u.readonly = true
		f.require(len(f.above) <= 1 || variant == "local", "a read-only variable that may be set twice")
	}
}

// names notes a word whose value is the name of a variable to assign.
func (f *finder) names(w *syntax.Word) {
	name, _, _ := strings.Cut(f.guess(w), "=")
	if name, _, _ = strings.Cut(name, "["); syntax.ValidName(name) && name != placeholder {
		f.writes(name)
	}
}

// refersTo tells whether an assignment's value may read one of the variables.
func refersTo(a *syntax.Assign, names []string) bool {
	arithmetic := holds[*syntax.ArithmExp](a) || slices.ContainsFunc(parameters(a), func(p *syntax.ParamExp) bool { return p.Index != nil || p.Slice != nil })
	for node := range syntax.Preorder(a) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && (slices.Contains(names, p.Param.Value) || p.Excl && names != nil) {
			return true
		} else if w, ok := node.(*syntax.Word); ok && arithmetic && slices.Contains(names, w.Lit()) {
			return true
		}
	}
	return false
}
