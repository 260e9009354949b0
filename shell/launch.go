package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell/internal/builtin"
)

// process is a program that the supervisor has permitted.
type process struct {
	permit
	path      string
	args, env []string
	files     map[int]*os.File // beside the command's streams, or in their place
}

// launch finds a program and runs it, with zero as its name, under the grant
// that the supervisor gives it.
func (f *frame) launch(zero, search string, args []string) error {
	path, env := builtin.FindProgram(f.hc.Dir, search, args[0]), f.vars.exported()
	p, err := f.ask(wire.Request{Op: wire.MayRun, Path: path, Args: args, Env: f.changed(env), Text: zero})
	if err != nil {
		return err
	}
	if path == "" {
		f.finish(p, 127)
		return f.fail(127, "%s: command not found", args[0])
	}
	env = environ.Set(env, "_", path)
	err = f.run(process{permit: p, path: path, args: append([]string{zero}, args[1:]...), env: env})
	if errors.Is(err, unix.ENOEXEC) {
		return f.runAsScript(path, args, env)
	}
	return err
}

// changed returns the variables that the script has set.
func (s *shell) changed(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return s.given[variable] })
}

// run runs a process and reports its end. A suspended one is left to its job.
func (f *frame) run(p process) error {
	j, umask := f.jobForProgram(), f.vars.umask()
	streams, err := f.programStreams(p.files)
	if err != nil {
		f.finish(p.permit, 1)
		return err
	}
	if p.Outside {
		err := f.runOutside(p.permit, streams)
		f.finish(p.permit, statusOf(err))
		return err
	}
	toEnd := func() error {
		err := f.spawn(p, j, streams, umask)
		if failure, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, unix.ENOEXEC) {
			err = f.failToStart(p.args[0], p.path, failure.Err)
		}
		if errors.Is(err, unix.ENOEXEC) {
			f.finish(p.permit, 0)
		} else {
			f.finish(p.permit, statusOf(err))
		}
		return err
	}
	if f.tty == nil || jobOf(f.ctx) != nil {
		return toEnd()
	}
	return f.untilSuspended(j, len(streams.opened) == 0, toEnd)
}

func (f *frame) failToStart(name, path string, cause error) error {
	info, statErr := os.Stat(path)
	_, dirErr := os.Stat(f.hc.Dir)
	switch {
	case dirErr != nil:
		return f.fail(126, "%s: cannot start in %s: %s", name, f.hc.Dir, builtin.Describe(cause))
	case statErr == nil && info.IsDir():
		return f.fail(126, "%s: Is a directory", name)
	case statErr == nil && errors.Is(cause, unix.ENOENT):
		return f.fail(127, "%s: cannot execute: required file not found", name)
	case errors.Is(cause, unix.ENOENT):
		return f.fail(127, "%s: %s", name, builtin.Describe(cause))
	}
	return f.fail(126, "%s: %s", name, builtin.Describe(cause))
}

func (f *frame) spawn(p process, j *job, streams *streams, umask int) error {
	env := slices.DeleteFunc(p.env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(p.Withhold, name)
	})
	if p.Outfit.Alone {
		env = nil
	}
	for _, variable := range p.Outfit.Env {
		name, value, _ := strings.Cut(variable, "=")
		env = environ.Set(env, name, value)
	}
	p.args = slices.Insert(slices.Clone(p.args), p.Outfit.At, p.Outfit.Args...)
	var status syscall.WaitStatus
	attempt := func() error {
		sys, joined := j.admit(f.tty)
		sc, once := scriptOf(f.ctx), sync.Once{}
		sc.forking.RLock()
		started := func(pid int) {
			once.Do(func() {
				if joined(pid); pid != 0 && jobOf(f.ctx) == nil {
					sc.started(pid)
				}
				sc.forking.RUnlock()
			})
		}
		defer started(0)
		return f.cell.Spawn(p.grant, jail.Program{
			Path: p.path, Args: p.args, Umask: umask, AllSignals: p.AllSignals, Journal: p.Journal, Screened: p.Screened,
			Attr: &syscall.ProcAttr{Dir: f.hc.Dir, Env: env, Files: streams.fds, Sys: sys},
			Listen: func(listener *os.File) error {
				return f.link.tell(wire.Request{Op: wire.Listening, ID: p.ID, Jobs: jobOf(f.ctx) != nil}, listener)
			},
			Wait: func(pid int) {
				started(pid)
				f.noteStart(pid)
				status = f.await(pid, j)
			},
		})
	}
	forget := f.link.running.add(p.ID, listener{streams.fds[2], scriptOf(f.ctx)})
	err := attempt()
	// Another fork holds a just-written program open until its own exec.
	for delay := time.Millisecond; errors.Is(err, unix.ETXTBSY) && delay < time.Second/4; delay *= 2 {
		time.Sleep(delay)
		err = attempt()
	}
	forget()
	if streams.drain(f.ctx); err != nil {
		return err
	}
	if !status.Signaled() {
		return exitStatus(status.ExitStatus())
	}
	signal, sc := status.Signal(), scriptOf(f.ctx)
	if sc.lone.Load() && f.top() {
		sc.cancel(bySignal(signal))
	} else if signal != unix.SIGINT && signal != unix.SIGPIPE && f.ctx.Err() == nil && jobOf(f.ctx) == nil {
		fmt.Fprintf(f.hc.Stderr, "ua: %s: %s\n", p.args[0], builtin.Describe(signal))
	}
	return interp.ExitStatus(128 + signal)
}

type depthKey struct{}

const maxScriptDepth = 200

// runAsScript runs a file with no #! line in a new shell, with our handlers.
func (f *frame) runAsScript(path string, args, env []string) error {
	text, err := f.readFile(path)
	if err != nil {
		return f.fail(126, "%s: %v", args[0], err)
	}
	if first, _, _ := strings.Cut(text, "\n"); strings.Contains(first, "\x00") {
		return f.fail(126, "%s: cannot execute binary file: Exec format error", args[0])
	}
	if err := f.screen(text); err != nil {
		return err
	}
	depth, _ := f.ctx.Value(depthKey{}).(int)
	if depth == maxScriptDepth {
		return f.fail(126, "%s: scripts are nested more than %d deep", args[0], maxScriptDepth)
	}
	setup := wire.Setup{Name: args[0], Params: args[1:], Env: env, Dir: f.hc.Dir, Origin: wire.FromFile}
	r, err := f.newRunner(setup, f.vars.get(umaskVariable), interp.StdIO(f.hc.Stdin, f.hc.Stdout, f.hc.Stderr))
	if err != nil {
		return err
	}
	// Only the status comes back: the new shell's exit is not this one's.
	return exitStatus(statusOf(inFrame(context.WithValue(f.ctx, depthKey{}, depth+1), r, func(f *frame) error { return f.runWhole(setup, text) })))
}
