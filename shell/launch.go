package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// launch runs a program under the grant that the supervisor gives it.
func (s *shell) launch(ctx context.Context, hc interp.HandlerContext, args []string) error {
	path, variables := findProgram(hc, args[0]), exported(hc.Env)
	changed := environ(variables, func(name, value string) bool {
		given, ok := s.given[name]
		return !ok || given != value
	})
	p, err := s.ask(ctx, hc, wire.Request{Op: wire.MayRun, Path: path, Args: args, Env: changed})
	if err != nil {
		return err
	}
	env := environ(variables, func(name, _ string) bool { return !slices.Contains(p.Withhold, name) })
	if path == "" {
		err = s.fail(hc, 127, "%s: command not found", args[0])
	} else if err = s.spawn(ctx, hc, p, path, args, env); errors.Is(err, unix.ENOEXEC) {
		err = s.runAsScript(ctx, hc, path, args, env)
	} else if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = s.failToStart(hc, args[0], path, failure.Err)
	}
	s.finish(p, statusOf(err))
	return err
}

func statusOf(err error) int {
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		return int(status)
	} else if err != nil {
		return 1
	}
	return 0
}

// findProgram searches PATH as bash does: a file that cannot be executed
// counts only when no other has the name. It returns "" if there is none.
func findProgram(hc interp.HandlerContext, name string) (found string) {
	if strings.Contains(name, "/") {
		return fspath.Join(hc.Dir, name)
	}
	for dir := range strings.SplitSeq(hc.Env.Get("PATH").String(), ":") {
		path := fspath.Join(fspath.Join(hc.Dir, dir), name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(path, unix.X_OK) == nil {
			return path
		}
		if found == "" {
			found = path
		}
	}
	return found
}

func (s *shell) failToStart(hc interp.HandlerContext, name, path string, cause error) error {
	info, statErr := os.Stat(path)
	switch {
	case statErr == nil && info.IsDir():
		return s.fail(hc, 126, "%s: Is a directory", name)
	case statErr == nil && errors.Is(cause, unix.ENOENT):
		return s.fail(hc, 127, "%s: cannot execute: required file not found", name)
	case errors.Is(cause, unix.ENOENT):
		return s.fail(hc, 127, "%s: %s", name, describe(cause))
	}
	return s.fail(hc, 126, "%s: %s", name, describe(cause))
}

// describe words an errno or a signal as the C library does.
func describe(cause any) string {
	text := fmt.Sprint(cause)
	return strings.ToUpper(text[:1]) + text[1:]
}

func (s *shell) spawn(ctx context.Context, hc interp.HandlerContext, p permit, path string, args, env []string) error {
	sc := scriptOf(ctx)
	background := sc.inBackground(ctx)
	streams, err := s.programStreams(hc, background)
	if err != nil {
		return err
	}
	// A job must not get the terminal's Ctrl-C, and a model's command must be
	// stoppable with all that it has started.
	ownGroup := background || s.setup.Kind == wire.Driven
	var status syscall.WaitStatus
	program := jail.Program{
		Path: path, Args: args, Umask: s.umaskOf(hc),
		Attr: &syscall.ProcAttr{Dir: hc.Dir, Env: env, Files: streams.fds[:], Sys: &syscall.SysProcAttr{Setpgid: ownGroup}},
		Listen: func(listener *os.File) error {
			return s.link.tell(wire.Request{Op: wire.Listening, ID: p.ID}, listener)
		},
		Wait: func(pid int) { status = s.await(ctx, pid, ownGroup) },
	}
	err = s.cell.Spawn(p.grant, program)
	// Another fork holds a just-written program open until its own exec.
	for delay := time.Millisecond; errors.Is(err, unix.ETXTBSY) && delay < time.Second/4; delay *= 2 {
		time.Sleep(delay)
		err = s.cell.Spawn(p.grant, program)
	}
	streams.drain(ctx)
	if err != nil {
		return err
	}
	if !status.Signaled() {
		return exitStatus(status.ExitStatus())
	}
	signal := status.Signal()
	if sc.lone && runnerOf(hc) == s.runner {
		sc.cancel(bySignal(signal))
	} else if signal != unix.SIGINT && signal != unix.SIGPIPE && ctx.Err() == nil && !background {
		fmt.Fprintf(hc.Stderr, "ua: %s: %s\n", args[0], describe(signal))
	}
	return interp.ExitStatus(128 + signal)
}

func exitStatus(status int) error {
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status)
}

// runAsScript runs a file with no #! line in a new shell, with our handlers.
func (s *shell) runAsScript(ctx context.Context, hc interp.HandlerContext, path string, args, env []string) error {
	text, err := s.readScript(path)
	if err != nil {
		return s.fail(hc, 126, "%s: %v", args[0], err)
	}
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return s.fail(hc, 126, "%s: cannot execute binary file: Exec format error", args[0])
	}
	file, err := syntax.NewParser().Parse(bytes.NewReader(text), args[0])
	if err != nil {
		return s.fail(hc, 2, "%v", err)
	}
	if err := s.screen(ctx, hc, string(text)); err != nil {
		return err
	}
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth == maxScriptDepth {
		return s.fail(hc, 126, "%s: scripts are nested more than %d deep", args[0], maxScriptDepth)
	}
	r, err := s.newRunner(env, hc.Dir, append([]string{"--"}, args[1:]...), s.umaskOf(hc), interp.StdIO(hc.Stdin, hc.Stdout, hc.Stderr))
	if err != nil {
		return err
	}
	// Only the status comes back: the new shell's exit is not this one's.
	return exitStatus(statusOf(r.Run(context.WithValue(ctx, depthKey{}, depth+1), file)))
}

type depthKey struct{}

const (
	maxScriptDepth = 200
	// maxScriptRead is past the size at which the guard refuses a script.
	maxScriptRead = 2 << 20
)

func (s *shell) readScript(path string) ([]byte, error) {
	f, err := s.cell.Open(nil, path, os.O_RDONLY, s.umask)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxScriptRead))
}
