package guard

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// execsThrough judges `uv run pytest` and its like, and reports whether the
// command is one.
func (c *call) execsThrough(t *tool, args []string) bool {
	o := t.parse(getopt.InOrder, args)
	verb, rest := o.Operand(0), o.After(1)
	if pair := verb + "/" + o.Operand(1); in(t.builds, pair) {
		return false
	} else if in(t.execs, pair) || in(t.execs, verb+"/*") {
		rest = o.After(2)
	} else if !in(t.execs, verb) {
		// Yarn and pnpm run a package's program by its bare name.
		if !in("yarn pnpm bun", c.name) || findTool(verb) == nil || in(t.builds, verb) || in(t.reaches, verb) || in(t.reaches, pair) {
			return false
		}
		rest = o.Operands
	}
	if i := slices.Index(rest, "--"); i >= 0 && in("mise asdf", c.name) {
		rest = rest[i:]
	}
	inner := t.parse(getopt.InOrder, rest)
	c.wraps(BuildTest)
	c.buildsHere()
	c.toolOptions(getopt.Parsed{Options: append(o.Options, inner.Options...)})
	switch argv := inner.Operands; {
	case len(argv) == 0:
	case c.name == "coverage" || inner.Has("m", "module") || strings.HasSuffix(argv[0], ".py") || argv[0] == "-":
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
	case "typescript":
		return "tsc"
	case "@angular/cli":
		return "ng"
	}
	return spec
}
