package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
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
	prefixes                                 string // are followed by another subcommand; "workspace/*" skips a name too
	erases                                   string // keep the tool's class, and warn of what is lost at the other end

	// Options.
	valued   string // take a value that does not matter
	checks   string // make a formatter only check, or a task runner only list its steps
	edits    string // make it rewrite the files in its operands
	removes  string // make it discard something
	outputs  string // name a file that it writes
	programs string // name a command that it runs
	loads    string // name a build file, or the directory of one
	targets  string // name tasks
}

// The indices of a tool's option lists.
const (
	checkOptions = iota + 1
	editOptions
	removeOptions
	outputOptions
	programOptions
	loadOptions
	targetOptions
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
	return getopt.Parse(t.style|style, args, t.valued, t.checks, t.edits, t.removes, t.outputs, t.programs, t.loads, t.targets)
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
	if c.name == "less" && slices.ContainsFunc(args, func(arg string) bool { return hasPrefixIn("+! +| +s +v", arg) }) {
		c.is(Write, "runs-program", "a command for less runs a program or writes a file")
	}
	if t.prefixes != "" {
		args = t.withoutPrefix(args)
	}
	if t.execs != "" && c.execsThrough(t, args) {
		return
	}
	o := t.parse(getopt.GNU, args)
	if in("deno bun", c.name) && c.runtime(o) {
		return
	}
	class := t.subcommand(o)
	if (class == Write || class > Write && t.class == BuildTest) && t.onlyChecks(o) {
		class = BuildTest
	}
	if c.toolClass(class); class == t.class && t.erases != "" {
		c.warnsOfLoss(t, o)
	}
	// Others print what they compute, as `aws configure export-credentials` does.
	if class == Network && (in("gh glab gsutil rclone s3cmd", c.name) || o.Operand(0) == "s3") {
		c.output = foreign
	}
	c.toolOptions(o)
	if t.tasks != "" && o.Dashes >= 0 && getopt.Parse(getopt.OneDash, o.After(o.Dashes), passedEdits).From(0) {
		c.is(Write, "edits", "an option makes it change files")
	}
	if class == BuildTest {
		c.buildsFrom(o)
	}
}

// withoutPrefix turns `yarn workspace web test` into `yarn test`.
func (t *tool) withoutPrefix(args []string) []string {
	o := t.parse(getopt.InOrder, args)
	options, verb := args[:len(args)-len(o.Operands)], o.Operand(0)
	switch {
	case in(t.prefixes, verb+"/*") || in(t.prefixes, verb+"/"+o.Operand(1)):
		return slices.Concat(options, o.After(2))
	case in(t.prefixes, verb):
		return slices.Concat(options, o.After(1))
	}
	return args
}

// onlyChecks reports whether a formatter is told to change nothing. To any
// other subcommand the same option means something else.
func (t *tool) onlyChecks(o getopt.Parsed) bool {
	if t.builds != "" && !in("fmt format", o.Operand(0)) {
		return false
	}
	if t.builds != "" && o.Dashes >= 0 && !o.From(checkOptions) { // cargo fmt -- --check
		o = t.parse(getopt.GNU, o.After(o.Dashes))
	}
	return slices.ContainsFunc(o.Options, func(option getopt.Option) bool {
		return option.List == checkOptions && option.Value != "false"
	})
}

// warnsOfLoss says in the reason what the class of a service's client does not.
func (c *call) warnsOfLoss(t *tool, o getopt.Parsed) {
	if verb := o.Operand(0); in(t.erases, verb) || in(t.erases, verb+"/"+o.Operand(1)) || in(t.erases, "*/"+o.Operand(1)) {
		c.Reason = "deletes something outside the workspace, which cannot be undone"
	}
}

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
			c.toolOutput(option)
		case programOptions:
			c.runsOption(dashed(option.Name), option.Value)
		case loadOptions:
			c.loads(option.Value)
			if isForeignFile(option.Value) || isStdin(option.Value) && leadsForeign(c.stdin) && c.name == "make" {
				c.runsForeign()
			}
		case targetOptions:
			for task := range strings.SplitSeq(option.Value, ",") {
				c.toolClass(taskClass(task, BuildTest))
			}
		}
	}
	if o.From(editOptions) || c.name == "go" && o.Operand(0) == "env" && o.Has("u") {
		c.is(Write, "edits", "an option makes it change files")
		for _, operand := range o.Operands {
			if t := c.target(operand); t.exists && t.mode.IsRegular() {
				c.names(t)
			}
		}
	}
}

// sourceExtensions are those of files that people write and builds do not.
const sourceExtensions = "go py ts tsx jsx md rs c h cc cpp java rb toml mod sum sh"

// toolOutput judges an option that names a file to write. A build's own output
// is what its class is for, unless it takes the place of a source.
func (c *call) toolOutput(o getopt.Option) {
	switch t := c.target(o.Value); {
	case o.Value == "-":
	case c.Class != BuildTest || t.place == device:
		c.writes(o.Value)
	case t.place != elsewhere || !t.exists:
	case o.Name == "basetemp": // pytest empties it
		c.is(Destructive, "remove", "removes files")
		c.names(t)
	case t.mode.IsRegular() && in(sourceExtensions, strings.TrimPrefix(path.Ext(t.path), ".")):
		c.is(Destructive, "overwrite", "overwrites an existing file")
		c.names(t)
	}
}

func (t *tool) subcommand(o getopt.Parsed) Class {
	verb := o.Operand(0)
	if t.showsUsage(o) || verb == "version" && t.class == Network && o.Has("client") && o.Value("client") != "false" {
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
			return firstTask(o, strings.Count(key, "/")+1, Write)
		}
	}
	switch {
	case !in(t.tasks, "*"):
		return t.class
	case t.class == BuildTest:
		return t.everyTask(o.Operands)
	}
	return firstTask(o, 0, t.class)
}

// showsUsage reports whether a tool is only asked how a subcommand is used.
func (t *tool) showsUsage(o getopt.Parsed) bool {
	if t.class >= Privileged && o.Operand(0) == "help" {
		return true
	}
	// With any other option, "--help" might be that option's value. After a
	// second operand or a task's name, it may be passed on.
	return len(o.Options) == 1 && o.Has("help") && o.Dashes < 0 &&
		(t.class == Network || len(o.Operands) == 1 && t.reads != "" && !in(t.tasks, "*"))
}
