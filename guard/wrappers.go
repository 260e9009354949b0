package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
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
	each     bool   // each operand is shell text
	shell    bool   // with no payload it starts a shell
	inert    string // options with which it runs nothing
}

// anywhere is the operands of a wrapper that takes a command only from an option.
const anywhere = -1

var wrappers = [...]wrapper{
	{names: "nice", options: "n|adjustment="},
	{names: "nohup setsid unbuffer chronic caffeinate busybox toybox eatmydata nocache catchsegv ifne linux32 linux64"},
	{names: "coreutils", options: "coreutils-prog="},
	{names: "tini dumb-init", options: "p= e= r|rewrite="},
	{names: "choom uclampset cpulimit trickle", options: "n|adjust= p|pid= m= M= l|limit= d= u="},
	{names: "faketime", options: "p= date-prog=", operands: 1},
	{names: "command exec builtin", options: "a="},
	{names: "timeout", options: "k|kill-after= s|signal=", operands: 1},
	{names: "time", options: "f|format=", outputs: "o|output="},
	{names: "stdbuf", options: "i|input= o|output= e|error="},
	{names: "ionice", options: "c|class= n|classdata= p|pid= P|pgid= u|uid="},
	{names: "taskset", operands: 1, inert: "p|pid"},
	{names: "chrt", options: "T|sched-runtime= P|sched-period= D|sched-deadline=", operands: 1, inert: "p|pid m|max"},
	{names: "setarch", operands: 1, shell: true},
	{names: "prlimit", options: "p|pid= o|output="},
	{names: "numactl", options: "C|physcpubind= N|cpunodebind= m|membind= i|interleave="},
	{names: "watch", options: "n|interval= d|differences? q|equexit= x|exec", joins: true},
	{names: "flock", options: "w|wait|timeout= E|conflict-exit-code=", scripts: "c|command=", operands: 1},
	{names: "ld.so", options: "library-path= preload= audit= argv0= inhibit-rpath= glibc-hwcaps-prepend= glibc-hwcaps-mask=", inert: "list verify"},
	{names: "cross-env", class: BuildTest},
	{names: "ccache sccache distcc corepack dbus-run-session", class: BuildTest, options: "config-file="},
	{names: "dotenv env-cmd", class: BuildTest, options: "e= f|file= v= c="},
	{names: "hyperfine", class: BuildTest, each: true, scripts: "p|prepare= s|setup= c|cleanup= conclude= reference=",
		options: "w|warmup= r|runs= m|min-runs= M|max-runs= n|command-name= S|shell= u|time-unit= style=",
		outputs: "export-json= export-csv= export-markdown="},
	{names: "concurrently", class: BuildTest, each: true, options: "n|names= c|prefix-colors= p|prefix= s|success= m|max-processes="},
	{names: "xvfb-run", class: BuildTest, options: "n|server-num= s|server-args= f|auth-file= p|xauth-protocol= w|wait=", outputs: "e|error-file="},
	{names: "valgrind", class: BuildTest, outputs: "log-file="},
	{names: "npx bunx pnpx", class: BuildTest, options: "p|package= w|workspace= prefix= registry=", scripts: "c|call="},
	{names: "uvx", class: BuildTest, options: "from= with= p|python= index= index-url="},
	{names: "strace ltrace", class: Write, options: "e= p|attach= s|string-limit= u|user= E|env= P= a= I= b= S= O= X= U= l= trace= signal= status=", outputs: "o|output="},
	{names: "fakeroot", class: Write, options: "l|lib= s= i= faked=", shell: true},
	{names: "script", class: Write, options: "E|echo= T|log-timing= O|log-out= I|log-in= B|log-io=", scripts: "c|command=", operands: 1, shell: true},
	{names: "entr rlwrap firejail systemd-inhibit", class: Write},
	{names: "ssh-agent", class: Write, options: "a= E= P= t= O="},
	{names: "envdir runcon", class: Write, operands: 1},
	{names: "daemonize", class: Write, options: "E= p= u= l=", outputs: "o= e=", dirs: "c="},
	{names: "watchexec", class: Write, options: "w|watch= e|exts= i|ignore= f|filter= s|signal= d|debounce=", joins: true},
	{names: "nix-shell", class: Write, scripts: "run|command=", operands: anywhere},
	{names: "nodemon", class: Write, options: "w|watch= e|ext= i|ignore=", scripts: "x|exec=", operands: anywhere},
	{names: "proxychains proxychains4 torsocks sshpass", class: Network, options: "f= p="},
	{names: "sudo", class: Privileged, dirs: "D|chdir=",
		options: "u|user= g|group= C|close-from= h|host= p|prompt= R|chroot= r|role= t|type= T|command-timeout= U|other-user= s|shell i|login",
		inert:   "l|list e|edit"},
	{names: "doas", class: Privileged, options: "u= a= s", inert: "C="},
	{names: "pkexec run0 systemd-run", class: Privileged, options: "u|user|unit= p|property= E|setenv= uid= gid= slice= description=", dirs: "working-directory=", shell: true},
	{names: "chroot gosu su-exec setuidgid", class: Privileged, options: "userspec= groups=", operands: 1, shell: true},
	{names: "sg", class: Privileged, scripts: "c=", operands: anywhere},
	{names: "chpst", class: Privileged, options: "u= U= e= b= n= l= L= m= o= p="},
	{names: "nsenter", class: Privileged, options: "t|target= S|setuid= G|setgid=", shell: true},
	{names: "unshare", class: Privileged, options: "S|setuid= G|setgid= R|root= map-user= map-group= propagation=", dirs: "w|wd=", shell: true},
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

// The indices of a wrapper's option lists.
const (
	logOptions = iota + 1
	scriptOptions
	dirOptions
	inertOptions
)

// parse returns the wrapper's own options and operands, and the payload.
func (w *wrapper) parse(name string, args []string) (o getopt.Parsed, argv []string) {
	lists := []string{w.options, w.outputs, w.scripts, w.dirs, w.inert}
	if w.each || w.operands == anywhere {
		if o = getopt.Parse(getopt.GNU, args, lists...); w.each {
			argv = o.Operands
		}
		return o, argv
	}
	o = getopt.Parse(getopt.InOrder, args, lists...)
	// The architecture and the priority may be left out.
	if w.operands == 0 || name == "setarch" && len(o.Options) > 0 || name == "chrt" && known(o.Operand(0)) && strings.Trim(o.Operand(0), "0123456789") != "" {
		return o, o.Operands
	}
	later := getopt.Parse(getopt.InOrder, o.After(w.operands), lists...) // flock FILE -c SCRIPT
	o.Options = append(o.Options, later.Options...)
	return o, later.Operands
}

func (c *call) unwrap(w *wrapper) {
	c.wraps(w.class)
	o, argv := w.parse(c.name, c.args)
	if o.From(inertOptions) {
		return
	}
	for _, option := range o.Options {
		switch option.List {
		case logOptions:
			c.writes(option.Value)
		case scriptOptions:
			c.runsShell(option.Value)
		case dirOptions:
			c.dir = clean(absolute(c.dir, option.Value))
		}
	}
	switch c.name {
	case "flock":
		if file := o.Operand(0); strings.Trim(file, "0123456789") != "" && !c.target(file).exists {
			c.writes(file)
		}
	case "exec":
		argv = calledAs(o.Value("a"), argv)
	case "coreutils":
		argv = append(o.Values("coreutils-prog"), argv...)
	case "busybox":
		if o.Has("install") {
			c.writesUnder(cmp.Or(o.Operand(0), "/bin"))
			return
		}
	case "ld.so":
		if o.Has("preload", "audit", "library-path") {
			c.is(Write, "loads-code", "loads a library into the program")
		}
		argv = calledAs(o.Value("argv0"), argv)
	case "sudo", "doas", "cross-env":
		if argv = c.assignments(argv); len(argv) == 0 && o.Has("s", "i") {
			c.shellInput()
		}
	case "npx", "bunx", "pnpx", "uvx":
		c.fetches(c.name)
		c.buildsHere()
		c.takesFrom(o.Values("p", "from", "with")...)
		if len(argv) > 0 {
			c.takesFrom(argv[0])
			argv = append([]string{packageProgram(argv[0])}, argv[1:]...)
		}
	}
	switch {
	case w.shell && len(argv) == 0 && !o.From(scriptOptions):
		c.shellInput()
	case w.each:
		for _, script := range argv {
			if task, ok := strings.CutPrefix(script, "npm:"); ok {
				script = "npm run " + task
			}
			c.runsShell(script)
		}
	case w.joins && !o.Has("x"):
		c.runsShell(strings.Join(argv, " "))
	default:
		c.runs(argv)
	}
}

// calledAs spells out what a multi-call program does under another name.
func calledAs(name string, argv []string) []string {
	if name == "" || len(argv) == 0 || !in(multiCall, path.Base(argv[0])) {
		return argv
	}
	return slices.Concat(argv[:1], []string{strings.TrimPrefix(path.Base(name), "-")}, argv[1:])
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
	c.runs(calledAs(o.Value("a"), c.assignments(argv)))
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
	case o.Dashes >= 0 && slices.Contains(o.Operands, "-c"): // the shell's own arguments
		c.runsShell(o.Operand(slices.Index(o.Operands, "-c") + 1))
	default:
		c.shellInput()
	}
}
