package guard

import (
	"path"
	"slices"
	"strings"
)

// Reasons that many rules give.
const (
	reasonReads   = "only reads"
	reasonBuilds  = "builds, tests or checks the project"
	reasonBuiltin = "a shell builtin"
)

// call is one command being judged. Rules raise its class; none lowers it.
type call struct {
	Command
	j *judge

	argv    []string
	env     []string
	dir     string
	stdin   string
	inShell bool // a shell runs it, so that it may be a function or a builtin
	located bool // file needs no search

	noFunction bool // `command` or `builtin` runs it

	file     string   // the program's path, if it has one
	resolved string   // file with links followed
	name     string   // the program whose rules apply
	args     []string // argv without the name
	local    bool     // the program is a file that the agent could have written
	builtin  bool
	tool     bool // it is a tool that projects install for themselves
	output   string

	embedded []string // files whose text a substitution put into the arguments
	sent     []string // files that it sends, if it uses the network
}

// is raises the command to a class. Of equal classes the first reason stays.
func (c *call) is(class Class, rule, reason string) {
	if class > c.Class || c.Rule == "" {
		c.Class, c.Rule, c.Reason = class, rule, reason
	}
}

func (c *call) reads() { c.is(ReadOnly, "reads", reasonReads) }

func (c *call) builds() {
	c.tool = true
	c.is(BuildTest, "builds", reasonBuilds)
}

// judge adds the command to the verdict, before the commands that it runs, and
// returns what it prints.
func (c *call) judge() string {
	j := c.j
	if !j.spend(16*len(c.argv)+size(c.env)+len(c.stdin)/scanned) || !j.enter() {
		return unknown
	}
	defer j.leave()
	if c.Text == "" {
		c.Text = shownArgs(c.argv)
		j.spend(len(c.Text))
	}
	if c.args, c.output = c.argv[1:], derived(c.stdin); slices.ContainsFunc(c.args, isForeignFile) {
		c.output = foreign
	} else if fileOf(c.stdin) != "" {
		c.output = c.stdin
	}
	c.Program = c.argv[0][strings.LastIndexByte(c.argv[0], '/')+1:]
	slot := len(j.parts)
	j.add(Command{})
	switch {
	case leadsForeign(c.argv[0]) && !strings.Contains(c.argv[0], "/"):
		c.Program = ""
		c.runsForeign()
	case !known(c.Program):
		c.Program = ""
		c.is(j.unknowable(), "dynamic", "the program's name is known only at run time")
	case c.inShell && !c.noFunction && c.function():
		c.builtin = true
	case c.inShell && c.shellBuiltin():
		c.builtin = true
	default:
		c.program()
	}
	c.reads() // unless a rule has given a reason
	c.applyPolicy()
	j.parts[slot].Command = c.Command
	return c.output
}

// unknowable is the class of a command that shows only when it runs.
func (j *judge) unknowable() Class {
	if j.Unseen {
		return Destructive
	}
	return Write
}

func size(list []string) (bytes int) {
	for _, item := range list {
		bytes += len(item) + 16
	}
	return bytes
}

func (c *call) runsForeign() {
	c.is(Denied, "foreign-code", "runs downloaded or decoded text as a program")
}

// program judges a file that is executed.
func (c *call) program() {
	c.locate()
	c.name = canonical(c.Program)
	// The agent's own link is whatever it leads to. One of the system's may
	// lead to a program with many names, as busybox and rustup are.
	if behind := canonical(path.Base(c.resolved)); c.resolved != c.file && behind != c.name {
		ownLink := c.j.isLocal(c.file) && !c.j.isLocal(c.resolved) && !in(multiCall, behind)
		if (ownLink || !isKnown(c.name)) && isKnown(behind) {
			c.name = behind
		}
	}
	switch {
	case c.local && c.projectRunner(c.file, c.args):
		c.environment()
		return
	case c.local && (deniedByName(c.name) || in("init telinit", c.name)): // scripts/shutdown is not the system's
	case c.asksForHelp():
		c.tool = c.tool || in(interpreters, c.name) || findTool(c.name) != nil
		c.is(ReadOnly, "help", "only prints its version or usage")
	default:
		c.byName()
		c.passesFiles()
		c.warnsOfUploads()
	}
	if c.local {
		if c.tool && c.inToolDirectory() {
			c.builds()
		} else if c.Class <= Write {
			c.Class, c.Rule, c.Reason = Write, "local-program", "runs a program from the workspace or scratch"
		}
	}
	c.environment()
}

