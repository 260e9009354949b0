package guard

import (
	"strings"

	"github.com/unixagent/ua/guard/internal/inline"
	"github.com/unixagent/ua/internal/getopt"
)

// A build runs unasked because its code is the project's or a registry's. The
// rules here raise one whose code comes from scratch, standard input or a URL.

const (
	// takeNoCode are the tools that only read or create their operands.
	takeNoCode = `virtualenv gofmt goimports gofumpt shfmt sphinx-build sphinx ruff black isort rustfmt flake8 pyflakes
		pycodestyle pydocstyle bandit pyright yamllint hadolint actionlint codespell typos clang-format cppcheck`
	// sourceSchemes begin the names of packages that are in no registry.
	sourceSchemes = "git+ git@ git: github: gitlab: bitbucket: gist: hg+ svn+ bzr+"
	// queries run nothing that is in their directory or their operands.
	queries = "go/doc go/env npm/view npm/v npm/info npm/show npm/ls npm/list pnpm/view pnpm/info uv/venv"
	// codeSettings are the parts of arguments that choose a program or a module for a build to run.
	codeSettings = `-extld linker= TOOLCHAIN_FILE _COMPILER -javaagent -agentpath --node-options globalSetup setupFiles -B/
		-fplugin -specs= -modfile= pythonpath=`
)

// buildsFrom judges the operands and the directory of a build.
func (c *call) buildsFrom(o getopt.Parsed) {
	if in(takeNoCode, c.name) || in(queries, c.name+"/"+o.Operand(0)) {
		return
	}
	for _, arg := range c.args {
		if c.setsScratchCode(arg) {
			c.is(Write, "foreign-build", "takes code from scratch")
		} else if value, ok := strings.CutPrefix(arg, "--node-options="); ok {
			c.variable("NODE_OPTIONS", value)
		}
	}
	installs := in("npm pnpm yarn bun", c.name) && in("install i add", o.Operand(0))
	for _, operand := range o.Operands {
		if name, value, ok := strings.Cut(operand, "="); ok && c.name == "make" {
			c.variable(name, value)
		} else if installs && isRepository(operand) && !c.target(operand).exists {
			c.takesFromURL()
		}
		c.takesFrom(operand)
	}
	c.buildsHere()
}

func (c *call) setsScratchCode(arg string) bool {
	return strings.Contains(arg, "/") && inline.ContainsAny(arg, codeSettings) && c.namesScratch(arg)
}

// isRepository reports whether npm reads a package's name as GitHub's owner/name.
func isRepository(spec string) bool {
	return strings.Count(spec, "/") == 1 && !hasPrefixIn("@ . / ~", spec) && !strings.Contains(spec, ":") && !strings.HasSuffix(spec, "gz")
}

func (c *call) buildsHere() {
	if c.target(".").place == scratch {
		c.is(Write, "foreign-build", "builds what is in scratch")
	}
}

// takesFrom judges names that may be files, packages or something else.
func (c *call) takesFrom(names ...string) {
	for _, name := range names {
		// A package's name may come before its source, and "@" before a file of arguments.
		if _, source, ok := strings.Cut(name, "@"); ok && hasPrefixIn("/ file: link: "+sourceSchemes, strings.TrimSpace(source)) {
			name = strings.TrimSpace(source)
		}
		switch {
		case isURL(name) && !isLoopback(hostOf(name)), hasPrefixIn(sourceSchemes, name):
			c.takesFromURL()
		case hasPrefixIn("file: link:", name):
			c.loadsFile(name[len("file:"):])
		case name == "-" || strings.Contains(name, "/") && !strings.Contains(name, "="):
			c.loadsFile(name)
		}
	}
}

// loads judges the name of a build file, which may be a link.
func (c *call) loads(name string) {
	if strings.Contains(name, ":") {
		c.takesFrom(name)
	} else {
		c.loadsFile(name)
	}
}

func (c *call) loadsFile(name string) {
	if t := c.target(name); name == "-" || t.place == scratch || t.place == stream && t.resolved != "/dev/null" {
		c.is(Write, "foreign-build", "takes code from scratch or standard input")
	}
}

func (c *call) takesFromURL() { c.is(Write, "foreign-build", "takes code from a URL") }

// isURL tells a URL from a test's name that has one as its parameter.
func isURL(name string) bool {
	before, _, ok := strings.Cut(name, "://")
	return ok && !strings.Contains(before, "::")
}
