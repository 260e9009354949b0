package guard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// functions follows the shell functions of a script. A body is judged where it
// is called, with the arguments of that call.
type functions struct {
	declared []*function
	byName   map[string]*function

	// Together these tell a fork bomb from other recursion.
	forks    int // pipelines and background jobs around the current statement
	branches int // conditions that were passed so far
}

type function struct {
	body    *syntax.Stmt
	src     string
	nested  bool
	offset  uint
	judged  bool
	general bool // it was judged for any arguments

	// While its body is being walked:
	active          bool
	forks, branches int // the counters on entry
	recursions      int
	forked          bool // one of the recursions was in a new process
}

func (j *judge) declare(d *syntax.FuncDecl) {
	if d.Name == nil {
		return
	}
	f := &function{body: d.Body, src: j.src, nested: j.nested, offset: j.offset}
	if j.byName == nil {
		j.byName = map[string]*function{}
	}
	j.declared, j.byName[d.Name.Value] = append(j.declared, f), f
	j.assign(d.Name.Value+functionKey, "defined")
}

// declares reports whether a name on the deny list is a function that the text
// defines at its top level, as a trap's handler may be after the trap is set.
func (j *judge) declares(name string) bool {
	if !deniedByName(name) || !j.spend(8*len(j.src)) {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(j.src), "")
	return err == nil && slices.ContainsFunc(file.Stmts, func(s *syntax.Stmt) bool {
		d, ok := s.Cmd.(*syntax.FuncDecl)
		return ok && d.Name != nil && d.Name.Value == name
	})
}

// uncalledFunctions judges the bodies that a later script may call.
func (j *judge) uncalledFunctions() {
	for i := 0; i < len(j.declared); i++ { // a body may declare more
		if f := j.declared[i]; !f.judged {
			j.offset = f.offset
			j.isolated(func() {
				j.forget()
				j.assign(dirKey, unknown)
				j.walkBody(f, nil)
			})
		}
	}
}

func (j *judge) walkBody(f *function, params []string) string {
	src, nested, outer, offset := j.src, j.nested, j.params, j.offset
	j.src, j.nested, j.params = f.src, f.nested, params
	f.judged, f.active, f.forks, f.branches, f.recursions, f.forked = true, true, j.forks, j.branches, 0, false
	var output string
	j.perhaps(func() { output = j.stmt(f.body) }) // its variables may be local
	f.active = false
	j.src, j.nested, j.params, j.offset = src, nested, outer, offset
	return output
}

// function judges a call of a shell function, and reports whether that is all
// that the name can mean.
func (c *call) function() bool {
	j, name := c.j, c.argv[0]
	f := j.byName[name]
	if f == nil && !slices.Contains(j.Functions, name) {
		return false
	}
	c.is(ReadOnly, "function", "a shell function")
	switch {
	case f == nil:
		j.forget()
		return true
	case f.active:
		f.recursions++
		f.forked = f.forked || j.forks > f.forks
		// A condition can end the recursion only if something changes, as an argument does.
		if f.forked && (j.branches == f.branches || len(c.args) == 0 && f.recursions > 1) {
			c.is(Denied, "fork-bomb", "a fork bomb")
		}
	case !f.judged || j.statements <= maxRepeats:
		c.output = j.walkBody(f, append([]string{}, c.args...))
	case !f.general:
		f.general = true
		c.output = j.walkBody(f, nil)
	}
	return j.variables[name+functionKey].value == "defined" || !isKnown(name)
}
