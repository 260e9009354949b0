package shell

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// saveState makes bash write its state, in fields that end in NUL, when the
// script ends or exits. The fields are those that adoptState reads.
const saveState = `__ua_save() {
	builtin printf '%s\0' "$1" "$PWD" "$SHELLOPTS:$BASHOPTS" "${!-}"
	builtin umask; builtin printf '\0'
	builtin declare -p; builtin declare -p BASH_ALIASES; builtin printf '\0'
	builtin declare -Fx; builtin printf '\0'
	builtin local IFS=$'\n' name
	for name in $(builtin compgen -A function); do
		builtin printf '%s\0' "$name"; builtin declare -f -- "$name"; builtin printf '\0'
	done
	__ua_save() { :; }
} >&99
trap '{ __ua_save exit; } 2>/dev/null' EXIT
`

// isKept tells whether a variable travels between this shell and bash.
func isKept(name string) bool {
	return syntax.ValidName(name) && !dialect.IsBashVariable(name) && !strings.HasPrefix(name, "BASH") && !strings.HasPrefix(name, "__ua_") &&
		!slices.Contains([]string{"_", "PWD", "PPID", "UID", "EUID", "RANDOM", "SRANDOM", "LINENO", "PIPESTATUS", "SHLVL"}, name)
}

// describeState returns a script that gives bash this shell's state and runs text.
func (f *frame) describeState(text string) string {
	var b strings.Builder
	quote := func(text string) string { return builtin.Quote(text, false) }
	fmt.Fprintf(&b, "BASH_ARGV0=%s\nshopt -s extglob\n", quote(f.vars.get(dialect.Zero)))
	residue := f.vars.Get(residueVariable).Map
	for name, v := range f.vars.all() {
		switch {
		case !isKept(name) || residue[name] != "":
		case v.Kind == expand.String && (!v.Exported || v.ReadOnly):
			fmt.Fprintf(&b, "declare -%s %s=%s\n", "g"+v.Flags(), name, quote(v.Str))
		case v.Kind == expand.Indexed || v.Kind == expand.Associative:
			fmt.Fprintf(&b, "declare -%s %s=(", v.Flags(), name)
			for key, value := range elements(v) {
				fmt.Fprintf(&b, "[%s]=%s ", key, quote(value))
			}
			b.WriteString(")\n")
		}
	}
	for name, text := range f.vars.Get(aliasesVariable).Map {
		fmt.Fprintf(&b, "alias -- %s\n", quote(name+"="+text))
	}
	b.WriteString(saveState)
	for _, body := range f.r.Funcs {
		source, _ := dialect.Definition(body)
		b.WriteString(source + "\n")
	}
	b.WriteString("builtin shopt -u extglob\n")
	for _, name := range f.vars.options() {
		switch {
		case !travels(name):
		case dialect.IsSetOption(name):
			b.WriteString("builtin set -o " + name + "\n")
		default:
			b.WriteString("builtin shopt -s " + name + "\n")
		}
	}
	// The residue comes last and inside the eval, so that `set -x` shows the script alone.
	first := fmt.Sprintf("(builtin exit %d) && :; ", f.hc.LastExitStatus)
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(residue))) {
		if strings.HasPrefix(key, "`") {
			first += "{ " + residue[key] + "; } 2>/dev/null; "
		} else {
			b.WriteString(residue[key] + "\n")
		}
	}
	fmt.Fprintf(&b, "builtin eval %s\n{ __ua_status=$?; __ua_save end; builtin exit $__ua_status; } 2>/dev/null\n", quote(first+"\n"+text))
	return b.String()
}

// travels tells whether an option goes to bash and back. Aliases are expanded before it gets the text.
func travels(option string) bool {
	return !strings.HasPrefix(option, dialect.Mark) && !slices.Contains([]string{"expand_aliases", "login_shell", "history", "histexpand", "emacs", "vi"}, option)
}

// elements returns an array's subscripts, as bash reads them, with their values.
func elements(v expand.Variable) map[string]string {
	all := map[string]string{}
	for key, value := range v.Map {
		all[builtin.Quote(key, false)] = value
	}
	for i, value := range v.List {
		if v.Indexes != nil {
			i = v.Indexes[i]
		}
		all[strconv.Itoa(i)] = value
	}
	return all
}