// locate finds the program's file.
func (c *call) locate() {
	j, name := c.j, c.argv[0]
	switch {
	case c.located && c.file != "":
		c.file = absolute(c.dir, c.file)
	case strings.Contains(name, "/"):
		c.file = absolute(c.dir, name)
	case !c.located:
		c.file = c.search(name)
	}
	if c.file == "" {
		return
	}
	c.resolved, _, _ = j.stat(c.file)
	c.file = clean(c.file)
	relative := strings.Contains(name, "/") && !path.IsAbs(name) && known(name)
	c.local = j.isLocal(c.file) || j.isLocal(c.resolved) || relative && (!known(c.dir) || j.Workspace == "")
}

// search looks on the PATH that the script has set, then on the one it was given.
func (c *call) search(name string) string {
	if search, ok := lookup(c.env, "PATH"); ok && c.j.spend(len(search)) {
		for dir := range strings.SplitSeq(search, ":") {
			file := absolute(absolute(c.dir, dir), name)
			if _, mode, exists := c.j.stat(file); exists && !mode.IsDir() {
				return file
			}
		}
	}
	return c.j.lookPath(name)
}

// asksForHelp reports whether a program that we know is only asked about itself.
func (c *call) asksForHelp() bool {
	if len(c.args) != 1 {
		return false
	}
	switch c.args[0] {
	case "--version", "--help":
		return isKnown(c.name)
	case "-v":
		return in("node npm pnpm yarn bun ruby perl php lua tsc docker gem composer mvn gcc g++ clang cc make", c.name)
	case "-V", "-VV", "-vV":
		return in("python pip cargo rustc curl wget ssh uv deno psql tmux mise just", c.name)
	case "-h":
		return in("python node npm pnpm yarn pip uv cargo go pytest ruff mypy make just mise tsc gh kubectl docker", c.name)
	case "--info":
		return c.name == "dotnet"
	case "-version":
		return in("java javac mvn ffmpeg kotlinc scala", c.name)
	}
	return false
}

// payload prepares a command that this one starts.
func (c *call) payload(argv []string) *call {
	return &call{j: c.j, argv: argv, env: slices.Clip(c.env), dir: c.dir, stdin: c.stdin, embedded: c.embedded}
}

// runs judges a command that this one starts.
func (c *call) runs(argv []string) {
	if len(argv) > 0 {
		c.output = c.payload(argv).judge()
	}
}

// evaluates judges text that the current shell runs.
func (c *call) evaluates(src string) {
	j := c.j
	nested, stdin := j.nested, j.stdin
	j.nested, j.stdin = true, c.stdin
	output, err := j.script(src)
	j.nested, j.stdin = nested, stdin
	if c.output = output; err != nil {
		c.is(j.unknowable(), "unparsed", "runs shell text that cannot be parsed")
	}
}

// runsShell judges text that a new shell runs, with $0 and the parameters.
func (c *call) runsShell(src string, args ...string) {
	j := c.j
	if j.err != nil {
		return
	}
	zero, inherited, unseen := j.zero, j.Functions, j.Unseen
	j.Functions, j.Unseen = nil, true
	j.isolated(func() {
		j.spend(16*len(j.variables) + size(c.env))
		for name, v := range j.variables {
			if v.set {
				j.put(name, variable{})
			}
		}
		for _, entry := range c.env {
			if name, value, _ := strings.Cut(entry, "="); name != "PWD" && name != "IFS" {
				j.put(name, variable{value, true, true})
			}
		}
		j.assign(dirKey, c.dir)
		if j.zero, j.params = "", nil; len(args) > 0 {
			j.zero = args[0]
		}
		if len(args) > 1 {
			j.params = args[1:]
		}
		c.evaluates(src)
	})
	j.zero, j.Functions, j.Unseen = zero, inherited, unseen
}

// runsOption judges the command that an option or a variable names.
func (c *call) runsOption(what, command string) {
	output := c.output
	c.is(Write, "runs-program", shown(what)+" makes it run another program")
	c.runsShell(command)
	c.output = derived(output, c.output)
}
