// Package shell is the interpreter that runs inside the jail. Its handlers ask
// the supervisor before each program and each redirection that writes, and act
// under the grant that comes back. They decide and report; the kernel is the
// boundary. It trusts the supervisor and nothing in a script.
package shell

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/stack"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell/internal/dialect"
	"github.com/unixagent/ua/shell/internal/prompt"
)

// jobGrace is how long an exiting shell waits for its background jobs,
// which end with the jail.
const jobGrace = time.Second

type shell struct {
	cell   *jail.Cell
	link   *link
	nested bool
	setup  wire.Setup
	given  map[string]bool // the starting environment, as NAME=value
	stdin  *os.File
	tty    *tty // nil without job control
	jobs   jobs
	runner *interp.Runner
	editor *prompt.Editor

	// Only the top shell's goroutine uses these.
	last              wire.Order // that started a script; the EXIT trap asks in its name
	left              bool       // it ran exit, or failed under set -e
	orphans           bool       // bash may have left jobs behind
	prompts, warnedAt int

	current     atomic.Pointer[script]
	traps       *traps
	interactive atomic.Bool   // as in setup, for the signal handlers
	jobControl  atomic.Bool   // tty is set
	early       atomic.Int32  // a fatal signal that came between two scripts
	forwarded   atomic.Int32  // a signal that the shell has acted on and will get again
	interrupted atomic.Uint64 // the script that the supervisor wants stopped
	suspending  sync.Mutex
	standIns    []*os.File // for the streams that a shared jail's worker started with
}

// Serve runs a shell on the process's standard streams, as the supervisor at
// the other end of conn directs, and returns the status to exit with. A shell
// that a jailed command has started brings its own setup.
func Serve(cell *jail.Cell, conn *wire.Conn, nested *wire.Setup) (int, error) {
	s := &shell{cell: cell, traps: newTraps(), nested: nested != nil}
	var catching sync.WaitGroup // it starts two threads
	catching.Go(s.catchSignals)
	if s.nested {
		if err := s.start(*nested); err != nil {
			return 0, err
		}
	}
	if cell.Prepare() {
		warmUp()
	}
	s.link = newLink(conn, s.takeStreams, s.forward, s.interrupt)
	for order := range s.link.orders {
		var last *wire.Request
		if order.Kind != wire.Start {
			catching.Wait()
		}
		switch order.Kind {
		case wire.Start:
			cell.Built()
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
			if err := s.link.tell(*last); err != nil {
				return last.Status, err
			} else if last.Op == wire.Exited {
				s.linger(*last)
				return last.Status, nil
			}
		}
	}
	if s.runner == nil {
		return 0, nil // the jail was given up, and the supervisor says why
	}
	return 0, errNoSupervisor
}

func (s *shell) start(setup wire.Setup) (err error) {
	s.setup, s.given, s.stdin = setup, map[string]bool{}, os.Stdin
	for _, variable := range setup.Env {
		s.given[variable] = true
	}
	if setup.Shared {
		unix.Umask(setup.Umask)
	}
	if setup.Kind == wire.Interactive {
		s.interactive.Store(true)
		if s.tty = controlledTTY(); s.tty != nil {
			s.jobControl.Store(true)
			signal.Notify(s.traps.incoming, unix.SIGTTIN, unix.SIGTTOU)
		}
	}
	s.runner, err = s.newRunner(setup, startingUmask(), interp.StdIO(os.Stdin, os.Stdout, os.Stderr))
	return err
}

func (s *shell) newRunner(setup wire.Setup, umask string, streams interp.RunnerOption) (*interp.Runner, error) {
	env := startingEnviron(setup.Env)
	r, err := interp.New(
		interp.Env(env), interp.Dir(setup.Dir), streams,
		interp.CallHandler(s.call), interp.OpenHandler(s.open), interp.ReadDirHandler2(readDir),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.exec }),
	)
	if err != nil {
		return nil, err
	}
	return r, inFrame(newScript(wire.Order{}).ctx, r, func(f *frame) error {
		f.r.Params = setup.Params
		f.vars.withBashs(setup.Name, s.setup.Self, env)
		f.vars.put(umaskVariable, umask)
		options := strings.Fields(dialect.DefaultOptions)
		switch {
		case setup.Kind == wire.Interactive:
			options = append(options, dialect.IsInteractive, "expand_aliases")
			f.vars.put("PS1", "ua$ ")
		case setup.Origin == wire.FromStdin:
			options = append(options, dialect.ReadsStdin)
		case setup.Origin == wire.FromArgument:
			options = append(options, dialect.HasCommand)
		}
		f.vars.putList(optionsVariable, options)
		changes, _, gap := dialect.ParseSet(append(slices.Clip(setup.Options), "--"))
		if f.switchOptions(append(changes, dialect.Change{Name: "login_shell", On: setup.Login})...); gap != "" {
			f.vars.editMap(residueVariable, func(m map[string]string) { m[gap] = commandsFor(setup.Options) })
		}
		return nil
	})
}