// adoptState takes over what saveState wrote, and tells whether the script
// exited. It is data from an untrusted process, and nothing in it is run.
func (f *frame) adoptState(state string, withheld []string) (exited bool) {
	fields := strings.Split(state, "\x00")
	const how, dir, options, lastJob, umask, variables, exportedFunctions, functions = 0, 1, 2, 3, 4, 5, 6, 7
	if len(fields) <= functions {
		return false // bash was killed, suspended or replaced
	}
	residue := map[string]string{}
	f.adoptOptions(strings.Split(fields[options], ":"), residue)
	if fields[dir] != f.hc.Dir {
		_ = f.hc.Builtin(f.ctx, []string{"cd", fields[dir]}) // it says so if the directory is gone
	}
	if fields[lastJob] != "" {
		f.vars.put(lastJobVariable, "="+fields[lastJob])
	}
	f.vars.put(umaskVariable, strings.TrimSpace(fields[umask]))
	f.adoptVariables(fields[variables], withheld, residue)
	for line := range strings.Lines(fields[exportedFunctions]) {
		name := strings.TrimSpace(strings.TrimPrefix(line, "declare -fx "))
		residue[name] = "export -f -- " + singleQuoted(name)
	}
	f.adoptFunctions(fields[functions:])
	f.vars.editMap(residueVariable, func(m map[string]string) {
		clear(m)
		maps.Copy(m, residue)
	})
	return fields[how] == "exit"
}

func (f *frame) adoptOptions(on []string, residue map[string]string) {
	for _, name := range slices.Concat(f.vars.options(), on) {
		c := dialect.Change{Name: name, On: slices.Contains(on, name)}
		switch {
		case !travels(name) || !syntax.ValidName(name):
		case c.Supported():
			f.switchOptions(c)
		case c.On && dialect.IsSetOption(name):
			residue["`set -o "+name+"`"] = "set -o " + name
		case c.On:
			residue["`shopt -s "+name+"`"] = "shopt -s " + name
		}
	}
}

func (f *frame) adoptVariables(listing string, withheld []string, residue map[string]string) {
	script := dialect.Parse(listing, "")
	if script.Err != nil {
		_ = f.fail(1, "the variables that bash set were lost: %v", script.Err)
		return
	}
	gone := f.vars.all()
	for _, line := range script.Lines {
		d, ok := line.Stmts[0].Cmd.(*syntax.DeclClause)
		if !ok || len(d.Args) != 2 || d.Args[0].Name != nil || d.Args[1].Name == nil {
			continue
		}
		flags, name := d.Args[0].Value.Lit(), d.Args[1].Name.Value
		v := declared(flags, d.Args[1])
		if name == "BASH_ALIASES" {
			_ = f.vars.Set(aliasesVariable, v)
		}
		if delete(gone, name); !isKept(name) {
			continue
		}
		if strings.Trim(flags, "-aArx") != "" {
			residue[name] = listing[d.Pos().Offset():d.End().Offset()]
		}
		_ = f.vars.Set(name, v) // a read-only one has not changed
	}
	for name := range gone {
		if isKept(name) && !slices.Contains(withheld, name) {
			_ = f.vars.Set(name, expand.Variable{})
		}
	}
}

// declared returns the variable that a line of `declare -p` describes.
func declared(flags string, a *syntax.Assign) expand.Variable {
	text := func(x syntax.Node) (value string) {
		if w, ok := x.(*syntax.Word); ok {
			value, _ = expand.Literal(nil, w) // with no configuration it runs nothing
			return value
		}
		var b strings.Builder
		_ = syntax.NewPrinter(syntax.Minify(true)).Print(&b, &syntax.Word{Parts: []syntax.WordPart{&syntax.ArithmExp{X: x.(syntax.ArithmExpr)}}})
		return strings.TrimSuffix(strings.TrimPrefix(b.String(), "$(("), "))") // a key such as a-b
	}
	v := expand.Variable{Set: !a.Naked, Exported: strings.Contains(flags, "x"), ReadOnly: strings.Contains(flags, "r"), Kind: expand.String}
	switch {
	case strings.Contains(flags, "A"):
		v.Kind, v.Map = expand.Associative, map[string]string{}
	case strings.Contains(flags, "a"):
		v.Kind, v.List = expand.Indexed, []string{}
	default:
		v.Str = text(a.Value)
	}
	if a.Array == nil {
		return v
	}
	for _, element := range a.Array.Elems {
		if element.Index == nil {
			continue
		} else if v.Map != nil {
			v.Map[text(element.Index)] = text(element.Value)
		} else {
			v.List, v.Indexes = append(v.List, text(element.Value)), append(v.Indexes, number(text(element.Index)))
		}
	}
	if n := len(v.Indexes); n > 0 && v.Indexes[n-1] == n-1 {
		v.Indexes = nil
	}
	return v
}

// adoptFunctions takes names and definitions in turn.
func (f *frame) adoptFunctions(fields []string) {
	adopted := map[string]*syntax.Stmt{}
	for ; len(fields) >= 2; fields = fields[2:] {
		if name, source := fields[0], strings.TrimSpace(fields[1]); name != "__ua_save" {
			adopted[name] = dialect.Function(name, source, f.state(true))
		}
	}
	f.r.Funcs = adopted
}
