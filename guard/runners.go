package guard

import (
	"path"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// Scripts by which projects are built and tested, without their extension.
const (
	projectRunners = `test tests runtests run_tests run-tests runtest doctest check lint build configure
		autogen`
	projectTools = "gradlew mvnw rspec rubocop phpunit rake"
)

// projectRunner judges a project's own build or test script, and reports
// whether file is one.
func (c *call) projectRunner(file string, args []string) bool {
	j, base := c.j, path.Base(file)
	if resolved, _, _ := j.stat(file); j.inScratch(file) || j.inScratch(resolved) || path.IsAbs(file) && !j.isLocal(resolved) {
		return false
	}
	verb := getopt.Parse(getopt.GNU, args).Operand(0)
	switch stem, extension, _ := strings.Cut(base, "."); {
	case in(projectTools, base):
		c.name, c.args = base, args
		c.useTool(findTool(base))
		c.builds()
	case base == "manage.py":
		c.actsAs("django-admin", args)
		c.builds()
	case in("rails artisan setup.py x.py", base) && in("test check build build_ext", verb),
		// "./test.py" and "./test" are as often an experiment as a test suite.
		in(projectRunners, stem) && (extension == "sh" || strings.HasPrefix(stem, "run") || stem == "configure" ||
			extension == "" && in("bin script scripts", path.Base(path.Dir(file)))):
		c.builds()
		c.takesFrom(args...)
		if getopt.Parse(getopt.Exact, args, "fix write").From(0) {
			c.is(Write, "edits", "an option makes it change files")
		}
	default:
		return false
	}
	return true
}

// inToolDirectory reports whether a package manager put the program where it is.
func (c *call) inToolDirectory() bool {
	dir := path.Dir(c.file)
	// An environment's interpreter is a link to wherever it was installed.
	if c.j.inScratch(dir) || c.j.inScratch(c.resolved) && !in(interpreters, c.name) {
		return false
	}
	return isToolDirectory(dir)
}

func isToolDirectory(dir string) bool {
	parent := path.Base(path.Dir(dir))
	return strings.HasSuffix(dir, "/node_modules/.bin") || path.Base(dir) == "bin" &&
		(strings.Contains(parent, "venv") || in("env .env vendor .bundle", parent) || strings.Contains(dir, "/.tox/") ||
			strings.Contains(dir, "/.nox/") || strings.Contains(dir, "/.pixi/envs/"))
}

// installedTool judges `node node_modules/.bin/jest` as jest, and reports whether file is such a tool.
func (c *call) installedTool(file string, args []string) bool {
	dir, base := path.Split(file)
	name := strings.TrimSuffix(strings.TrimSuffix(base, ".mjs"), ".js")
	inPackage := strings.Contains(dir, "/node_modules/") && (strings.HasSuffix(dir, "/bin/") || strings.HasSuffix(dir, "/"+name+"/"))
	t := findTool(name)
	if t == nil || t.class == ReadOnly || !inPackage && !isToolDirectory(path.Clean(dir)) || c.target(file).place != elsewhere {
		return false
	}
	c.actsAs(name, args)
	c.builds()
	return true
}

// actsAs applies a tool's rules, and leaves the name and the arguments that a
// policy rule will be matched against.
func (c *call) actsAs(tool string, args []string) {
	name, own := c.name, c.args
	if c.name, c.args = tool, args; !c.asksForHelp() {
		c.useTool(findTool(tool))
	}
	c.name, c.args = name, own
}
