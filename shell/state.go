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
	builtin declare -p; builtin printf '\0'
	builtin declare -Fx; builtin printf '\0'
	builtin local IFS=$'\n' __ua_a __ua_b
	for __ua_a in "${@:2}"; do builtin printf '%s\0' parameter '' '' "$__ua_a"; done
	for __ua_a in $(builtin compgen -A function); do
		builtin printf '%s\0' function "$__ua_a" ''; builtin declare -f -- "$__ua_a"; builtin printf '\0'
	done
	for __ua_a in $(builtin compgen -A arrayvar); do
		builtin local -n __ua_array=$__ua_a
		for __ua_b in "${!__ua_array[@]}"; do builtin printf '%s\0' element "$__ua_a" "$__ua_b" "${__ua_array[$__ua_b]}"; done
	done
	__ua_save() { :; }
} >&99
trap '{ __ua_save exit "$@"; } 2>/dev/null' EXIT
`

// isKept tells whether a variable travels between this shell and bash.
func isKept(name string) bool {
	return syntax.ValidName(name) && !dialect.IsBashVariable(name) && !strings.HasPrefix(name, "BASH") && !strings.HasPrefix(name, "__ua_") &&
		!slices.Contains([]string{"_", "PWD", "PPID", "UID", "EUID", "RANDOM", "SRANDOM", "LINENO", "PIPESTATUS", "SHLVL", "COLUMNS", "LINES"}, name)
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
	// The status is taken within, or `set -e` would apply to the eval itself.
	fmt.Fprintf(&b, "builtin eval %s\n", quote(first+"\n"+text+"\n{ __ua_status=$?; } 2>/dev/null"))
	b.WriteString(`{ __ua_status=${__ua_status-$?}; __ua_save end "$@"; builtin exit $__ua_status; } 2>/dev/null`)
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

// adoptState takes over what saveState wrote, and tells whether it wrote and
// whether the script exited. It is data from an untrusted process, and nothing in it is run.
func (f *frame) adoptState(state string, withheld []string) (saved, exited bool) {
	fields := strings.Split(state, "\x00")
	const how, dir, options, lastJob, umask, variables, exportedFunctions, records = 0, 1, 2, 3, 4, 5, 6, 7
	if len(fields) <= records {
		return false, false // bash was killed, suspended or replaced, or the script took over the trap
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
	arrays, functions := map[string][][2]string{}, map[string]string{}
	f.r.Params = nil
	for record := range slices.Chunk(fields[records:], 4) {
		switch {
		case len(record) < 4:
		case record[0] == "parameter":
			f.r.Params = append(f.r.Params, record[3])
		case record[0] == "function":
			functions[record[1]] = strings.TrimSpace(record[3])
		default:
			arrays[record[1]] = append(arrays[record[1]], [2]string{record[2], record[3]})
		}
	}
	_ = f.vars.Set(aliasesVariable, array("A", arrays["BASH_ALIASES"]))
	f.adoptVariables(fields[variables], arrays, withheld, residue)
	for line := range strings.Lines(fields[exportedFunctions]) {
		name := strings.TrimSpace(strings.TrimPrefix(line, "declare -fx "))
		residue[name] = "export -f -- " + builtin.SingleQuoted(name)
	}
	delete(functions, "__ua_save")
	adopted := map[string]*syntax.Stmt{}
	for name, source := range functions {
		adopted[name] = dialect.Function(name, source, f.state(true))
	}
	f.r.Funcs = adopted
	f.vars.editMap(residueVariable, func(m map[string]string) {
		clear(m)
		maps.Copy(m, residue)
	})
	return true, fields[how] == "exit"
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

// adoptVariables reads the lines of `declare -p`. The parser would take some
// keys of an array for arithmetic, so their elements come apart.
func (f *frame) adoptVariables(listing string, arrays map[string][][2]string, withheld []string, residue map[string]string) {
	gone := f.vars.all()
	for _, line := range strings.Split("\n"+listing, "\ndeclare -")[1:] {
		flags, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		name, value, isSet := strings.Cut(rest, "=")
		if delete(gone, name); !isKept(name) {
			continue
		}
		v := array(flags, arrays[name])
		if v.Kind == expand.String && isSet {
			for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(value)) {
				if err == nil {
					v.Str, _ = expand.Literal(nil, word) // with no configuration it runs nothing
				}
			}
		}
		if strings.Trim(flags, "-aArx") != "" {
			residue[name] = "declare -" + line
		}
		v.Set, v.Exported, v.ReadOnly = isSet, strings.Contains(flags, "x"), strings.Contains(flags, "r")
		_ = f.vars.Set(name, v) // a read-only one has not changed
	}
	for name := range gone {
		if isKept(name) && !slices.Contains(withheld, name) {
			_ = f.vars.Set(name, expand.Variable{})
		}
	}
}

// array returns the kind of variable that declare's flags name, with these keys and values.
func array(flags string, elements [][2]string) expand.Variable {
	v := expand.Variable{Set: true, Kind: expand.String}
	switch {
	case strings.Contains(flags, "A"):
		v.Kind, v.Map = expand.Associative, map[string]string{}
		for _, e := range elements {
			v.Map[e[0]] = e[1]
		}
	case strings.Contains(flags, "a"):
		v.Kind, v.List = expand.Indexed, []string{}
		for _, e := range elements {
			v.List, v.Indexes = append(v.List, e[1]), append(v.Indexes, number(e[0]))
		}
		if n := len(v.Indexes); n > 0 && v.Indexes[n-1] == n-1 {
			v.Indexes = nil
		}
	}
	return v
}
