package shell

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
)

const lastSignal = 64

func parseSignal(text string) (syscall.Signal, bool) {
	if n, err := strconv.Atoi(text); err == nil {
		return syscall.Signal(n), n >= 0 && n <= lastSignal
	}
	name := strings.TrimPrefix(strings.ToUpper(text), "SIG")
	sig := unix.SignalNum("SIG" + name)
	return sig, sig != 0 || name == "EXIT"
}

// kill signals processes, which the interpreter's own cannot.
func (s *shell) kill(ctx context.Context, hc interp.HandlerContext, args []string) error {
	name, targets := "TERM", args[1:]
	switch {
	case len(targets) > 0 && (targets[0] == "-l" || targets[0] == "-L"):
		return s.listSignals(hc, targets[1:])
	case len(targets) > 1 && (targets[0] == "-s" || targets[0] == "-n"):
		name, targets = targets[1], targets[2:]
	case len(targets) > 0 && targets[0] != "--" && strings.HasPrefix(targets[0], "-"):
		name, targets = targets[0][1:], targets[1:]
	}
	if len(targets) > 0 && targets[0] == "--" {
		targets = targets[1:]
	}
	sig, ok := parseSignal(name)
	if !ok {
		return s.fail(hc, 1, "kill: %s: invalid signal specification", name)
	}
	if len(targets) == 0 {
		return s.fail(hc, 2, "kill: usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]")
	}
	foreign := func(target string) bool {
		pid, err := strconv.Atoi(target)
		return err == nil && pid != os.Getpid()
	}
	// A stepped script has already asked about every builtin.
	if scriptOf(ctx).stepped || !slices.ContainsFunc(targets, foreign) {
		return s.signalAll(ctx, hc, sig, targets)
	}
	return s.asked(ctx, hc, args, func() error { return s.signalAll(ctx, hc, sig, targets) })
}

func (s *shell) signalAll(ctx context.Context, hc interp.HandlerContext, sig syscall.Signal, targets []string) (failure error) {
	for _, target := range targets {
		pid, err := strconv.Atoi(target)
		switch {
		case err != nil:
			err = hc.Builtin(ctx, []string{"kill", "-" + strconv.Itoa(int(sig)), target})
		case pid == os.Getpid() && sig != unix.SIGKILL && sig != 0:
			s.receive(sig) // at once, so that its trap runs before the next command
		default:
			if err = syscall.Kill(pid, sig); err != nil {
				err = s.fail(hc, 1, "kill: (%d) - %s", pid, describe(err))
			}
		}
		if err != nil {
			failure = err
		}
	}
	return failure
}

func (s *shell) listSignals(hc interp.HandlerContext, which []string) error {
	var out strings.Builder
	for sig := syscall.Signal(1); len(which) == 0 && unix.SignalName(sig) != ""; sig++ {
		fmt.Fprintf(&out, "%2d) %s\n", sig, unix.SignalName(sig))
	}
	for _, text := range which {
		if n, err := strconv.Atoi(text); err == nil && unix.SignalName(syscall.Signal(n%128)) != "" {
			fmt.Fprintln(&out, strings.TrimPrefix(unix.SignalName(syscall.Signal(n%128)), "SIG"))
		} else if sig, ok := parseSignal(text); ok {
			fmt.Fprintln(&out, int(sig))
		} else {
			return s.fail(hc, 1, "kill: %s: invalid signal specification", text)
		}
	}
	return s.write(hc, "kill", out.String())
}

// wait is the interpreter's, except that a trapped signal ends it.
func (s *shell) wait(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if runnerOf(hc) != s.runner || s.traps.running {
		return hc.Builtin(ctx, args)
	}
	waiting, stop := context.WithCancel(ctx)
	arrived := make(chan syscall.Signal, 1)
	go func() {
		defer close(arrived)
		select {
		case sig := <-s.traps.raised:
			arrived <- sig
			stop()
		case <-waiting.Done():
		}
	}()
	err := hc.Builtin(waiting, args)
	stop()
	if sig, ok := <-arrived; ok {
		return interp.ExitStatus(128 + sig)
	}
	return err
}

// asked runs a builtin once the supervisor has judged it.
func (s *shell) asked(ctx context.Context, hc interp.HandlerContext, args []string, run func() error) error {
	p, err := s.ask(ctx, hc, wire.Request{Op: wire.MayRun, Args: args})
	if err != nil {
		return err
	}
	err = run()
	s.finish(p, statusOf(err))
	return err
}
