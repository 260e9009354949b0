package shell

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

const exitTrap syscall.Signal = 0

// traps are the top shell's. A subshell is a goroutine and gets no signals.
type traps struct {
	incoming chan os.Signal
	raised   chan syscall.Signal // wakes a wait
	waiting  atomic.Bool         // pending is not empty

	mu      sync.Mutex
	actions map[syscall.Signal]string // "" ignores the signal
	pending []syscall.Signal

	// Only the top shell's goroutine uses these.
	running bool
	status  int // from before the running trap
}

func newTraps() *traps {
	return &traps{incoming: make(chan os.Signal, 16), raised: make(chan syscall.Signal, 1), actions: map[syscall.Signal]string{}}
}

func (t *traps) action(sig syscall.Signal) (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	action, ok := t.actions[sig]
	return action, ok
}

// clear drops the traps that a program would not inherit.
func (t *traps) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.actions, func(_ syscall.Signal, action string) bool { return action != "" })
}

func (t *traps) take(sig syscall.Signal) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	action := t.actions[sig]
	delete(t.actions, sig)
	return action
}

func (t *traps) set(sig syscall.Signal, action string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.actions[sig] = action; action == "-" {
		delete(t.actions, sig)
	}
	switch {
	case sig == exitTrap || sig == unix.SIGURG: // Go's runtime sends itself SIGURG
	case action == "" && sig != unix.SIGCHLD:
		signal.Ignore(sig) // programs inherit this
	default:
		signal.Notify(t.incoming, sig)
	}
}

// raise queues a signal's trap, and tells whether it has one.
func (t *traps) raise(sig syscall.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	action, ok := t.actions[sig]
	if sig != exitTrap && action != "" && !slices.Contains(t.pending, sig) {
		t.pending = append(t.pending, sig)
		t.waiting.Store(true)
		select {
		case t.raised <- sig:
		default:
		}
	}
	return ok
}

func (t *traps) anyPending() bool { return t.waiting.Load() }

func (t *traps) takePending() (actions []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, sig := range t.pending {
		actions = append(actions, t.actions[sig])
	}
	t.pending = nil
	t.waiting.Store(false)
	select {
	case <-t.raised:
	default:
	}
	return actions
}

// runTraps runs the traps of the signals that have arrived, and tells whether
// one of them ended the shell.
func (f *frame) runTraps(status int) (exited bool, err error) {
	if !f.traps.anyPending() || !f.top() || f.traps.running {
		return false, nil
	}
	for _, action := range f.traps.takePending() {
		if exited, err := f.runTrap(action, status); exited {
			return true, err
		}
	}
	return false, nil
}

func (f *frame) runTrap(action string, status int) (exited bool, err error) {
	running, before := f.traps.running, f.traps.status
	f.traps.running, f.traps.status = true, status
	defer func() { f.traps.running, f.traps.status = running, before }()
	_ = f.r.Run(f.ctx, dialect.SetStatus(status))
	err = f.r.Run(f.ctx, dialect.Call(commandMark, "eval", action))
	if f.r.Exited() || f.vars.get(returningVariable) != "" {
		return true, err
	}
	_ = f.r.Run(f.ctx, dialect.SetStatus(status)) // a trap's status is not the command's
	return false, nil
}

// runExitTrap returns the status to exit with, which only an exit within the trap changes.
func (f *frame) runExitTrap(status int) int {
	if action := f.traps.take(exitTrap); action != "" {
		if exited, err := f.runTrap(action, status); exited {
			return statusOf(err)
		}
	}
	return status
}

func (f *frame) trap(args []string) (err error) {
	if len(args) == 0 || args[0] == "-p" || len(args) == 1 && args[0] == "--" {
		return f.printTraps(args[min(1, len(args)):])
	}
	if !f.top() {
		return builtin.Unsupported("`trap` in a subshell")
	}
	if args[0] == "--" {
		args = args[1:]
	}
	action := "-"
	if _, notNumber := strconv.ParseUint(args[0], 10, 8); len(args) > 1 && notNumber != nil {
		action, args = args[0], args[1:]
	} else if _, ok := parseSignal(args[0]); !ok && len(args) == 1 {
		return f.fail(2, "trap: usage: trap [-lp] [[arg] signal_spec ...]")
	}
	for _, name := range args {
		if sig, ok := parseSignal(name); ok {
			f.traps.set(sig, action)
		} else if slices.Contains([]string{"ERR", "DEBUG", "RETURN"}, strings.ToUpper(name)) || strings.Contains(name, "RTM") {
			return builtin.Unsupported("a trap on " + name)
		} else {
			err = f.fail(1, "trap: %s: invalid signal specification", name)
		}
	}
	return err
}

func (f *frame) printTraps(names []string) error {
	f.traps.mu.Lock()
	actions := maps.Clone(f.traps.actions)
	f.traps.mu.Unlock()
	signals := slices.Sorted(maps.Keys(actions))
	if len(names) > 0 {
		signals = nil
	}
	for _, name := range names {
		sig, ok := parseSignal(name)
		if !ok {
			return f.fail(1, "trap: %s: invalid signal specification", name)
		}
		signals = append(signals, sig)
	}
	var out strings.Builder
	for _, sig := range signals {
		if action, ok := actions[sig]; ok {
			fmt.Fprintf(&out, "trap -- %s %s\n", builtin.SingleQuoted(action), cmp.Or(unix.SignalName(sig), "EXIT"))
		}
	}
	return f.forBuiltin("trap").Print(out.String())
}
