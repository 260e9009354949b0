package shell

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
)

// catchSignals takes over the signals that a shell meets unasked. One that ua
// was started with ignored, as under nohup, stays ignored.
func (s *shell) catchSignals() {
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE, unix.SIGTSTP} {
		if !signal.Ignored(sig) {
			signal.Notify(s.traps.incoming, sig)
		}
	}
	go func() {
		for sig := range s.traps.incoming {
			if s.forwarded.CompareAndSwap(int32(sig.(syscall.Signal)), 0) {
				continue
			}
			s.receive(sig.(syscall.Signal))
			switch sc := s.current.Load(); {
			case sc == nil:
			case s.nested && (sig == unix.SIGTERM || sig == unix.SIGHUP):
				// Nobody signals a nested shell's programs for it.
				sc.signalForeground(sig.(syscall.Signal), time.Time{})
			case sig == unix.SIGINT && !s.jobControl.Load():
				// Go passes a signal on with a delay, in which a program may have begun that missed the key.
				sc.signalForeground(unix.SIGINT, time.Now().Add(-signalDelay))
			}
		}
	}()
}

// forward acts on a signal that ua got outside the jail. Whether it was sent
// to ua or to its whole process group cannot be known, so the signals that end
// a job go to the foreground programs too.
func (s *shell) forward(sig syscall.Signal) {
	if slices.Contains([]syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}, sig) {
		s.receive(sig) // before a program can end of it and the next one start
		if !signal.Ignored(sig) {
			s.forwarded.Store(int32(sig))
		}
		_ = syscall.Kill(0, sig)
		if sc := s.current.Load(); sc != nil && s.interactive.Load() && sig != unix.SIGTERM {
			_ = sc.line.signal(sig)
		}
		return
	}
	s.receive(sig)
	if sc := s.current.Load(); sc != nil && sc.lone.Load() {
		sc.signalForeground(sig, time.Time{})
	}
}

// receive does what bash does when it gets a signal.
func (s *shell) receive(sig syscall.Signal) {
	if s.traps.raise(sig) {
		return
	}
	sc := s.current.Load()
	switch {
	case sig == unix.SIGTSTP:
		if sc != nil && !s.interactive.Load() && sc.idle() && s.suspending.TryLock() {
			_, _ = s.link.ask(wire.Request{Op: wire.Suspended})
			s.suspending.Unlock()
		}
	case slices.Contains(harmlessSignals, sig):
	case sig == unix.SIGTERM && s.interactive.Load():
	case sc == nil:
		s.early.Store(int32(sig))
	case sig == unix.SIGINT && s.jobControl.Load():
		// The key came just before a program took the terminal, or while none had it.
		end := bySignal(sig)
		end.send = sig
		sc.cancel(end)
	case (sc.lone.Load() || sig == unix.SIGINT) && sc.deferSignal(sig):
	default:
		sc.cancel(bySignal(sig))
	}
}

// harmlessSignals do nothing to a shell. A broken pipe shows in the write.
var harmlessSignals = []syscall.Signal{
	0, unix.SIGQUIT, unix.SIGPIPE, unix.SIGCHLD, unix.SIGCONT, unix.SIGURG, unix.SIGWINCH, unix.SIGTTIN, unix.SIGTTOU,
}

// interrupt stops a script, as Ctrl-C would, whatever traps it has set.
func (s *shell) interrupt(id uint64) {
	s.interrupted.Store(id)
	if sc := s.current.Load(); sc != nil {
		s.catchUp(sc)
	}
}

// catchUp stops a script for what arrived just before it became the current one.
func (s *shell) catchUp(sc *script) {
	if sc.id != 0 && s.interrupted.Load() == sc.id {
		end := bySignal(unix.SIGINT)
		end.send = unix.SIGINT
		sc.cancel(end)
	}
	if sig := s.early.Swap(0); sig != 0 {
		sc.cancel(bySignal(syscall.Signal(sig)))
	}
}
