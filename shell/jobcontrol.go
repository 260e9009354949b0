package shell

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/kernel"
)

// tty is the terminal of an interactive shell, which it lends to one job at a time.
type tty struct {
	fd    int
	modes atomic.Pointer[unix.Termios] // as they were when the line began
}

// controlledTTY returns nil unless the shell is in the foreground of its standard input.
func controlledTTY() *tty {
	if group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		return nil
	}
	return &tty{fd: 0}
}

func (t *tty) currentModes() *unix.Termios {
	modes, _ := unix.IoctlGetTermios(t.fd, kernel.GetModes)
	return modes
}

// give puts a process group in the foreground, and sets the modes unless they are nil.
func (t *tty) give(group int, modes *unix.Termios) {
	// From the background these calls would stop the shell. Ignoring the
	// signal instead would pass on to its programs.
	_ = kernel.WithBlocked(1<<(unix.SIGTTOU-1), func() error {
		// Each fails only if the terminal or the group is gone.
		_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group)
		if modes != nil {
			_ = unix.IoctlSetTermios(t.fd, kernel.SetModes, modes)
		}
		return nil
	})
}

// reclaim takes the terminal back. A program that ended by itself keeps its modes, as stty must.
func (t *tty) reclaim(restore bool) {
	var modes *unix.Termios
	if restore {
		modes = t.modes.Load()
	}
	t.give(unix.Getpgrp(), modes)
}

// statusSuspended is that of a command that Ctrl-Z stopped.
const statusSuspended = 128 + int(unix.SIGTSTP)

// untilSuspended runs a program of the foreground line. If Ctrl-Z stops it, it
// becomes a job with the rest of its pipeline, and the line ends there.
func (f *frame) untilSuspended(j *job, suspendable bool, toEnd func() error) error {
	if !suspendable {
		j.pinned.Add(1)
		defer j.pinned.Add(-1)
	}
	sc, ended := scriptOf(f.ctx), make(chan error, 1)
	j.mu.Lock()
	halted := j.halted
	j.mu.Unlock()
	sc.programs.Go(func() {
		err := toEnd()
		j.mu.Lock()
		j.status = statusOf(err)
		j.mu.Unlock()
		ended <- err
	})
	select {
	case err := <-ended:
		return err
	case <-halted:
	}
	sc.suspend.Do(func() {
		j.owner = f.runner
		f.jobs.add(j)
		j.mu.Lock()
		j.identify(j.group)
		j.mu.Unlock()
		sc.cancel(ending{status: statusSuspended, spares: true})
		go func() {
			sc.programs.Wait()
			close(j.done)
		}()
	})
	return interp.ExitStatus(statusSuspended)
}

// resume is fg and bg.
func (f *frame) resume(name string, args []string) error {
	if f.tty == nil || !f.top() {
		return f.fail(1, "%s: no job control", name)
	}
	spec := "%%"
	if len(args) > 0 {
		spec = "%" + strings.TrimPrefix(args[0], "%")
	}
	j := f.findJob(spec)
	if j == nil {
		return f.fail(1, "%s: %s: no such job", name, strings.Replace(spec, "%%", "current", 1))
	} else if j.ended() {
		return f.fail(1, "%s: job has terminated", name)
	}
	f.jobs.makeCurrent(j)
	if name == "bg" {
		fmt.Fprintf(f.hc.Stdout, "[%d]+ %s &\n", j.number, j.text)
		_ = j.signal(unix.SIGCONT)
		j.reported = j.state()
		return nil
	}
	fmt.Fprintln(f.hc.Stdout, j.text)
	j.mu.Lock()
	if j.foreground = true; j.group != 0 {
		f.tty.give(j.group, j.modes)
	}
	j.mu.Unlock()
	_ = j.signal(unix.SIGCONT)
	j.mu.Lock()
	halted := j.halted
	j.mu.Unlock()
	select {
	case <-halted:
		j.reported = ""
		scriptOf(f.ctx).cancel(ending{status: statusSuspended, spares: true})
		return interp.ExitStatus(statusSuspended)
	case <-f.ctx.Done(): // Ctrl-C came before the job had the terminal
		_ = j.signal(unix.SIGINT)
		select {
		case <-j.done:
			f.jobs.hide(j)
		case <-time.After(time.Second): // it withstands the signal, and goes on as a job
		}
		return f.ctx.Err()
	case <-j.done:
	}
	f.jobs.hide(j)
	if j.status == 128+int(unix.SIGINT) {
		scriptOf(f.ctx).cancel(bySignal(unix.SIGINT))
	}
	return exitStatus(j.status)
}

// announce prints a new job's number, and its process id if that comes soon.
func (f *frame) announce(j *job) {
	j.reported = "Running"
	select {
	case <-j.known:
		if j.id > 0 && j.id < firstMadeUpID {
			fmt.Fprintf(os.Stderr, "[%d] %d\n", j.number, j.id)
			return
		}
	case <-time.After(time.Second / 4):
	}
	fmt.Fprintf(os.Stderr, "[%d]\n", j.number)
}

// reportJobs tells, before a prompt, of the jobs that have stopped or ended.
func (f *frame) reportJobs() {
	list := f.jobs.of(f.r)
	for _, j := range list {
		if state := j.state(); state != j.reported && state != "Running" {
			fmt.Fprint(os.Stderr, f.describe(j, list, ""))
		}
	}
}

// warnOfStoppedJobs keeps a first exit from ending an editor with unsaved work.
func (f *frame) warnOfStoppedJobs() bool {
	stopped := f.jobs.find(func(j *job) bool { return !j.hidden && j.state() == "Stopped" })
	if f.tty == nil || stopped == nil || f.warnedAt != 0 && f.prompts <= f.warnedAt+1 {
		return false
	}
	f.warnedAt = f.prompts
	fmt.Fprintln(os.Stderr, "There are stopped jobs.")
	return true
}

// isFatal tells whether a signal ends a shell that has no trap for it.
func isFatal(sig syscall.Signal) bool {
	switch sig {
	case 0, unix.SIGCHLD, unix.SIGCONT, unix.SIGURG, unix.SIGWINCH, unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		return false
	}
	return true
}
