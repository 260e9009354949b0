// Package shell is the interpreter that runs inside the jail. Its handlers ask
// the supervisor before each program and each redirection that writes, and act
// under the grant that comes back. They decide and report; the kernel is the
// boundary. It trusts the supervisor and nothing in a script.
package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell/internal/prompt"
)

// jobGrace is how long an exiting shell waits for its background jobs and
// process substitutions, which end with the jail.
const jobGrace = time.Second

type shell struct {
	cell   *jail.Cell
	link   *link
	nested bool
	setup  wire.Setup
	given  map[string]string // the starting environment
	umask  int               // the starting one
	stdin  *os.File          // descriptor 0, as builtins read it
	runner *interp.Runner
	editor *prompt.Editor

	// Of the last script, for the EXIT trap and the shell's own status.
	lastRun     uint64
	lastStatus  int
	lastStepped bool

	current     atomic.Pointer[script]
	traps       *traps
	interactive atomic.Bool   // as in setup, for the signal handlers
	early       atomic.Int32  // a fatal signal that came between two scripts
	forwarded   atomic.Int32  // a signal that the shell has acted on and will get again
	interrupted atomic.Uint64 // the script that the supervisor wants stopped
	suspending  sync.Mutex
}

// Serve runs a shell on the process's standard streams, as the supervisor at
// the other end of conn directs, and returns the status to exit with. A shell
// that a jailed command has started brings its own setup.
func Serve(cell *jail.Cell, conn *wire.Conn, nested *wire.Setup) (int, error) {
	s := &shell{cell: cell, traps: newTraps(), nested: nested != nil}
	s.catchSignals()
	if s.nested {
		if err := s.start(*nested); err != nil {
			return 0, err
		}
	}
	s.link = newLink(conn, s.forward, s.interrupt)
	for order := range s.link.orders {
		var last *wire.Request
		switch order.Kind {
		case wire.Start:
			if err := s.start(order.Setup); err != nil {
				return 0, err
			}
		case wire.Run:
			last = s.runOrder(order)
		case wire.Prompt:
			last = s.prompt(order)
		case wire.Quit:
			last = s.exit(ending{status: order.Status})
		}
		if last != nil {
			if err := s.link.tell(*last); err != nil || last.Op == wire.Exited {
				return last.Status, err
			}
		}
	}
	return 0, errNoSupervisor
}

func (s *shell) start(setup wire.Setup) error {
	s.setup, s.given, s.stdin = setup, map[string]string{}, interruptibleStdin()
	for _, variable := range setup.Env {
		name, value, _ := strings.Cut(variable, "=")
		s.given[name] = value
	}
	s.interactive.Store(setup.Kind == wire.Interactive)
	s.umask = unix.Umask(0)
	unix.Umask(s.umask)
	var err error
	s.runner, err = s.newRunner(setup.Env, setup.Dir, slices.Concat(setup.Options, []string{"--"}, setup.Params), s.umask,
		interp.StdIO(s.stdin, os.Stdout, os.Stderr))
	return err
}

func (s *shell) newRunner(env []string, dir string, params []string, umask int, streams interp.RunnerOption) (*interp.Runner, error) {
	r, err := interp.New(
		interp.Env(expand.ListEnviron(env...)), interp.Dir(dir), streams,
		interp.BackgroundContext(context.Background()),
		interp.CallHandler(s.call), interp.OpenHandler(s.open),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.exec }),
	)
	if err != nil {
		return nil, err
	}
	// The interpreter starts at 022 whatever it inherits.
	if umask != 0o022 {
		sc := newScript(0, false)
		defer sc.cancel(nil)
		if err := r.Run(sc.ctx, command("umask", fmt.Sprintf("%04o", umask))); err != nil {
			return nil, err
		}
	} else {
		r.Reset()
	}
	return r, interp.Params(params...)(r)
}

func command(words ...string) *syntax.CallExpr {
	call := &syntax.CallExpr{}
	for _, word := range words {
		call.Args = append(call.Args, &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: word}}})
	}
	return call
}

// runOrder runs one script and returns the report on it.
func (s *shell) runOrder(order wire.Order) *wire.Request {
	end, stuck := s.run(newScript(order.ID, order.Stepped), order.Script)
	s.lastRun, s.lastStatus, s.lastStepped = order.ID, end.status, order.Stepped
	switch {
	case stuck:
		return &wire.Request{Op: wire.Exited, Status: end.status, Signal: int(end.signal)}
	case s.setup.Kind == wire.OneScript, s.setup.Kind == wire.Interactive && end.exits:
		return s.exit(end)
	}
	return &wire.Request{
		Op: wire.Done, Status: end.status, Signal: int(end.signal),
		Dir: s.runner.Dir, Path: s.runner.Vars["PATH"].String(), Functions: slices.Collect(maps.Keys(s.runner.Funcs)),
	}
}

// run interprets text. It is stuck if the script was stopped but a builtin
// waits in a call that nothing can interrupt.
func (s *shell) run(sc *script, text string) (end ending, stuck bool) {
	defer sc.cancel(nil)
	file, err := syntax.NewParser().Parse(strings.NewReader(text), s.setup.Name)
	if err != nil {
		fmt.Fprintf(os.Stderr, "ua: %v\n", err)
		return ending{status: 2}, false
	}
	sc.lone = s.setup.Kind == wire.OneScript && isLoneCommand(file) && !s.traps.has(exitTrap)
	s.current.Store(sc)
	defer s.current.Store(nil)
	s.catchUp(sc)
	done := make(chan error, 1)
	go func() { done <- s.runner.Run(sc.ctx, file) }()
	select {
	case err = <-done:
	case <-sc.ctx.Done():
		sc.awaitIdle()
		select {
		case err = <-done:
		case <-time.After(builtinGrace):
			stuck = true
		}
	}
	if end, stopped := sc.ending(); stopped {
		return end, stuck
	}
	end.exits = s.runner.Exited()
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		end.status = int(status)
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "ua: %v\n", err)
		end.status, end.exits = 1, false
	}
	return end, false
}

// isLoneCommand tells whether bash would replace itself with the script's program.
func isLoneCommand(file *syntax.File) bool {
	if len(file.Stmts) != 1 || file.Stmts[0].Background || file.Stmts[0].Negated {
		return false
	}
	_, simple := file.Stmts[0].Cmd.(*syntax.CallExpr)
	return simple
}

// exit runs the EXIT trap, if it has not run, and returns the last report.
func (s *shell) exit(end ending) *wire.Request {
	if action := s.traps.take(exitTrap); action != "" {
		s.early.Store(0) // a second copy of the signal that ended the script
		s.interrupted.Store(0)
		after, stuck := s.run(newScript(s.lastRun, s.lastStepped), fmt.Sprintf("set +e; (exit %d); %s", end.status, action))
		if (after.exits || stuck) && end.signal == 0 && !end.refused {
			end = after
		}
	}
	report := &wire.Request{Op: wire.Exited, Status: end.status, Signal: int(end.signal)}
	if end.signal != 0 || end.refused {
		return report
	}
	done := make(chan struct{})
	go func() {
		s.runner.WaitBackground()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(jobGrace):
		report.Jobs = true
	}
	return report
}

// runnerOf returns the shell or subshell that called a handler. The interpreter
// does not offer it, but only it knows its functions and whether it is the
// top shell.
func runnerOf(hc interp.HandlerContext) *interp.Runner {
	return (*interp.Runner)(reflect.ValueOf(hc).FieldByName("runner").UnsafePointer())
}
