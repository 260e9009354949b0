package shell

import (
	"context"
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
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
)

const (
	exitTrap syscall.Signal = 0
	// exitTrapMark is the interpreter's EXIT trap, which runs the script's.
	exitTrapMark = "__ua_exit_trap"
)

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
	exit    error // of an exit command within the running trap
}

func newTraps() *traps {
	return &traps{incoming: make(chan os.Signal, 16), raised: make(chan syscall.Signal, 1), actions: map[syscall.Signal]string{}}
}

func (t *traps) has(sig syscall.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, ok := t.actions[sig]
	return ok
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

// runTraps runs the traps of the signals that have arrived. It returns an
// error if one of them exits the shell.
func (s *shell) runTraps(ctx context.Context, hc interp.HandlerContext) error {
	if !s.traps.anyPending() || runnerOf(hc) != s.runner || s.traps.running {
		return nil
	}
	for _, action := range s.traps.takePending() {
		if err := s.runTrap(ctx, hc, action); err != nil {
			return err
		}
	}
	return nil
}

func (s *shell) runTrap(ctx context.Context, hc interp.HandlerContext, action string) error {
	s.traps.running, s.traps.exit = true, nil
	defer func() { s.traps.running = false }()
	_ = hc.Builtin(ctx, []string{"eval", action}) // a trap's status is not the command's
	if s.traps.exit == nil {
		_ = hc.Builtin(ctx, []string{"eval", "builtin true"}) // nor does it linger
	}
	return s.traps.exit
}

// runExitTrap runs the EXIT trap while the script's own redirections still
// hold. A shell that runs many scripts runs it when it exits.
func (s *shell) runExitTrap(ctx context.Context, hc interp.HandlerContext) error {
	if s.setup.Kind != wire.OneScript || runnerOf(hc) != s.runner {
		return nil
	}
	_ = s.runTraps(ctx, hc)
	if exit, ok := s.runTrap(ctx, hc, s.traps.take(exitTrap)).(*interp.ExitError); ok { //nolint:errorlint // never wrapped
		scriptOf(ctx).cancel(ending{status: exit.Status()})
	}
	return nil
}

// exitBuiltin notes an exit within a trap, whose status the interpreter drops.
func (s *shell) exitBuiltin(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if runnerOf(hc) != s.runner || !s.traps.running {
		return hc.Builtin(ctx, args)
	}
	status := hc.LastExitStatus
	if len(args) > 1 {
		var err error
		if status, err = strconv.Atoi(args[1]); err != nil {
			status = statusOf(s.fail(hc, 2, "exit: %s: numeric argument required", args[1]))
		}
	}
	if s.traps.exit == nil {
		s.traps.exit = interp.Exit(status)
	}
	return s.traps.exit
}

func (s *shell) trap(ctx context.Context, hc interp.HandlerContext, args []string) error {
	args = args[1:]
	if len(args) > 0 && args[0] == "-l" {
		return s.listSignals(hc, nil)
	}
	if len(args) == 0 || args[0] == "-p" {
		return s.printTraps(hc, args[min(1, len(args)):])
	}
	if args[0] == "--" {
		args = args[1:]
	}
	action := "-"
	if len(args) > 1 {
		action, args = args[0], args[1:]
	}
	var err error
	for _, name := range args {
		sig, ok := parseSignal(name)
		switch top := runnerOf(hc) == s.runner; {
		case strings.EqualFold(name, "ERR"):
			err = hc.Builtin(ctx, []string{"trap", "--", action, "ERR"})
		case !ok:
			err = s.fail(hc, 1, "trap: %s: invalid signal specification", name)
		case top:
			s.traps.set(sig, action)
			_ = hc.Builtin(ctx, []string{"trap", exitTrapMark, "EXIT"})
		case sig == exitTrap:
			err = hc.Builtin(ctx, []string{"trap", "--", action, "EXIT"})
		}
	}
	return err
}

func (s *shell) printTraps(hc interp.HandlerContext, names []string) error {
	s.traps.mu.Lock()
	actions := maps.Clone(s.traps.actions)
	s.traps.mu.Unlock()
	var out strings.Builder
	for _, sig := range slices.Sorted(maps.Keys(actions)) {
		asked := func(name string) bool { other, ok := parseSignal(name); return ok && other == sig }
		if len(names) > 0 && !slices.ContainsFunc(names, asked) {
			continue
		}
		name := "EXIT"
		if sig != exitTrap {
			name = unix.SignalName(sig)
		}
		fmt.Fprintf(&out, "trap -- '%s' %s\n", strings.ReplaceAll(actions[sig], "'", `'\''`), name)
	}
	return s.write(hc, "trap", out.String())
}
