package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

const (
	// The interpreter's eval and source would parse the text themselves. They
	// get a stub instead, which runs the rewritten text in their frame.
	evaluateStub = "__ua_evaluate"
	evaluateHook = dialect.Mark + "evaluate"
	stubFile     = dialect.Mark + "stub"

	inFrameHook = dialect.Mark + "in-frame"

	// statusSyntax is bash's for a script that it cannot parse.
	statusSyntax = 2
)

type (
	pendingKey struct{}
	inFrameKey struct{}
)

// inFrame runs do as a command of r.
func inFrame(ctx context.Context, r *interp.Runner, do func(*frame) error) error {
	return r.Run(context.WithValue(ctx, inFrameKey{}, do), dialect.Call(inFrameHook))
}

// state returns what the dialect needs to know of this shell.
func (f *frame) state(running bool) dialect.State {
	return dialect.State{
		Options: f.vars.options(), Variable: f.vars.Get, Running: running, Subshell: !f.top(),
		Function: func(name string) (defined bool, gap string) {
			body := f.r.Funcs[name]
			if body != nil {
				_, gap = dialect.Definition(body)
			}
			return body != nil, gap
		},
	}
}

// runLines runs a script that has no gap, and then reports its syntax error.
// An error in an expansion ends only its line, as in bash.
func (f *frame) runLines(script *dialect.Script, state dialect.State, after func(dialect.Line) (stop bool)) (err error) {
	if len(script.Lines) == 0 {
		err = f.r.Run(f.ctx, dialect.SetStatus(0))
	}
	for _, line := range script.Lines {
		err = f.r.Run(f.ctx, script.Rewrite(line, state))
		if f.r.Exited() || f.ctx.Err() != nil || variablesOf(f.r).get(returningVariable) != "" || after != nil && after(line) {
			return err
		}
	}
	if script.Err != nil {
		return f.fail(statusSyntax, "cannot parse %s: syntax error: %v", cmp.Or(script.File, "the script"), script.Err)
	}
	return err
}

// cannot ends a script at a construct that the interpreter would get wrong.
// The message passes the script's redirections, which must not hide it.
func (s *shell) cannot(ctx context.Context, gap string) error {
	sc := scriptOf(ctx)
	remedy := "It turned up while the script was running, too late to hand the script to bash; run that part with `bash -c`."
	if s.setup.Kind == wire.Streamed {
		remedy = "Give ua the script as a file or with -c, so that bash can run all of it."
	}
	if sc.bash == "" {
		remedy = "Such a script goes to bash if bash is installed and shell.bash_fallback is true."
	}
	if _, stopped := sc.ending(); !stopped || sc.finished.Load() {
		fmt.Fprintf(os.Stderr, "ua: cannot run %s. %s\n", terminal.Escape(gap), remedy)
	}
	return sc.refuse(statusSyntax)
}

// prepare parses and screens text that turned up while running.
func (f *frame) prepare(text, file string) (*dialect.Script, error) {
	if f.vars.option("expand_aliases") {
		text = dialect.ExpandAliases(text, f.vars.alias)
	}
	if err := f.screen(text); err != nil {
		return nil, err
	}
	script := dialect.Parse(text, file)
	gap := script.Gap(f.state(true))
	if gap == "" && script.Err != nil && !f.bashRejects(text) {
		gap = "text that it cannot parse (" + script.Err.Error() + ")"
	}
	if gap != "" {
		return nil, builtin.Unsupported(gap)
	}
	return script, nil
}

// evaluate runs text in this shell, by way of the interpreter's eval or source.
func (f *frame) evaluate(text, file string, by ...string) error {
	script, err := f.prepare(text, file)
	if err != nil {
		return err
	}
	return f.hc.Builtin(context.WithValue(f.ctx, pendingKey{}, &script), by)
}

func (f *frame) runPending() error {
	pending, _ := f.ctx.Value(pendingKey{}).(**dialect.Script)
	if pending == nil || *pending == nil {
		return f.fail(127, "%s: command not found", evaluateStub)
	}
	script := *pending
	*pending = nil
	return f.runLines(script, f.state(true), nil)
}

func (f *frame) eval(args []string) error {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	return f.evaluate(strings.Join(args, " "), "", "eval", evaluateStub)
}

func (f *frame) source(args []string) error {
	if len(args) == 0 {
		return f.fail(2, "source: filename argument required")
	}
	name := args[0]
	if !strings.Contains(name, "/") {
		if found := builtin.FindProgram(f.hc.Dir, f.vars.get("PATH"), name); found != "" {
			name = found
		}
	}
	text, err := f.readFile(name)
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return f.fail(1, "%s: %s", name, builtin.Describe(failure.Err))
	} else if err != nil {
		return err
	}
	if err := f.evaluate(text, name, append([]string{"source", stubFile}, args[1:]...)...); err != nil {
		return err
	}
	return f.r.Run(f.ctx, dialect.SetStatus(0)) // or a `return 0` in the file would go on returning
}

func (f *frame) readFile(name string) (string, error) {
	file, err := f.openFile(name, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, wire.MaxScriptRead))
	if len(text) == wire.MaxScriptRead {
		return "", builtin.Unsupported("a file of more than 2 MB")
	}
	return string(text), err
}

// peekAt returns a file that a script may source, if reading it takes nothing away.
func (f *frame) peekAt(name string) (string, bool) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = f.vars.get("HOME") + "/" + rest
	}
	if info, err := os.Stat(fspath.Join(f.hc.Dir, name)); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(name, "/dev/") {
		return "", false
	}
	text, err := f.readFile(name)
	return text, err == nil
}
