package shell

import (
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

const (
	// Descriptors for bash, far from those that scripts use.
	scriptFD = 98
	stateFD  = 99
	// maxArgument is the kernel's limit for one argument.
	maxArgument = 128<<10 - 1
)

// handOver has real bash run a script, in the same jail and under one grant.
func (f *frame) handOver(setup wire.Setup, script *dialect.Script, gap string) error {
	text, commands := script.Text, script.Commands()
	// The rest of a stream counts on such a line, as on a trap that cleans up.
	if i := slices.IndexFunc(commands, func(name string) bool { return slices.Contains(lasting, name) }); i >= 0 && setup.Kind == wire.Streamed {
		return builtin.Unsupported("`" + strings.TrimSuffix(commands[i], ">") + "` together with " + gap + ", in a script that arrives piece by piece")
	}
	permit, err := f.ask(wire.Request{Op: wire.MayHandOver, Text: f.functionsFor(text) + text, Why: gap, Path: f.vars.get("PATH")})
	if err != nil {
		return err
	}
	p := process{permit: permit, path: scriptOf(f.ctx).bash, args: []string{"bash", "--noprofile", "--norc"}, files: map[int]*os.File{}}
	p.env = environ.Set(f.vars.exported(), "SHLVL", strconv.Itoa(number(f.vars.get("SHLVL"))-1))
	if f.top() && strings.ContainsAny(text, "&(") {
		f.orphans = true
	}
	defer func() { wire.CloseAll(slices.Collect(maps.Values(p.files))) }()
	if setup.Kind != wire.OneScript {
		return f.lendShell(p, text, commands)
	}
	if sc := scriptOf(f.ctx); f.top() {
		sc.handedOver, text = true, forBash(text, sc.wrap)
	}
	p.args = append(p.args, setup.Options...)
	var seen string
	if setup.Origin == wire.FromFile {
		seen, _ = f.peekAt(setup.Name)
	}
	switch {
	case setup.Origin == wire.FromStdin:
		p.args = append(p.args, "-s", "--")
		p.files[0], err = inMemory(text)
	case setup.Origin == wire.FromFile && seen == text:
		p.args = append(p.args, "--", setup.Name)
	case setup.Origin == wire.FromArgument && len(text) <= maxArgument:
		p.args = append(p.args, "-c", "--", text, setup.Name)
	default:
		p.args = append(p.args, "/dev/fd/"+strconv.Itoa(scriptFD))
		p.files[scriptFD], err = inMemory("BASH_ARGV0=" + builtin.SingleQuoted(setup.Name) + "; " + text)
	}
	if err != nil {
		f.finish(permit, 1)
		return err
	}
	p.args = append(p.args, setup.Params...)
	return f.run(p)
}

// lendShell runs one script of a shell that lives on. Bash gets the shell's
// state first and gives it back at the end.
func (f *frame) lendShell(p process, text string, commands []string) (err error) {
	if p.files[scriptFD], err = inMemory(f.describeState(text)); err == nil {
		p.files[stateFD], err = inMemory("")
	}
	if err != nil {
		f.finish(p.permit, 1)
		return err
	}
	p.args = slices.Concat(p.args, []string{"/dev/fd/" + strconv.Itoa(scriptFD)}, f.r.Params)
	err = f.run(p)
	state, _ := io.ReadAll(io.NewSectionReader(p.files[stateFD], 0, 16*wire.MaxScriptRead))
	saved, exited := f.adoptState(string(state), p.Withhold)
	switch {
	case f.ctx.Err() != nil:
	case f.setup.Kind == wire.Streamed && (exited || !saved), exited && !f.interactive.Load():
		return f.leave(statusOf(err))
	case exited && slices.Contains(commands, "exit"): // an interactive bash would survive any other cause
		return f.leave(statusOf(err))
	case !saved:
		_ = f.fail(0, "bash ran that and ended early, so its directory and variables were not kept")
	case slices.ContainsFunc(commands, func(name string) bool { return slices.Contains(lasting, name) }):
		_ = f.fail(0, "bash ran that, and the traps, limits and descriptors that it set have ended with it")
	}
	return err
}

// functionsFor returns the definitions of the functions that text may call,
// which bash would run unseen.
func (f *frame) functionsFor(text string) (definitions string) {
	left := maps.Clone(f.r.Funcs)
	for found := true; found; {
		found = false
		for _, name := range slices.Sorted(maps.Keys(left)) {
			if mentions(text, name) || mentions(definitions, name) {
				source, _ := dialect.Definition(left[name])
				definitions, found = definitions+source+"\n", true
				delete(left, name)
			}
		}
	}
	return definitions
}
