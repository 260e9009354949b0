package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/getopt"
	"github.com/unixagent/ua/guard/internal/inline"
)

// The parts of a find expression.
const (
	findTests = `-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -newer -anewer -cnewer
		-mtime -atime -ctime -mmin -amin -cmin -size -perm -user -group -uid -gid -inum -links -samefile -used
		-fstype -newermt -maxdepth`
	findValued = "-type -xtype -mindepth -printf -regextype -D -files0-from"
)

func (c *call) find() {
	args := c.args
	for len(args) > 0 && (in("-H -L -P -E -x --", args[0]) || strings.HasPrefix(args[0], "-O")) {
		args = args[1:]
	}
	n := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || in("( !", arg) })
	if n < 0 {
		return
	}
	roots, selective := args[:n], false
	if n == 0 {
		roots = []string{"."}
	}
	for args = args[n:]; len(args) > 0 && c.j.err == nil; args = args[min(1, len(args)):] {
		switch primary := args[0]; {
		case in(findTests, primary) || in(findValued, primary):
			selective, args = selective || in(findTests, primary) || primary == "-type" && !slices.Contains(args[:min(2, len(args))], "f"), args[1:]
		case in("-empty -nouser -nogroup -false", primary):
			selective = true
		case primary == "-delete":
			c.is(Destructive, "remove", "removes the files that it finds")
			for _, root := range roots {
				if c.j.spend(64) && !selective {
					c.sweeps(root, "removes", false)
					c.affects(root)
				}
			}
		case in("-fprint -fprint0 -fprintf -fls", primary) && len(args) > 1:
			c.writes(args[1])
			args = args[1:]
		case in("-exec -execdir -ok -okdir", primary):
			end := 1
			for end < len(args) && args[end] != ";" && (args[end] != "+" || args[end-1] != "{}") {
				end++
			}
			c.runsOnFound(args[1:end], roots, selective, strings.HasSuffix(primary, "dir"))
			args = args[end:]
		}
	}
}

// runsOnFound judges a command that is run for each file under roots. Without
// a test, the roots themselves are among those files.
func (c *call) runsOnFound(argv, roots []string, selective, inTheirDir bool) {
	if len(argv) == 0 {
		return
	}
	for _, root := range roots {
		if !c.j.spend(lookCost + size(argv)) {
			return
		}
		if selective || strings.Contains(argv[0], "{}") {
			root += "/" + unknown
		}
		root = absolute(c.dir, root)
		p := c.payload(c.substitute(argv, "{}", root))
		if p.Text = shownArgs(argv); inTheirDir {
			p.dir = unknown
		}
		c.output = derived(c.output, p.judge())
	}
}

func (c *call) fd() {
	for i, arg := range c.args {
		command, attached := "", false
		if strings.HasPrefix(arg, "--exec") {
			_, command, attached = strings.Cut(arg, "=")
		} else if letters := strings.TrimLeft(arg, "-HIusigFaLp0l"); !strings.HasPrefix(arg, "-") ||
			strings.HasPrefix(arg, "--") || !hasPrefixIn("x X", letters) {
			continue
		} else {
			command, attached = letters[1:], len(letters) > 1
		}
		argv := c.args[i+1:]
		if attached {
			argv = append([]string{command}, argv...)
		}
		if len(argv) > 0 {
			c.runs(append(c.substitute(argv, "{}", unknown), unknown))
		}
		return
	}
}

func (c *call) sed() {
	o := getopt.Parse(getopt.GNU, c.args, "e|expression= f|file= i|I|in-place? l|line-length= sandbox")
	scripts, files := o.Values("e"), o.Operands
	if !o.Has("e", "f") {
		if o.Has("i") && o.Operand(0) == "" { // BSD's sed -i ''
			o.Operands = o.After(1)
		}
		scripts, files = []string{o.Operand(0)}, o.After(1)
	}
	if o.Has("i") {
		for _, file := range files {
			if c.writes(file).place == elsewhere && c.Rule == "file" {
				c.Reason = "edits files in place"
			}
		}
		if len(files) == 0 || strings.Contains(o.Value("i"), "/") {
			c.is(Write, "file", "edits files in place")
		}
	}
	if !o.Has("sandbox") {
		c.hasEffects(inline.Sed(strings.Join(scripts, "\n")), o.Values("f"))
	}
}

func (c *call) awk() {
	o := getopt.Parse(getopt.InOrder, c.args, "F|field-separator= v|assign= f|file|E|exec= e|source= W=",
		"i|include= l|load= o|pretty-print? p|profile? d|dump-variables? D|debug?")
	program, files := strings.Join(o.Values("e"), "\n"), o.Operands
	if !o.Has("e", "f") {
		program, files = o.Operand(0), o.After(1)
	}
	if o.From(1) || o.Has("W") && !in("version interactive", o.Value("W")) {
		c.is(Write, "script", "loads code or writes files")
	}
	if slices.Contains(o.Values("i"), "inplace") {
		for _, file := range files {
			c.writes(file)
		}
	}
	c.hasEffects(inline.Awk(program), o.Values("f"))
}

// hasEffects judges a sed or awk program, and the files that hold more of it.
func (c *call) hasEffects(e inline.Effects, programFiles []string) {
	for _, file := range e.Files {
		if hasPrefixIn("/inet/ /inet4/ /inet6/", file) {
			c.connects(unknown)
		} else {
			c.writes(cmp.Or(file, unknown))
		}
	}
	for _, command := range e.Commands {
		c.runsOption("its program", command)
	}
	if e.Opaque {
		c.is(Write, "runs-program", "its program runs commands or writes files")
	}
	for _, file := range programFiles {
		if isForeignFile(file) || isStdin(file) && leadsForeign(c.stdin) {
			c.runsForeign()
		}
		c.is(Write, "script", "runs a script")
	}
}
