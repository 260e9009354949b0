package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

func (c *call) xargs() {
	c.wraps(ReadOnly)
	o := getopt.Parse(getopt.InOrder, c.args, `a|arg-file= d|delimiter= E= e|eof? I= J= i|replace? L= l|max-lines?
		n|max-args= P|max-procs= s|max-chars= process-slot-var=`)
	input, argv := c.takeStdin(), o.Operands
	if o.Has("a") {
		input = derived(o.Value("a"))
	}
	if len(argv) == 0 {
		argv = []string{"echo"}
	}
	run := func(items ...string) {
		if o.Has("I", "J", "i") {
			c.runs(c.substitute(argv, cmp.Or(o.Value("I"), o.Value("J"), o.Value("i"), "{}"), strings.Join(items, " ")))
		} else {
			c.runs(slices.Concat(argv, items))
		}
	}
	// The second judgement cannot see the input, so the first must cover any.
	if items := strings.Fields(strings.ReplaceAll(input, "\x00", " ")); len(items) > 0 && known(input) {
		run(items...)
	}
	run(derived(input))
}

// substitute puts item in the place of every placeholder in argv.
func (c *call) substitute(argv []string, placeholder, item string) []string {
	filled := make([]string, len(argv))
	for i, arg := range argv {
		if c.j.spend(len(item) * strings.Count(arg, placeholder)) {
			filled[i] = strings.ReplaceAll(arg, placeholder, item)
		}
	}
	return filled
}

func (c *call) parallel() {
	c.is(Write, "wrapper", "runs commands that it builds from its input")
	o := getopt.Parse(getopt.InOrder, c.args, "j|jobs= n|max-args= N= P= a|arg-file= I= S|sshlogin= colsep= timeout= halt= joblog= results=")
	argv, items := o.Operands, []string{derived(c.stdin)}
	if o.Has("S") {
		c.reaches()
	}
	if i := slices.Index(argv, ":::"); i >= 0 {
		argv, items = argv[:i], argv[i+1:]
	} else if len(argv) == 0 {
		c.shellInput()
		return
	}
	command := strings.Join(argv, " ")
	if !strings.Contains(command, "{}") {
		command += " {}"
	}
	for _, item := range items {
		if c.j.err == nil {
			c.runsShell(c.substitute([]string{command}, "{}", item)[0])
		}
	}
}