// runOrder runs one script and returns the report on it.
func (s *shell) runOrder(order wire.Order) *wire.Request {
	s.last, s.left = order, false
	end, stuck := s.run(newScript(order), func(f *frame) error { return f.runWrapped(order.Script, order.Wrap) })
	switch {
	case stuck:
		return &wire.Request{Op: wire.Exited, Status: end.status, Signal: int(end.signal)}
	case s.setup.Kind == wire.OneScript, s.setup.Kind != wire.Driven && end.exits, s.setup.Kind == wire.Streamed && (end.refused || end.signal != 0):
		return s.exit(end)
	case s.tty != nil && (end.signal == unix.SIGINT || end.spares):
		fmt.Fprintln(os.Stderr) // past the ^C or ^Z
	}
	return &wire.Request{
		Op: wire.Done, Status: end.status, Signal: int(end.signal),
		Dir: s.runner.Dir, Path: variablesOf(s.runner).get("PATH"), Functions: slices.Collect(maps.Keys(s.runner.Funcs)),
	}
}

// run does something in the top shell. It is stuck if the script was stopped
// but a builtin waits in a call that nothing can interrupt.
func (s *shell) run(sc *script, do func(*frame) error) (end ending, stuck bool) {
	defer sc.finished.Store(true)
	if s.tty != nil {
		s.tty.modes.Store(s.tty.currentModes())
	}
	s.current.Store(sc)
	defer s.current.Store(nil)
	s.catchUp(sc)
	done := make(chan error, 1)
	go func() {
		stack.Reserve()
		done <- inFrame(sc.ctx, s.runner, do)
	}()
	var err error
	select {
	case err = <-done:
	case <-sc.ctx.Done():
		if end, _ := sc.ending(); !end.spares {
			sc.awaitIdle()
		}
		select {
		case err = <-done:
		case <-time.After(builtinGrace):
			stuck = true
		}
	}
	if end, stopped := sc.ending(); stopped {
		return end, stuck
	}
	end = ending{status: statusOf(err), exits: s.left || s.runner.Exited() && !s.interactive.Load()}
	if _, isStatus := errors.AsType[interp.ExitStatus](err); !isStatus && end.status != 0 {
		fmt.Fprintf(os.Stderr, "ua: %v\n", err)
	} else if vars := variablesOf(s.runner); end.exits && !s.left && vars.option(dialect.HasCommand) && !vars.option("errexit") {
		end.status = 127 // bash -c gives this for an unset variable
	}
	return end, false
}

// exit runs the EXIT trap, if it has not run, and returns the last report.
func (s *shell) exit(end ending) *wire.Request {
	if action, _ := s.traps.action(exitTrap); action != "" {
		s.early.Store(0) // a second copy of the signal that ended the script
		s.interrupted.Store(0)
		after, _ := s.run(newScript(s.last), func(f *frame) error { return f.leave(end.status) })
		if end.signal == 0 && !end.refused {
			end = after
		}
	}
	report := &wire.Request{Op: wire.Exited, Status: end.status, Signal: int(end.signal)}
	if end.signal != 0 || end.refused || s.tty != nil {
		return report
	}
	if s.setup.Shared {
		return s.leaveJobs(report)
	}
	done := make(chan struct{})
	go func() {
		s.jobs.running.Wait()
		for s.orphans && s.cell.Inhabited() {
			time.Sleep(2 * time.Millisecond)
		}
		close(done)
	}()
	select {
	case <-done:
		if report.Vacant = !s.cell.Inhabited(); report.Vacant && !s.nested {
			endOutput()
		}
	case <-time.After(jobGrace):
		report.Jobs = true
	}
	return report
}
