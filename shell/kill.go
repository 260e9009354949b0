package shell

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/shell/internal/builtin"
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
		return f.signalAll(sig, targets)
	}
	return f.asked(append([]string{"kill"}, args...), func() error { return f.signalAll(sig, targets) })
}

// signalAll succeeds, as bash's kill does, if any target got the signal.
func (f *frame) signalAll(sig syscall.Signal, targets []string) error {
	status := 1
	for _, target := range targets {
		pid, err := strconv.Atoi(target)
		switch j := f.findJob(target); {
		case j != nil && (err != nil || pid >= firstMadeUpID):
			err = j.signal(sig)
		case err != nil:
			_ = f.fail(1, "kill: %s: no such job", target)
			continue
		case pid == os.Getpid() && sig != unix.SIGKILL && sig != 0:
			f.receive(sig) // at once, so that its trap runs before the next command
		default:
			err = syscall.Kill(pid, sig)
		}
		if err != nil {
			_ = f.fail(1, "kill: (%s) - %s", target, builtin.Describe(err))
		} else {
			status = 0
		}
	}
	return exitStatus(status)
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
