package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/inline"
	"github.com/unixagent/ua/internal/getopt"
)

const interpreters = "python node tsx ts-node perl ruby php lua Rscript pwsh " + otherInterpreters

// otherInterpreters run their operand or their standard input, and take code after -e or -c.
const otherInterpreters = "luajit tclsh wish expect julia osascript irb ipython guile groovy jshell"

func (c *call) shell() {
	args := slices.Clone(c.args)
	for i, arg := range args { // "+e" is an option too, and "-" ends them
		if arg == "-" {
			args[i] = "--"
		} else if len(arg) > 1 && arg[0] == '+' {
			args[i] = "-" + strings.ReplaceAll(arg[1:], "n", "e")
		} else if !strings.HasPrefix(arg, "-") && (i == 0 || !strings.HasSuffix(strings.ToLower(args[i-1]), "o")) {
			break
		}
	}
	o := getopt.Parse(getopt.InOrder|getopt.Exact, args, "o= O= rcfile|init-file= c|command")
	if o.Has("rcfile") {
		c.runsFile(o.Value("rcfile"), nil)
	}
	switch {
	case o.Has("n") && !o.Has("i") && !slices.Contains(c.args, "+n"):
		c.is(ReadOnly, "syntax-check", "only checks syntax")
	case o.Has("c"):
		if in("fish csh tcsh", c.name) {
			c.is(Write, "script", "runs code in another shell's language")
		}
		c.runsShell(o.Operand(0), o.After(1)...)
		c.is(ReadOnly, "shell", "runs the commands that follow")
	case o.Has("s") || len(o.Operands) == 0 || isStdin(o.Operand(0)):
		c.shellInput()
	default:
		c.runsFile(o.Operand(0), o.After(1))
	}
}

// shellInput judges a shell that reads its commands from standard input. That
// is never below write, because the second judgement cannot see them.
func (c *call) shellInput() {
	c.is(Write, "script", "runs the commands on its standard input")
	if text := c.takeStdin(); leadsForeign(text) {
		c.runsForeign()
	} else if text != unknown {
		c.runsShell(text)
	}
}

// runsFile judges an interpreter's script.
func (c *call) runsFile(file string, args []string) {
	if isForeignFile(file) {
		c.runsForeign()
	} else if file = clean(absolute(c.dir, file)); !c.projectRunner(file, args) && !c.installedTool(file, args) {
		c.is(Write, "script", "runs a script")
	}
}

// runsCode judges a program in a language that we do not parse.
func (c *call) runsCode(code string) {
	switch {
	case leadsForeign(code), inline.RunsFetched(code), isForeign(c.stdin) && inline.RunsInput(code):
		c.runsForeign()
	case inline.ForksForever(code):
		c.is(Denied, "fork-bomb", "a fork bomb")
	case inline.PrintsFetched(code):
		c.output = foreign
	}
	c.is(Write, "inline-code", "runs code that is given inline")
	commands, trees := inline.Literals(code)
	for _, command := range commands {
		c.runsOption("its code", command)
	}
	for _, tree := range trees {
		if c.is(Destructive, "remove", "removes files"); path.IsAbs(tree) { // the code may have changed directory
			c.sweeps(tree, "removes", false)
		}
	}
}

// runsOperand judges the script in the first operand, or on standard input.
func (c *call) runsOperand(o getopt.Parsed) {
	if len(o.Operands) == 0 || isStdin(o.Operand(0)) {
		c.runsCode(c.takeStdin())
	} else {
		c.runsFile(o.Operand(0), o.After(1))
	}
}

func (c *call) python() {
	c.tool = true
	// What follows -c or -m belongs to the code or the module.
	const options, most = "c= m= W= X= check-hash-based-pycs=", 16
	var o getopt.Parsed
	end := 0
	for end < len(c.args) && len(o.Operands) == 0 && o.Value("c") == "" && o.Value("m") == "" {
		if end++; end > most {
			end = len(c.args)
		}
		o = getopt.Parse(getopt.InOrder|getopt.Exact, c.args[:end], options)
	}
	switch rest := c.args[end:]; {
	case o.Has("c"):
		c.runsCode(o.Value("c"))
	case o.Has("m"):
		c.pythonModule(o.Value("m"), rest)
	default:
		o.Operands = append(o.Operands, rest...)
		c.runsOperand(o)
	}
}

func (c *call) pythonModule(module string, args []string) {
	c.fetches(module)
	switch module {
	case "json.tool":
		if o := getopt.Parse(getopt.GNU, args, "indent="); len(o.Operands) > 1 {
			c.writes(o.Operand(1))
		}
	case "site", "sysconfig", "platform", "tokenize", "ast", "dis", "this":
	case "code", "asyncio":
		c.runsCode(c.takeStdin())
	case "base64":
		c.args = args
		c.decode()
	case "py_compile", "compileall", "sphinx.cmd.build", "venv", "ensurepip", "pydoc", "tabnanny":
		c.builds()
	case "build", "doctest":
		c.builds()
		c.buildsFrom(getopt.Parse(getopt.GNU, args, "o|outdir="))
	case "django":
		c.actsAs("django-admin", args)
	default:
		if t := findTool(module); t != nil && in(pythonTools, module) {
			if c.name, c.args = module, args; !c.asksForHelp() {
				c.useTool(t)
			}
		} else {
			c.is(Write, "script", "runs a Python module")
		}
	}
}

