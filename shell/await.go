package shell

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
)

// signalDelay is how long a signal from the terminal may take to show in the shell.
const signalDelay = 50 * time.Millisecond

// await waits for a program, and ends it if its script or job is stopped. The
// program is in the shell's own process group unless it has a job.
func (f *frame) await(pid int, j *job) syscall.WaitStatus {
	sc := scriptOf(f.ctx)
	group, _ := syscall.Getpgid(pid)
	var reaped atomic.Bool
	send := func(signal syscall.Signal) {
		if reaped.Load() {
			return
		}
		if j != nil {
			signalAsShell(-group, signal)
		} else {
			signalAsShell(pid, signal)
		}
	}
	if end, stopped := sc.ending(); stopped && end.signal != 0 && jobOf(f.ctx) == nil {
		send(end.signal) // it began too late to get it
	}
	defer context.AfterFunc(f.ctx, func() { stopProgram(context.Cause(f.ctx), send) })()
	defer reaped.Store(true)
	if jobOf(f.ctx) != nil {
		return f.reap(pid, j)
	}
	status := f.reap(pid, j)
	if j == nil && status.Signal() == unix.SIGINT && f.ctx.Err() == nil {
		time.Sleep(signalDelay)
	}
	// As under bash, a program that handles Ctrl-C and exits keeps the script alive.
	if signal := sc.reaped(pid); status.Signaled() && (signal == status.Signal() || f.tty != nil && status.Signal() == unix.SIGINT) {
		sc.cancel(bySignal(status.Signal()))
	}
	if end, stopped := sc.ending(); stopped && end.send != 0 && j != nil && f.tty == nil {
		send(unix.SIGKILL) // what it started must not outlive a timeout
	}
	return status
}

// signalAsShell leaves the calling thread, which may be confined as a program is.
func signalAsShell(pid int, signal syscall.Signal) {
	var sending sync.WaitGroup
	sending.Go(func() { _ = syscall.Kill(pid, signal) }) // it may have ended
	sending.Wait()
}

func stopProgram(cause error, send func(syscall.Signal)) {
	end, ok := errors.AsType[ending](cause)
	if !ok || end.spares {
		return
	}
	if end.send != 0 {
		send(end.send)
	}
	time.AfterFunc(killGrace, func() { send(unix.SIGKILL) })
}

// reap waits until a program has ended.
func (f *frame) reap(pid int, j *job) syscall.WaitStatus {
	for {
		// Looking before taking keeps a process group alive while another
		// program joins it, and lets a stopped pipeline suspend ua only once.
		if err := kernel.AwaitChild(pid); errors.Is(err, unix.EINTR) {
			continue
		}
		lock := &f.suspending
		if j != nil {
			lock = &j.mu
		}
		lock.Lock()
		var status syscall.WaitStatus
		got, err := syscall.Wait4(pid, &status, unix.WNOHANG|unix.WUNTRACED|unix.WCONTINUED, nil)
		if err != nil {
			got, status = pid, syscall.WaitStatus(unix.SIGKILL)
		}
		switch {
		case got != pid:
		case j != nil:
			j.note(status, f.tty)
		case status.StopSignal() == unix.SIGTSTP:
			_, _ = f.link.ask(wire.Request{Op: wire.Suspended})
		}
		lock.Unlock()
		if got == pid && (status.Exited() || status.Signaled()) {
			return status
		}
	}
}
