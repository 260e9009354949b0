package shell

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/signals"
	"github.com/unixagent/ua/internal/wire"

	"github.com/unixagent/ua/shell/internal/builtin"
)

func parseSignal(text string) (syscall.Signal, bool) {
	sig, ok := signals.Parse(text)
	return sig, ok || strings.TrimPrefix(strings.ToUpper(text), "SIG") == "EXIT"
}

// kill signals processes, which the interpreter's own cannot.
func (f *frame) kill(args []string) error {
	name, targets := "TERM", args
	switch {
	case len(targets) > 0 && (targets[0] == "-l" || targets[0] == "-L"):
		return f.nameSignals(targets[1:])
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
		return f.fail(1, "kill: %s: invalid signal specification", name)
	}
	if len(targets) == 0 {
		return f.fail(2, "kill: usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]")
	}
	foreign := func(target string) bool {
		pid, err := strconv.Atoi(target)
		return err == nil && pid != os.Getpid() && f.findJob(target) == nil
	}
	// A stepped script has already asked about every builtin.
	if scriptOf(f.ctx).stepped || !slices.ContainsFunc(targets, foreign) {
		return f.signalAll(sig, targets, args)
	}
	return f.asked(append([]string{"kill"}, args...), func() error { return f.signalAll(sig, targets, args) })
}

// signalAll succeeds, as bash's kill does, if any target got the signal.
func (f *frame) signalAll(sig syscall.Signal, targets, args []string) error {
	status := 1
	request := wire.Request{Op: wire.MaySignal, Run: scriptOf(f.ctx).id, Dir: f.hc.Dir, Args: append([]string{"kill"}, args...), Signal: int(sig)}
	for _, target := range targets {
		pid, err := strconv.Atoi(target)
		switch j := f.findJob(target); {
		case j != nil && (err != nil || pid >= firstMadeUpID):
			err = f.signalOwn(request, signals.Children, target, j.signal)
		case err != nil:
			_ = f.fail(1, "kill: %s: no such job", target)
			continue
		case j != nil:
			err = f.signalOwn(request, signals.Children, "job "+target, func(sig syscall.Signal) error { return syscall.Kill(pid, sig) })
		case pid == os.Getpid():
			err = f.signalOwn(request, signals.Self, "the shell", f.signalSelf)
		default:
			err = f.signalOthers(request, pid)
		}
		if err != nil {
			_ = f.fail(1, "kill: (%s) - %s", target, builtin.Describe(err))
		} else {
			status = 0
		}
	}
	return exitStatus(status)
}

func (f *frame) signalSelf(sig syscall.Signal) error {
	if sig == unix.SIGKILL || sig == 0 {
		return syscall.Kill(os.Getpid(), sig)
	}
	f.receive(sig) // at once, so that its trap runs before the next command
	return nil
}

// signalOwn sends a signal to the shell or one of its jobs, as the policy has it.
func (f *frame) signalOwn(request wire.Request, target signals.Target, name string, send func(syscall.Signal) error) error {
	if !scriptOf(f.ctx).allSignals || f.nested { // a nested shell's calls are a command's
		return send(syscall.Signal(request.Signal))
	}
	request.Why, request.Text = string(target), name
	sig, err := f.askToSignal(request)
	if err != nil {
		return err
	}
	return send(sig)
}

// signalOthers leaves it to the supervisor, which knows ua's own processes from the jobs.
func (f *frame) signalOthers(request wire.Request, pid int) error {
	if f.nested || !f.setup.Jailed {
		return syscall.Kill(pid, syscall.Signal(request.Signal))
	}
	if request.Process = pid; pid == 0 {
		request.Process = -syscall.Getpgrp()
	}
	_, err := f.askToSignal(request)
	if request.Process == -syscall.Getpgrp() && pid != -1 {
		return f.signalOwn(request, signals.Self, "the shell", f.signalSelf)
	}
	return err
}

func (f *frame) askToSignal(request wire.Request) (syscall.Signal, error) {
	reply, err := f.link.ask(request)
	if err == nil && reply.Refused {
		err = unix.EPERM
	} else if err == nil && reply.Status != 0 {
		err = syscall.Errno(reply.Status)
	}
	return syscall.Signal(reply.Signal), err
}

func (f *frame) nameSignals(which []string) error {
	if len(which) == 0 {
		return builtin.Unsupported("`kill -l`")
	}
	var out strings.Builder
	for _, text := range which {
		if n, err := strconv.Atoi(text); err == nil && unix.SignalName(syscall.Signal(n%128)) != "" {
			fmt.Fprintln(&out, strings.TrimPrefix(unix.SignalName(syscall.Signal(n%128)), "SIG"))
		} else if sig, ok := parseSignal(text); ok && err != nil {
			fmt.Fprintln(&out, int(sig))
		} else if ok {
			return builtin.Unsupported("`kill -l " + text + "`")
		} else {
			return f.fail(1, "kill: %s: invalid signal specification", text)
		}
	}
	return f.forBuiltin("kill").Print(out.String())
}
