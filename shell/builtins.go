package shell

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// builtin runs one of bash's builtins. Those here need more of the shell than a builtin.Call has.
func (f *frame) builtin(args []string) error {
	if run := builtin.Lookup(args[0]); run != nil {
		return run(f.forBuiltin(args...))
	}
	name, rest := args[0], args[1:]
	switch name {
	case ":", "true", "false", "unset":
		return f.hc.Builtin(f.ctx, args)
	case "shift":
		return f.shift(rest)
	case "pushd", "popd", "dirs":
		return f.directories(name, rest)
	case "alias":
		return f.alias(rest)
	case "unalias":
		return f.unalias(rest)
	case "builtin":
		if len(rest) == 0 {
			return nil
		} else if !builtin.IsBuiltin(rest[0]) {
			return f.fail(1, "builtin: %s: not a shell builtin", rest[0])
		}
		return f.command(rest)
	case "command":
		return f.commandBuiltin(rest)
	case "eval":
		return f.eval(rest)
	case "source", ".":
		return f.source(rest)
	case "exec":
		return f.execBuiltin(rest)
	case "exit", "return":
		return f.exitOrReturn(name, rest)
	case "set":
		return f.set(rest)
	case "shopt":
		return f.shopt(rest)
	case "trap":
		return f.trap(rest)
	case "umask":
		return f.umask(rest)
	case "kill":
		return f.kill(rest)
	case "wait":
		return f.wait(rest)
	case "jobs":
		return f.listJobs(rest)
	case "fg", "bg":
		return f.resume(name, rest)
	case "history":
		return f.history(rest)
	case "disown":
		return f.disown(rest)
	}
	return builtin.Unsupported("the builtin `" + name + "` here")
}

// cutFlags returns the letters of the leading options, and the arguments after them.
func cutFlags(args []string) (letters string, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		arg := args[0]
		if args = args[1:]; arg == "--" {
			break
		}
		letters += arg[1:]
	}
	return letters, args
}

func (f *frame) commandBuiltin(args []string) error {
	flags, args := cutFlags(args)
	standard := strings.Contains(flags, "p")
	switch {
	case strings.Trim(flags, "pvV") != "":
		return f.fail(2, "command: -%s: invalid option", flags)
	case strings.ContainsAny(flags, "vV"):
		return builtin.Identify(f.forBuiltin("command"), args, strings.Contains(flags, "V"), standard)
	case len(args) == 0:
		return nil
	case standard && !builtin.IsBuiltin(args[0]):
		return f.launch(args[0], builtin.StandardPath, args)
	}
	return f.command(args)
}

func (f *frame) execBuiltin(args []string) error {
	zero := ""
	if len(args) > 2 && args[0] == "-a" {
		zero, args = args[1], args[2:]
	}
	flags, args := cutFlags(args)
	if flags != "" {
		return builtin.Unsupported("`exec -" + flags + "`")
	}
	if len(args) == 0 {
		return f.hc.Builtin(f.ctx, []string{"exec"}) // it keeps the redirections
	}
	if zero == "" {
		zero = args[0]
	}
	found := builtin.FindProgram(f.hc.Dir, f.vars.get("PATH"), args[0]) != ""
	if f.top() && found && f.setup.Kind != wire.Driven {
		f.traps.clear()
		scriptOf(f.ctx).lone.Store(true)
	}
	err := f.launch(zero, f.vars.get("PATH"), args)
	if f.ctx.Err() != nil || !found && f.interactive.Load() {
		return err
	}
	return f.leave(statusOf(err))
}

func (f *frame) shift(args []string) error {
	if len(args) > 1 {
		return builtin.Unsupported("`shift` with several arguments")
	}
	count := "1"
	if len(args) == 1 {
		count = strings.TrimSpace(args[0])
	}
	if _, err := strconv.Atoi(count); err != nil {
		return f.fail(1, "shift: %s: numeric argument required", count)
	}
	return f.hc.Builtin(f.ctx, []string{"shift", count})
}

func (f *frame) exitOrReturn(name string, args []string) error {
	status := f.hc.LastExitStatus
	if name == "exit" && f.top() && f.traps.running {
		status = f.traps.status
	}
	if len(args) > 1 {
		return builtin.Unsupported("`" + name + "` with several arguments")
	} else if len(args) == 1 {
		n, err := strconv.ParseInt(strings.TrimSpace(args[0]), 10, 64)
		if status = int(uint8(n)); err != nil {
			status = statusOf(f.fail(2, "%s: %s: numeric argument required", name, args[0]))
		}
	}
	if name == "return" {
		f.vars.put(returningVariable, "1")
		return f.hc.Builtin(f.ctx, []string{name, strconv.Itoa(status)})
	}
	if f.top() && f.warnOfStoppedJobs() {
		return interp.ExitStatus(1)
	}
	return f.leave(status)
}

// leave ends this shell or subshell. The top one runs its EXIT trap first,
// while the script's redirections still hold.
func (f *frame) leave(status int) error {
	if f.top() {
		if f.left = true; f.setup.Kind != wire.Driven {
			status = f.runExitTrap(status)
		}
	}
	return interp.Exit(status)
}

func (f *frame) umask(args []string) error {
	if len(args) == 0 {
		return f.forBuiltin("umask").Print(fmt.Sprintf("%04o\n", f.vars.umask()))
	}
	if _, err := strconv.ParseUint(args[0], 8, 9); err != nil {
		return builtin.Unsupported("`umask` with anything but a number")
	}
	f.vars.put(umaskVariable, args[0])
	return nil
}

func startingUmask() string {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return strconv.FormatInt(int64(mask), 8)
}

func (f *frame) alias(args []string) (err error) {
	if _, args = cutFlags(args); len(args) == 0 {
		args = slices.Sorted(maps.Keys(f.vars.Get(aliasesVariable).Map))
	}
	for _, arg := range args {
		name, text, defines := strings.Cut(arg, "=")
		switch known, ok := f.vars.alias(name); {
		case defines && (name == "" || strings.ContainsAny(name, " \t\n/$`'\"\\|&;()<>")):
			err = f.fail(1, "alias: `%s': invalid alias name", name)
		case defines:
			f.vars.editMap(aliasesVariable, func(m map[string]string) { m[name] = text })
		case !ok:
			err = f.fail(1, "alias: %s: not found", name)
		default:
			if err := f.forBuiltin("alias").Print("alias " + name + "=" + builtin.SingleQuoted(known) + "\n"); err != nil {
				return err
			}
		}
	}
	return err
}

func (f *frame) unalias(args []string) (err error) {
	flags, names := cutFlags(args)
	if flags == "" && len(names) == 0 {
		return f.fail(2, "unalias: usage: unalias [-a] name [name ...]")
	}
	f.vars.editMap(aliasesVariable, func(m map[string]string) {
		for _, name := range names {
			if _, ok := m[name]; !ok {
				err = f.fail(1, "unalias: %s: not found", name)
			}
			delete(m, name)
		}
		if flags == "a" {
			clear(m)
		}
	})
	return err
}

// commandNames lists what the prompt can complete beside programs.
func (f *frame) commandNames() []string {
	names := slices.AppendSeq(strings.Fields(dialect.Builtins+" declare export local readonly"), maps.Keys(f.vars.Get(aliasesVariable).Map))
	names = slices.AppendSeq(names, maps.Keys(f.r.Funcs))
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, dialect.Mark) })
}
