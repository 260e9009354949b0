package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/getopt"
)

// wrapper is a program that runs the command in its operands.
type wrapper struct {
	names    string
	class    Class
	options  string // those that take a value and are not listed below
	outputs  string // options that name a file to write
	scripts  string // options that hold shell text
	dirs     string // options that name the payload's directory
	operands int    // before the payload
	joins    bool   // the payload is joined into shell text
}

var wrappers = [...]wrapper{
	{names: "nice", options: "n|adjustment="},
	{names: "nohup setsid unbuffer chronic caffeinate busybox toybox coreutils eatmydata"},
	{names: "command exec builtin", options: "a="},
	{names: "timeout", options: "k|kill-after= s|signal=", operands: 1},
	{names: "time", options: "f|format=", outputs: "o|output="},
	{names: "stdbuf", options: "i|input= o|output= e|error="},
	{names: "ionice", options: "c|class= n|classdata= p|pid= P|pgid= u|uid="},
	{names: "taskset chrt setarch", operands: 1},
	{names: "prlimit", options: "p|pid= o|output="},
	{names: "numactl", options: "C|physcpubind= N|cpunodebind= m|membind= i|interleave="},
	{names: "watch", options: "n|interval= d|differences? q|equexit= x|exec", joins: true},
	{names: "flock", options: "w|wait|timeout= E|conflict-exit-code=", scripts: "c|command=", operands: 1},
	{names: "ld.so", options: "library-path= preload= audit= argv0= inhibit-rpath= glibc-hwcaps-prepend= glibc-hwcaps-mask="},
	{names: "cross-env", class: BuildTest},
	{names: "ccache sccache", class: BuildTest},
	{names: "xvfb-run", class: BuildTest, options: "n|server-num= s|server-args= f|auth-file= p|xauth-protocol= w|wait=", outputs: "e|error-file="},
	{names: "valgrind", class: BuildTest, outputs: "log-file="},
	{names: "npx bunx pnpx", class: BuildTest, options: "p|package= w|workspace= prefix= registry=", scripts: "c|call="},
	{names: "uvx", class: BuildTest, options: "from= with= p|python= index= index-url="},
	{names: "strace ltrace", class: Write, options: "e= p= s= u= E= P= a= I= b= S= O=", outputs: "o|output="},
	{names: "fakeroot", class: Write, options: "l|lib= s= i= faked="},
	{names: "script", class: Write, options: "E|echo= T|log-timing= O|log-out= I|log-in= B|log-io=", scripts: "c|command=", operands: 1},
	{names: "entr", class: Write},
	{names: "proxychains proxychains4 torsocks sshpass", class: Network, options: "f= p="},
	{names: "sudo", class: Privileged, dirs: "D|chdir=",
		options: "u|user= g|group= C|close-from= h|host= p|prompt= R|chroot= r|role= t|type= T|command-timeout= U|other-user= s|shell i|login"},
	{names: "doas", class: Privileged, options: "u= C= a= s"},
	{names: "pkexec run0 systemd-run", class: Privileged, options: "u|user|unit= p|property= E|setenv="},
	{names: "chroot gosu su-exec", class: Privileged, options: "userspec= groups=", operands: 1},
	{names: "nsenter", class: Privileged, options: "t|target= S|setuid= G|setgid="},
	{names: "unshare", class: Privileged, options: "S|setuid= G|setgid= R|root= map-user= map-group= propagation=", dirs: "w|wd="},
	{names: "setpriv", class: Privileged, options: "reuid= regid= ruid= rgid= euid= egid= groups= inh-caps= bounding-set= ambient-caps="},
}

func findWrapper(name string) *wrapper {
	for i := range wrappers {
		if in(wrappers[i].names, name) {
			return &wrappers[i]
		}
	}
	return nil
}

