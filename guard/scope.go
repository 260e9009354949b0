package guard

import (
	"slices"
	"strings"
)

// Keys of a scope that no variable can have.
const (
	dirKey       = "."
	allExportKey = "-a" // is set after `set -a`
	functionKey  = "()" // follows the name of a function that is surely defined
)

// maxVariables bounds what a scope follows. The rest is unknown.
const maxVariables = 256

// scope follows the variables and the directory of the shell being judged.
type scope struct {
	startDir  string
	variables map[string]variable
	journal   []change // lets a subshell or a branch be taken back
	params    []string // $1 and on; nil if they are unknown
	zero      string   // $0
	exports   bool     // some variable has been exported
	embedded  []string // files whose text was substituted into the words being expanded
}

type variable struct {
	value         string
	set, exported bool
}

type change struct {
	name string
	old  variable
}

func (s *scope) put(name string, v variable) {
	old, followed := s.variables[name]
	if !followed && len(s.variables) >= maxVariables && name != dirKey && name != "HOME" {
		return
	}
	if s.variables == nil {
		s.variables = map[string]variable{}
	}
	s.journal = append(s.journal, change{name, old})
	s.variables[name], s.exports = v, s.exports || v.exported
}

func (s *scope) assign(name, value string) {
	s.put(name, variable{value, true, s.variables[name].exported || name == "PATH" || name == "HOME"})
}

func (s *scope) export(name string) {
	if v := s.variables[name]; v.set {
		s.put(name, variable{v.value, true, true})
	} else {
		s.put(name, variable{exported: true})
	}
}

func (s *scope) dir() string {
	if v := s.variables[dirKey]; v.set {
		return v.value
	}
	return s.startDir
}

// environ returns the variables that the script has exported.
func (s *scope) environ() (env []string) {
	if !s.exports {
		return nil
	}
	for name, v := range s.variables {
		if v.exported && v.set {
			env = append(env, name+"="+v.value)
		}
	}
	slices.Sort(env)
	return env
}

// isolated runs walk as a subshell, whose changes do not last.
func (s *scope) isolated(walk func()) {
	start, params := len(s.journal), s.params
	walk()
	for _, c := range slices.Backward(s.journal[start:]) {
		s.variables[c.name] = c.old
	}
	s.journal, s.params = s.journal[:start], params
}

// perhaps runs walk as a branch that may not be taken, after which whatever it
// changed is unknown.
func (s *scope) perhaps(walk func()) {
	start, params := len(s.journal), s.params
	walk()
	if len(params) != len(s.params) || len(params) > 0 && &params[0] != &s.params[0] {
		s.params = nil
	}
	changes := slices.Clone(s.journal[start:])
	s.journal = s.journal[:start]
	seen := map[string]bool{}
	for _, c := range changes {
		if seen[c.name] {
			continue
		}
		seen[c.name] = true
		s.journal = append(s.journal, c)
		if now := s.variables[c.name]; now.set != c.old.set || now.value != c.old.value {
			s.variables[c.name] = variable{derived(now.value, c.old.value), true, now.exported}
		}
	}
}

// forget makes every variable unknown, as after a file that was not read.
func (s *scope) forget() {
	for name, v := range s.variables {
		if v.set && v.value != unknown && name != dirKey && !strings.HasSuffix(name, functionKey) {
			s.assign(name, derived(v.value))
		}
	}
}

// lookup returns the last value of a name in an environment.
func lookup(env []string, name string) (value string, found bool) {
	for _, entry := range slices.Backward(env) {
		if rest, ok := strings.CutPrefix(entry, name); ok && strings.HasPrefix(rest, "=") {
			return rest[1:], true
		}
	}
	return "", false
}
