package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// commandMark leads the arguments that the call handler sends on to the exec
// handler, past the interpreter's own builtins.
const commandMark = dialect.Mark + "command"

var errSkipped = interp.ExitStatus(statusRefused)

// frame is one call of a handler, by the shell or by one of its subshells.
type frame struct {
	*shell
	ctx  context.Context
	hc   interp.HandlerContext
	r    *interp.Runner
	vars variables
}

func (s *shell) frame(ctx context.Context) *frame {
	f := &frame{shell: s, ctx: ctx, hc: interp.HandlerCtx(ctx)}
	f.r = runnerOf(&f.hc)
	f.vars = variablesOf(f.r)
	return f
}

// top tells the shell from its subshells.
func (f *frame) top() bool { return f.r == f.runner }

// call sees every simple command, after expansion.
func (s *shell) call(ctx context.Context, args []string) ([]string, error) {
	if strings.HasPrefix(args[0], dialect.Mark) {
		return args, nil
	}
	if end, stopped := scriptOf(ctx).ending(); stopped && end.refused {
		return nil, end
	}
	if args[0] == evaluateStub {
		return []string{evaluateHook}, nil
	}
	f := s.frame(ctx)
	f.vars.put(dialect.LastArgument, args[len(args)-1])
	if f.r.Funcs[args[0]] != nil {
		return args, nil
	}
	return append([]string{commandMark}, args...), nil
}

// exec runs a builtin, a program or a hook.
func (s *shell) exec(ctx context.Context, args []string) (err error) {
	// Pipelines and jobs run on goroutines of their own, where a panic would
	// end the shell without a word.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error in %q: %v", args, cause)
		}
	}()
	f := s.frame(ctx)
	if args[0] == commandMark {
		err = f.command(args[1:])
	} else {
		err = f.hook(args[0], args[1:])
	}
	if gap, ok := errors.AsType[builtin.Unsupported](err); ok {
		return s.cannot(ctx, string(gap))
	}
	return err
}

// command runs a builtin or a program, and never a function.
func (f *frame) command(args []string) error {
	if !builtin.IsBuiltin(args[0]) {
		return f.launch(args[0], f.vars.get("PATH"), args)
	}
	if sc := scriptOf(f.ctx); sc.stepped || slices.Contains(sc.ruled, args[0]) {
		return f.asked(args, func() error { return f.builtin(args) })
	}
	return f.builtin(args)
}

// ask puts a request to the supervisor. A refusal stops the script.
func (f *frame) ask(request wire.Request) (permit, error) {
	sc := scriptOf(f.ctx)
	request.Run, request.Dir = sc.id, f.hc.Dir
	p, err := f.link.ask(request)
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return p, f.fail(statusRefused, "argument list too long")
	case err != nil:
		return p, err
	case p.Refused:
		return p, sc.refuse(statusRefused)
	case p.Skipped:
		return p, errSkipped
	case f.ctx.Err() != nil:
		wire.CloseAll(p.grant)
		return p, f.ctx.Err()
	}
	return p, nil
}

// asked runs a builtin once the supervisor has judged it.
func (f *frame) asked(args []string, run func() error) error {
	p, err := f.ask(wire.Request{Op: wire.MayRun, Args: args})
	if err != nil {
		return err
	}
	err = run()
	f.finish(p, statusOf(err))
	return err
}

// finish reports the outcome of what a permit allowed.
func (s *shell) finish(p permit, status int) {
	wire.CloseAll(p.grant)
	_ = s.link.tell(wire.Request{Op: wire.Finished, ID: p.ID, Status: status}) // the next request shows a lost supervisor
}

// screen has the supervisor look over text that the script is about to run.
func (f *frame) screen(text string) error {
	_, err := f.ask(wire.Request{Op: wire.MayEval, Text: text, Path: f.vars.get("PATH"), Functions: slices.Collect(maps.Keys(f.r.Funcs))})
	return err
}

// fail prints a message as bash would and returns the command's status.
func (f *frame) fail(status int, format string, args ...any) error {
	fmt.Fprintf(f.hc.Stderr, "ua: "+format+"\n", args...)
	return interp.ExitStatus(status)
}

// forBuiltin returns what a builtin needs of the shell.
func (f *frame) forBuiltin(args ...string) *builtin.Call {
	stdin, _ := f.hc.Stdin.(*os.File)
	return &builtin.Call{
		Ctx: f.ctx, Args: args, Stdin: stdin, Stdout: f.hc.Stdout, Stderr: f.hc.Stderr,
		Dir: f.hc.Dir, Granted: f.setup.Granted, Params: f.r.Params, Vars: f.vars, Option: f.vars.option,
		Alias: func(name string) (string, bool) {
			text, ok := f.vars.alias(name)
			return text, ok && f.vars.option("expand_aliases")
		},
		Function: func(name string) (source string) {
			if body := f.r.Funcs[name]; body != nil {
				source, _ = dialect.Definition(body)
			}
			return source
		},
		Missed: func(path string) { f.missed(strings.Join(args, " "), path) },
		Chdir:  func(dir string) error { return f.hc.Builtin(f.ctx, []string{"cd", dir}) },
		OnBrokenPipe: func() error {
			if action, trapped := f.traps.action(unix.SIGPIPE); trapped && (action == "" || f.top()) {
				return nil
			}
			return f.leave(128 + int(unix.SIGPIPE))
		},
	}
}

func statusOf(err error) int {
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		return int(status)
	} else if _, ok := errors.AsType[*interp.ExitError](err); ok || err == nil {
		return 0
	}
	return 1
}

func exitStatus(status int) error {
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status)
}