// pythonTools are the modules that are the program of the same name.
const pythonTools = `pytest unittest pip mypy ruff flake8 pylint pyflakes pycodestyle pydocstyle black isort tox nox nose
	nose2 coverage sphinx mkdocs bandit pyright poetry pipenv uv twine hatch pdm virtualenv`

func (c *call) interpreter() {
	const code, check, test = 1, 2, 3
	var o getopt.Parsed
	parse := func(lists ...string) { o = getopt.Parse(getopt.InOrder|getopt.Exact, c.args, lists...) }
	switch c.tool = true; c.name {
	case "node", "tsx", "ts-node":
		parse(`r|require= import= loader|experimental-loader= C|conditions= input-type= env-file= test-name-pattern= test-reporter=
			test-reporter-destination= test-concurrency= test-timeout= tsconfig= run=`, "e|eval= p|print=", "c|check", "test")
	case "perl":
		parse("I= M? m? i? F? x? C? d? D? V?", "e|E=")
	case "ruby":
		parse("I= r= C= E= F? i? x? W?", "e=", "c")
	case "php":
		parse("d= c= S= t=", "r|R|B|E=", "l")
	case "pwsh":
		o = getopt.Parse(getopt.InOrder|getopt.OneDash, c.args, "ExecutionPolicy=", "c|Command|command=")
	default:
		parse("l=", "e|c=")
	}
	if slices.ContainsFunc(o.Values("r", "import", "loader"), isForeignFile) {
		c.runsForeign()
	}
	switch {
	case o.Has("run"):
		c.toolClass(taskClass(o.Value("run"), Write))
	case o.From(code):
		for _, option := range o.Options {
			if option.List == code && option.Value == "e" { // node -pe CODE
				c.runsCode(o.Operand(0))
			} else if option.List == code && option.Value == "-" {
				c.runsCode(c.takeStdin())
			} else if option.List == code {
				c.runsCode(option.Value)
			}
		}
		if o.Has("i") && in("perl ruby", c.name) {
			for _, file := range o.Operands {
				c.writes(file)
			}
		}
	case o.From(check) && !o.Has("r", "import", "loader"):
		c.is(ReadOnly, "syntax-check", "only checks syntax")
	case o.From(test):
		c.builds()
		c.takesFrom(append(o.Values("r", "import", "loader"), o.Operands...)...)
		c.buildsHere()
	default:
		c.runsOperand(o)
	}
}

func (c *call) ua() {
	o := getopt.Parse(getopt.InOrder|getopt.Exact, c.args, "workspace= config= allow= read= write= publish= o=")
	switch verb := o.Operand(0); {
	case o.Has("c"):
		c.runsShell(verb, o.After(1)...)
		c.is(ReadOnly, "shell", "runs the commands that follow")
	case verb == "sh":
		rest := getopt.Parse(getopt.InOrder|getopt.Exact, o.After(1), "workspace= config= allow= read= write= publish= o= c")
		if c.args = rest.Operands; rest.Has("c") {
			c.args = append([]string{"-c", "--"}, c.args...)
		}
		c.shell()
	case in("check log doctor why usage version help", verb), verb != "" && onlyAsksUA(verb, o.After(1)):
		c.reads()
	case verb == "":
		c.shellInput()
	default:
		c.is(Write, "writes", "changes ua's state or starts an agent")
	}
}

// onlyAsksUA reports whether one of ua's commands is asked for its usage or its list.
func onlyAsksUA(verb string, args []string) bool {
	o := getopt.Parse(getopt.Exact, args, "json workspace= config=")
	return len(args) == 1 && in("--help -h", args[0]) ||
		in("cache jobs", verb) && !o.From(-1) && (len(o.Operands) == 0 || slices.Equal(o.Operands, []string{"list"}))
}

// runtime judges the uses of Deno and Bun as interpreters, and reports whether this is one.
func (c *call) runtime(o getopt.Parsed) bool {
	operands := o.Operands
	if o.Operand(0) == "run" {
		operands = o.After(1)
	}
	switch {
	case o.Operand(0) == "eval":
		c.runsCode(o.Operand(1))
	case o.Has("e"):
		c.runsCode(o.Value("e"))
	case len(operands) > 0 && isStdin(operands[0]):
		c.runsCode(c.takeStdin())
	case len(operands) > 0 && isForeignFile(operands[0]):
		c.runsForeign()
	default:
		return false
	}
	return true
}
