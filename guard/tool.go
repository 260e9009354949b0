package guard

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/getopt"
)

// tool describes a program by its subcommands and options. A subcommand of two
// words is written "mod/tidy", and goes before the entry for its first word.
// Options are lists in the form that getopt reads.
type tool struct {
	names string
	class Class // with no subcommand, or one that is not listed
	style getopt.Style

	// Subcommands.
	reads, builds, writes, destroys, reaches string
	tasks                                    string // are followed by the name of a project's task; "*" if the operands are tasks
	execs                                    string // are followed by a command

	// Options.
	valued   string // take a value that does not matter
	checks   string // make a tool that writes only check
	edits    string // make it rewrite the files in its operands
	removes  string // make it discard something
	outputs  string // name a file that it writes
	programs string // name a command that it runs
	loads    string // name a build file, or the directory of one
}

// The indices of a tool's option lists.
const (
	checkOptions = iota + 1
	editOptions
	removeOptions
	outputOptions
	programOptions
	loadOptions
)

func findTool(name string) *tool {
	for _, table := range [...][]tool{viewers[:], buildTools[:], packageManagers[:], checkers[:], services[:]} {
		for i := range table {
			if in(table[i].names, name) {
				return &table[i]
			}
		}
	}
	return nil
}

func (t *tool) parse(style getopt.Style, args []string) getopt.Parsed {
	return getopt.Parse(t.style|style, args, t.valued, t.checks, t.edits, t.removes, t.outputs, t.programs, t.loads)
}

func (c *call) useTool(t *tool) {
	c.tool = t.class != ReadOnly
	if c.fetches(c.name); c.name == "gh" {
		c.ghReach()
	}
	args := c.args
	if len(args) > 0 && strings.HasPrefix(args[0], "+") && t.class != ReadOnly { // cargo +nightly
		args = args[1:]
	}
	if t.execs != "" && c.execsThrough(t, args) {
		return
	}
	o := t.parse(getopt.GNU, args)
	class := c.subcommand(t, o)
	if class == Write && o.From(checkOptions) {
		class = BuildTest
	}
	c.toolClass(class)
	// Others print what they compute, as `aws configure export-credentials` does.
	if class == Network && (in("gh glab gsutil rclone s3cmd", c.name) || o.Operand(0) == "s3") {
		c.output = foreign
	}
	c.toolOptions(o)
	if t.tasks != "" && o.Dashes >= 0 && getopt.Parse(getopt.OneDash, o.After(o.Dashes), passedEdits).From(0) {
		c.is(Write, "edits", "an option makes it change files")
	}
	if class == BuildTest && !in(takeNoCode, c.name) {
		c.takesFrom(o.Operands...)
		if c.target(".").place == scratch {
			c.is(Write, "foreign-build", "builds what is in scratch")
		}
	}
}

// takeNoCode are the tools whose operands are not run.
const takeNoCode = "virtualenv gofmt goimports gofumpt sphinx-build sphinx"

func (c *call) toolClass(class Class) {
	switch class {
	case ReadOnly:
		c.reads()
	case BuildTest:
		c.builds()
	case Write:
		c.is(class, "writes", "changes files or runs project code")
	case Destructive:
		c.is(class, "remove", "removes or discards something")
	case Privileged:
		c.needsPrivilege()
	default:
		c.reaches()
	}
}

func (c *call) toolOptions(o getopt.Parsed) {
	for _, option := range o.Options {
		switch option.List {
		case removeOptions:
			c.toolClass(Destructive)
		case outputOptions:
			// A build's own output is what its class is for.
			if t := c.target(option.Value); option.Value != "-" && (c.Class != BuildTest || t.place == device) {
				c.writes(option.Value)
			}
		case programOptions:
			c.runsOption(dashed(option.Name), option.Value)
		case loadOptions:
			if c.takesFrom(option.Value); option.Value == "-" {
				c.takesFrom("/dev/stdin")
			}
			if isForeignFile(option.Value) || isStdin(option.Value) && leadsForeign(c.stdin) && c.name == "make" {
				c.runsForeign()
			}
		}
	}
	if o.From(editOptions) {
		c.is(Write, "edits", "an option makes it change files")
		for _, operand := range o.Operands {
			if t := c.target(operand); t.exists && t.mode.IsRegular() {
				c.names(t)
			}
		}
	}
}