func (c *call) wraps(class Class) {
	switch class {
	case Privileged:
		c.is(class, "privileged", "runs a command with other privileges")
	case BuildTest:
		c.tool = true
		fallthrough
	default:
		c.is(class, "wrapper", "runs the command that follows")
	}
}

func (c *call) unwrap(w *wrapper) {
	const outputs, scripts, dirs = 1, 2, 3
	c.wraps(w.class)
	o := getopt.Parse(getopt.InOrder, c.args, w.options, w.outputs, w.scripts, w.dirs)
	argv := o.After(w.operands)
	if w.operands > 0 && w.scripts != "" { // flock FILE -c SCRIPT
		later := getopt.Parse(getopt.InOrder, argv, w.options, w.outputs, w.scripts)
		o.Options, argv = append(o.Options, later.Options...), later.Operands
	}
	for _, option := range o.Options {
		switch option.List {
		case outputs:
			c.writes(option.Value)
		case scripts:
			c.runsShell(option.Value)
		case dirs:
			c.dir = clean(absolute(c.dir, option.Value))
		}
	}
	switch c.name {
	case "flock":
		if file := o.Operand(0); strings.Trim(file, "0123456789") != "" && !c.target(file).exists {
			c.writes(file)
		}
	case "ld.so":
		if o.Has("preload", "audit", "library-path") {
			c.is(Write, "loads-code", "loads a library into the program")
		}
	case "sudo", "doas", "cross-env":
		if argv = c.assignments(argv); len(argv) == 0 && o.Has("s", "i") {
			c.shellInput()
		}
	case "npx", "bunx", "pnpx", "uvx":
		c.fetches(c.name)
		c.takesFrom(o.Values("p", "from", "with")...)
		if len(argv) > 0 {
			c.takesFrom(argv[0])
			argv = append([]string{packageProgram(argv[0])}, argv[1:]...)
		}
	}
	if w.joins && !o.Has("x") {
		c.runsShell(strings.Join(argv, " "))
	} else {
		c.runs(argv)
	}
}

// packageProgram returns the program of a package such as "eslint@9".
func packageProgram(spec string) string {
	if i := strings.IndexAny(spec[min(1, len(spec)):], "@="); i >= 0 {
		spec = spec[:i+1]
	}
	switch spec {
	case "@biomejs/biome":
		return "biome"
	case "@playwright/test":
		return "playwright"
	case "@angular/cli":
		return "ng"
	}
	return spec
}

// assignments moves leading NAME=value operands into the environment.
func (c *call) assignments(argv []string) []string {
	for c.env = slices.Clip(c.env); len(argv) > 0 && strings.Contains(argv[0], "="); argv = argv[1:] {
		c.env = append(c.env, argv[0])
	}
	return argv
}

func (c *call) envProgram() {
	o := getopt.Parse(getopt.InOrder, c.args, "u|unset= C|chdir= S|split-string= a|argv0= P= i|ignore-environment")
	argv := o.Operands
	if o.Operand(0) == "-" {
		argv = argv[1:]
	}
	if o.Has("C") {
		c.dir = clean(absolute(c.dir, o.Value("C")))
	}
	if len(argv) > 0 {
		c.wraps(ReadOnly)
	}
	if o.Has("S") { // its quoting is close to the shell's
		c.runsShell("env "+strings.Join(o.Values("S"), " ")+` "$@"`, append([]string{"env"}, argv...)...)
		return
	}
	// The payload answers for the variables that env gives it.
	env := c.env
	c.runs(c.assignments(argv))
	c.env = env
}

func (c *call) su() {
	c.wraps(Privileged)
	o := getopt.Parse(getopt.GNU, c.args, "c|command|session-command= s|shell= g|group= G|supp-group= u|user= w|whitelist-environment=")
	switch {
	case o.Has("c"):
		c.runsShell(o.Value("c"))
	case o.Has("u"):
		c.runs(o.Operands)
	default:
		c.shellInput()
	}
}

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
	if items := strings.Fields(input); len(items) > 0 && known(input) {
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
