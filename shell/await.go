package shell

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
)

// ownSignalWait is how long a signal that killed a program may take to show
// in the shell, which the terminal sent it to at the same moment.
const ownSignalWait = 50 * time.Millisecond

// await waits for a program, and ends it if its script or job is stopped.
func (s *shell) await(ctx context.Context, pid int, ownGroup bool) syscall.WaitStatus {
	sc := scriptOf(ctx)
	var reaped atomic.Bool
	send := func(signal syscall.Signal) {
		if ownGroup {
			_ = syscall.Kill(-pid, signal)
		} else if !reaped.Load() {
			_ = syscall.Kill(pid, signal)
		}
	}
	defer context.AfterFunc(ctx, func() { stopProgram(context.Cause(ctx), send) })()
	if sc.inBackground(ctx) {
		return s.reap(pid, false)
	}
	sc.started(pid)
	status := s.reap(pid, true)
	reaped.Store(true)
	if status.Signal() == unix.SIGINT && ctx.Err() == nil {
		time.Sleep(ownSignalWait)
	}
	// As under bash, a program that handles Ctrl-C and exits keeps the script alive.
	if signal := sc.reaped(pid); signal != 0 && signal == status.Signal() {
		sc.cancel(bySignal(signal))
	}
	if ctx.Err() != nil && ownGroup {
		send(unix.SIGKILL) // what it started must not outlive a timeout
	}
	return status
}

func stopProgram(cause error, send func(syscall.Signal)) {
	end, ok := errors.AsType[ending](cause)
	if !ok {
		// The interpreter's kill cancels a job with the signal's name.
		if signal := unix.SignalNum(cause.Error()); signal != 0 {
			send(signal)
		}
		return
	}
	if end.send != 0 {
		send(end.send)
	}
	time.AfterFunc(killGrace, func() { send(unix.SIGKILL) })
}

// reap waits until a program has ended. A stop in the foreground suspends ua.
func (s *shell) reap(pid int, foreground bool) syscall.WaitStatus {
	for {
		// Looking before taking lets the stages of a pipeline, which all stop
		// at once, suspend ua only once.
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil); errors.Is(err, unix.EINTR) {
			continue
		}
		s.suspending.Lock()
		var status syscall.WaitStatus
		got, err := syscall.Wait4(pid, &status, unix.WNOHANG|unix.WUNTRACED, nil)
		if foreground && status.StopSignal() == unix.SIGTSTP {
			_, _ = s.link.ask(wire.Request{Op: wire.Suspended})
		}
		s.suspending.Unlock()
		if err != nil {
			return syscall.WaitStatus(unix.SIGKILL)
		}
		if got == pid && (status.Exited() || status.Signaled()) {
			return status
		}
	}
}