func (c *call) subcommand(t *tool, o getopt.Parsed) Class {
	verb := o.Operand(0)
	// With any other option, "--help" might be that option's value.
	if t.class == Network && (verb == "help" || len(o.Options) == 1 && o.Has("help") && o.Dashes < 0) {
		return ReadOnly
	}
	for _, key := range [...]string{verb + "/" + o.Operand(1), verb} {
		switch {
		case in(t.reaches, key):
			return Network
		case in(t.destroys, key):
			return Destructive
		case in(t.writes, key):
			return Write
		case in(t.builds, key):
			return BuildTest
		case in(t.reads, key):
			return ReadOnly
		case in(t.tasks, key):
			if task := o.Operand(strings.Count(key, "/") + 1); task != "" {
				return taskClass(task, Write)
			}
			return BuildTest
		}
	}
	if !in(t.tasks, "*") {
		return t.class
	}
	if t.class != BuildTest { // the rest are the task's arguments
		if verb == "" {
			return BuildTest
		}
		return taskClass(verb, t.class)
	}
	class := BuildTest
	for _, task := range o.Operands {
		if in(t.builds, task) {
			continue
		}
		if name, value, ok := strings.Cut(task, "="); !ok {
			class = max(class, taskClass(task, BuildTest))
		} else if in("SHELL .SHELLFLAGS MAKE", name) || strings.HasSuffix(name, "!") || strings.Contains(value, "$(shell") {
			class = max(class, Write)
		}
	}
	return class
}

// The words in the names of a project's tasks.
const (
	publishingTasks = "publish deploy release push upload"
	discardingTasks = "uninstall destroy drop reset nuke purge wipe"
	editingTasks    = "fmt format fix write generate gen codegen migrate seed bump version update install"
	checkingTasks   = "check checks test tests lint verify validate ci dry"
	buildingTasks   = `build compile bundle typecheck types type tsc vet unit integration e2e spec cover coverage bench
		benchmark all docs doc clean dev start serve watch preview eslint jest vitest pytest clippy smoke`
)

// taskClass judges a task by the words of its name, such as "lint:fix".
func taskClass(task string, otherwise Class) Class {
	words := strings.FieldsFunc(strings.ToLower(task), func(r rune) bool { return strings.ContainsRune(":-_ ", r) })
	switch {
	case slices.Contains(words, "fix"):
		return Write
	case len(words) > 0 && in(publishingTasks, words[0]) && !anyIn("dry check build", words):
		return Network
	case anyIn(checkingTasks, words):
		return BuildTest
	case anyIn(publishingTasks, words) && !slices.Contains(words, "build"):
		return Network
	case anyIn(discardingTasks, words):
		return Destructive
	case anyIn(editingTasks, words):
		return Write
	case anyIn(buildingTasks, words):
		return BuildTest
	}
	return otherwise
}

// execsThrough judges `uv run pytest` and its like, and reports whether the
// command is one.
func (c *call) execsThrough(t *tool, args []string) bool {
	o := t.parse(getopt.InOrder, args)
	verb, rest := o.Operand(0), o.After(1)
	if in(t.execs, verb+"/"+o.Operand(1)) {
		rest = o.After(2)
	} else if !in(t.execs, verb) {
		// Yarn and pnpm run a package's program by its bare name.
		if !in("yarn pnpm bun", c.name) || findTool(verb) == nil || in(t.builds, verb) {
			return false
		}
		rest = o.Operands
	}
	if i := slices.Index(rest, "--"); i >= 0 && in("mise asdf", c.name) {
		rest = rest[i:]
	}
	inner := t.parse(getopt.InOrder, rest)
	c.wraps(BuildTest)
	c.toolOptions(getopt.Parsed{Options: append(o.Options, inner.Options...)})
	switch argv := inner.Operands; {
	case len(argv) == 0:
	case c.name == "coverage" || inner.Has("m", "module") || strings.HasSuffix(argv[0], ".py"):
		if inner.Has("m", "module") {
			argv = append([]string{"-m"}, argv...)
		}
		c.runs(append([]string{"python"}, argv...))
	default:
		c.takesFrom(argv[0])
		c.runs(append([]string{packageProgram(argv[0])}, argv[1:]...))
	}
	return true
}

// takesFrom raises a build whose code comes from scratch, standard input or a
// URL, and so is neither the project's nor a registry's.
func (c *call) takesFrom(names ...string) {
	for _, name := range names {
		switch {
		case strings.Contains(name, "://") && !isLoopback(hostOf(name)), hasPrefixIn("git+ git@ github: gitlab: file:/", name):
			c.is(Write, "foreign-build", "takes code from a URL")
		case strings.Contains(name, "/") && name != "/dev/null" && !strings.Contains(name, "="):
			if t := c.target(name); t.place == scratch || t.place == stream {
				c.is(Write, "foreign-build", "takes code from scratch or standard input")
			}
		}
	}
}
