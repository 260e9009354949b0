package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
)

// builtinMark leads the arguments of a builtin that the call handler sends on
// to the exec handler, where builtins can be run. No script can spell it.
const builtinMark = "\x00builtin"

var errSkipped = interp.ExitStatus(statusRefused)

// call sees every simple command, after expansion.
func (s *shell) call(ctx context.Context, args []string) ([]string, error) {
	sc := scriptOf(ctx)
	if end, stopped := sc.ending(); stopped && end.refused {
		return nil, end
	}
	name := args[0]
	if !interp.IsBuiltin(name) || runnerOf(interp.HandlerCtx(ctx)).Funcs[name] != nil {
		return args, nil
	}
	if s.ownBuiltin(name) != nil || sc.stepped || s.traps.anyPending() {
		return append([]string{builtinMark}, args...), nil
	}
	return args, nil
}

// exec runs a program or a marked builtin, and then the traps of the signals
// that came in meanwhile.
func (s *shell) exec(ctx context.Context, args []string) (err error) {
	// Pipelines and jobs run on the interpreter's goroutines, where a panic
	// would end the shell without a word.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error in %s: %v", args[0], cause)
		}
	}()
	hc := interp.HandlerCtx(ctx)
	switch args[0] {
	case exitTrapMark:
		return s.runExitTrap(ctx, hc)
	case builtinMark:
		if err := s.runTraps(ctx, hc); err != nil {
			return err
		}
		err = s.builtin(ctx, hc, args[1:])
	default:
		err = s.launch(ctx, hc, args)
	}
	if trapErr := s.runTraps(ctx, hc); trapErr != nil {
		return trapErr
	}
	return err
}

// ask puts a request to the supervisor. A refusal stops the script.
func (s *shell) ask(ctx context.Context, hc interp.HandlerContext, request wire.Request) (permit, error) {
	sc := scriptOf(ctx)
	request.Run, request.Dir = sc.id, hc.Dir
	p, err := s.link.ask(request)
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return p, s.fail(hc, statusRefused, "argument list too long")
	case err != nil:
		return p, err
	case p.Refused:
		return p, sc.refuse()
	case p.Skipped:
		return p, errSkipped
	case ctx.Err() != nil:
		wire.CloseAll(p.grant)
		return p, ctx.Err()
	}
	return p, nil
}

// finish reports the outcome of what a permit allowed.
func (s *shell) finish(p permit, status int) {
	wire.CloseAll(p.grant)
	_ = s.link.tell(wire.Request{Op: wire.Finished, ID: p.ID, Status: status}) // the next request shows a lost supervisor
}

// screen has the supervisor look over text that the script is about to run.
func (s *shell) screen(ctx context.Context, hc interp.HandlerContext, text string) error {
	_, err := s.ask(ctx, hc, wire.Request{
		Op: wire.MayEval, Text: text,
		Path: hc.Env.Get("PATH").String(), Functions: slices.Collect(maps.Keys(runnerOf(hc).Funcs)),
	})
	return err
}

// fail prints a message as bash would and returns the command's status.
func (s *shell) fail(hc interp.HandlerContext, status int, format string, args ...any) error {
	fmt.Fprintf(hc.Stderr, "ua: "+format+"\n", args...)
	return interp.ExitStatus(status)
}

// exported returns a program's environment, by name.
func exported(env expand.Environ) map[string]string {
	variables := map[string]string{}
	for name, v := range env.Each { // inner scopes come last
		if v.IsSet() && v.Exported && v.Kind == expand.String {
			variables[name] = v.Str
		} else if v.IsSet() || !v.Local {
			delete(variables, name)
		}
	}
	return variables
}

// environ lists the variables that keep accepts, as NAME=value.
func environ(variables map[string]string, keep func(name, value string) bool) []string {
	list := make([]string, 0, len(variables))
	for name, value := range variables {
		if keep(name, value) {
			list = append(list, name+"="+value)
		}
	}
	slices.Sort(list)
	return list
}
