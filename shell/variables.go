package shell

import (
	"cmp"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/unixagent/ua/shell/internal/dialect"
)

// BashVersion is the bash that the shell passes for.
const BashVersion = "5.2.0(1)-release"

// Machine is bash's name for this platform.
func Machine() string { return hostType() + "-pc-linux-gnu" }

func hostType() string {
	return strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
}

// What the interpreter does not keep for a shell is kept in variables that no
// script can name, so that a subshell gets a copy as of any other.
const (
	optionsVariable   = dialect.Mark + "options"
	aliasesVariable   = dialect.Mark + "aliases"
	umaskVariable     = dialect.Mark + "umask"
	stackVariable     = dialect.Mark + "stack"
	pipelineVariable  = dialect.Mark + "pipeline"
	globVariable      = dialect.Mark + "glob" // the word that is being expanded
	lastJobVariable   = dialect.Mark + "last-job"
	returningVariable = dialect.Mark + "returning"
	// residueVariable holds what bash left behind that only bash can use.
	residueVariable = dialect.Mark + "residue"
)

type variables struct{ expand.WriteEnviron }

func (v variables) get(name string) string { return v.Get(name).String() }

// put sets a variable that cannot be read-only.
func (v variables) put(name, value string) {
	_ = v.Set(name, expand.Variable{Set: true, Kind: expand.String, Str: value})
}

func (v variables) putList(name string, list []string) {
	_ = v.Set(name, expand.Variable{Set: true, Kind: expand.Indexed, List: list})
}

// editMap changes a copy of a map, which subshells may share.
func (v variables) editMap(name string, edit func(map[string]string)) {
	m := map[string]string{}
	maps.Copy(m, v.Get(name).Map)
	edit(m)
	_ = v.Set(name, expand.Variable{Set: true, Kind: expand.Associative, Map: m})
}

func (v variables) alias(name string) (string, bool) {
	text, ok := v.Get(aliasesVariable).Map[name]
	return text, ok
}

// all returns the variables that scripts can name.
func (v variables) all() map[string]expand.Variable {
	all := map[string]expand.Variable{}
	for name, value := range v.Each { // inner scopes come last
		switch {
		case strings.HasPrefix(name, dialect.Mark), strings.HasPrefix(name, dialect.StandIn):
		case value.IsSet():
			all[name] = value
		case !value.Local:
			delete(all, name)
		}
	}
	return all
}

// exported returns a program's environment.
func (v variables) exported() (env []string) {
	for name, value := range v.all() {
		if value.Exported && value.Kind == expand.String {
			env = append(env, name+"="+value.Str)
		}
	}
	slices.Sort(env)
	return env
}

// withBashs gives a new shell the variables that bash sets.
func (v variables) withBashs(name, self string, env expand.Environ) {
	host, _ := os.Hostname()
	for _, d := range [][2]string{
		{"BASH", self}, {"SHELL", self}, {"HOSTNAME", host}, {"HOSTTYPE", hostType()}, {"MACHTYPE", Machine()}, {"OSTYPE", "linux-gnu"},
		{"OPTERR", "1"}, {"PATH", "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin"}, {"TERM", "dumb"},
	} {
		if !env.Get(d[0]).IsSet() {
			v.put(d[0], d[1])
		}
	}
	v.put(dialect.Zero, name)
	v.put("BASH_VERSION", BashVersion)
	v.putList("BASH_VERSINFO", []string{"5", "2", "0", "1", "release", Machine()})
	level, _ := strconv.Atoi(env.Get("SHLVL").Str)
	_ = v.Set("SHLVL", expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: strconv.Itoa(level + 1)})
	if old := env.Get("OLDPWD"); !old.IsSet() {
		_ = v.Set("OLDPWD", expand.Variable{Exported: true, Kind: expand.String})
	}
	// Unless it is given one, the interpreter makes GID read-only. Bash has none.
	if env.Get("GID").Str == dialect.Mark {
		_ = v.Set("GID", expand.Variable{})
	}
}

// startingEnviron returns env as the interpreter must be given it.
func startingEnviron(env []string) expand.Environ {
	return expand.ListEnviron(append([]string{"GID=" + dialect.Mark}, env...)...)
}

func (v variables) umask() int {
	mask, _ := strconv.ParseUint(cmp.Or(v.get(umaskVariable), "22"), 8, 9)
	return int(mask)
}
