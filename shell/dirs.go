package shell

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/shell/internal/builtin"
)

// directories is pushd, popd and dirs, without their options.
func (f *frame) directories(name string, args []string) error {
	if len(args) > 1 || len(args) == 1 && (name != "pushd" || strings.IndexAny(args[0], "+-") == 0) {
		return builtin.Unsupported("this form of `" + name + "`")
	}
	stack := f.vars.Get(stackVariable).List // below the current directory, the top first
	if name != "dirs" {
		if len(args) == 0 && len(stack) == 0 {
			return f.fail(1, "%s: directory stack empty", name)
		} else if len(args) == 0 {
			args, stack = stack[:1], stack[1:]
		}
		if err := builtin.Lookup("cd")(f.forBuiltin(name, "--", args[0])); err != nil {
			return err
		}
		if name == "pushd" {
			stack = slices.Concat([]string{f.hc.Dir}, stack)
		}
		f.vars.putList(stackVariable, stack)
	}
	shown, home := slices.Concat([]string{f.r.Dir}, stack), f.vars.get("HOME")
	for i, dir := range shown {
		if home != "/" && fspath.Within(dir, home) {
			shown[i] = "~" + dir[len(home):]
		}
	}
	return f.forBuiltin(name).Print(strings.Join(shown, " ") + "\n")
}
