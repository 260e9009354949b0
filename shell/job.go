package shell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// job is programs that share a process group: those of a statement in the
// background, or under job control those that a line runs in the foreground.
type job struct {
	text    string
	owner   *interp.Runner
	program bool                    // it is one program, whose process id is its own
	cancel  context.CancelCauseFunc // stops its statement; nil for a suspended line
	done    chan struct{}
	// pinned counts the parts of a line that cannot be left stopped, because
	// they run in the shell itself.
	pinned atomic.Int32

	id    int // $!; set before known is closed
	known chan struct{}
	tell  sync.Once

	// The table's lock guards these.
	serial, number int
	hidden         bool   // waited for, reported or disowned
	reported       string // the last state shown

	mu         sync.Mutex
	status     int
	group      int // 0 while no program runs
	programs   int
	foreground bool
	stopped    bool
	halted     chan struct{} // closed while it is stopped
	modes      *unix.Termios // the terminal's, when it was stopped
}

// firstMadeUpID is above any process id. A job that is no process gets such a
// number, which only the shell's own wait and kill understand.
const firstMadeUpID = 1 << 22

func newJob(text string) *job {
	return &job{text: text, done: make(chan struct{}), known: make(chan struct{}), halted: make(chan struct{})}
}

type jobKey struct{}

// jobOf returns the background job that ctx belongs to, or nil.
func jobOf(ctx context.Context) *job {
	j, _ := ctx.Value(jobKey{}).(*job)
	return j
}

// jobForProgram returns nil if the program stays in the shell's process group.
// A job must not get the terminal's Ctrl-C, and a model's command must be
// stoppable with all that it has started.
func (f *frame) jobForProgram() *job {
	if j := jobOf(f.ctx); j != nil {
		return j
	} else if f.setup.Kind == wire.Driven {
		return newJob("")
	} else if f.tty != nil {
		return scriptOf(f.ctx).line
	}
	return nil
}

func (j *job) identify(id int) {
	j.tell.Do(func() {
		j.id = id
		close(j.known)
	})
}

// admit returns how a new program joins the job. No other joins or leaves
// until started is called, with the process id or 0.
func (j *job) admit(t *tty) (_ *syscall.SysProcAttr, started func(pid int)) {
	if j == nil {
		return nil, func(int) {}
	}
	j.mu.Lock()
	sys := &syscall.SysProcAttr{Setpgid: true, Pgid: j.group, Foreground: j.foreground && j.group == 0}
	if sys.Foreground {
		sys.Ctty = t.fd
	}
	return sys, func(pid int) {
		defer j.mu.Unlock()
		if pid != 0 {
			j.programs, j.group = j.programs+1, cmp.Or(j.group, pid)
		} else if sys.Foreground {
			t.reclaim(false)
		}
	}
}

// note takes in that one of the job's programs has stopped, gone on or ended. The caller holds the lock.
func (j *job) note(status syscall.WaitStatus, t *tty) {
	switch {
	case kernel.Continued(status):
		if j.stopped {
			j.stopped, j.halted = false, make(chan struct{})
		}
	case kernel.Stopped(status) && j.foreground && j.pinned.Load() > 0:
		signalAsShell(-j.group, unix.SIGCONT)
	case kernel.Stopped(status) && !j.stopped:
		if j.foreground {
			j.modes = t.currentModes()
			t.reclaim(true)
		}
		j.stopped, j.foreground = true, false
		close(j.halted)
	case !kernel.Stopped(status):
		if j.programs--; j.programs > 0 {
			return
		}
		if j.group = 0; j.foreground {
			t.reclaim(status.Signaled())
		}
	}
}

// signal sends a signal to the job's programs, and stops its statement if the signal would end a shell.
func (j *job) signal(sig syscall.Signal) error {
	select {
	case <-j.done:
		return unix.ESRCH
	default:
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cancel != nil && (!j.program || j.group == 0) && isFatal(sig) {
		j.cancel(ending{status: 128 + int(sig), spares: j.group != 0, send: sig})
	}
	if j.group == 0 {
		return nil
	}
	err := syscall.Kill(-j.group, sig)
	if j.stopped && (sig == unix.SIGCONT || isFatal(sig)) {
		j.stopped, j.halted = false, make(chan struct{})
		_ = syscall.Kill(-j.group, unix.SIGCONT)
	}
	return err
}

func (j *job) end(status int) {
	j.mu.Lock()
	j.status = status
	j.mu.Unlock()
	close(j.done)
}

// startJob runs the statement before a & in a subshell.
func (f *frame) startJob(text string, program bool) error {
	body := f.r.Funcs[dialect.JobBody]
	_ = f.hc.Builtin(f.ctx, []string{"unset", "-f", dialect.JobBody})
	// The job outlives the redirections around it, so it holds their files itself.
	stdin, stdout, stderr, held, err := f.holdStreams()
	if err != nil {
		return f.fail(1, "cannot start a job: %v", err)
	}
	r := f.r.Subshell()
	if err := interp.StdIO(stdin, stdout, stderr)(r); err != nil {
		return err
	}
	j := newJob(text)
	var ctx context.Context
	ctx, j.cancel = context.WithCancelCause(context.WithValue(context.WithoutCancel(f.ctx), jobKey{}, j))
	j.owner, j.program = f.r, program
	if program {
		ctx = context.WithValue(ctx, programKey{}, r)
	}
	serial := f.jobs.add(j)
	if !program {
		j.identify(firstMadeUpID + serial)
	}
	f.vars.put(lastJobVariable, strconv.Itoa(serial))
	f.jobs.running.Go(func() {
		status := statusOf(r.Run(ctx, body))
		if end, ok := errors.AsType[ending](context.Cause(ctx)); ok {
			status = end.status
		}
		wire.CloseAll(held)
		j.identify(firstMadeUpID + serial)
		j.end(status)
	})
	if f.tty != nil && f.top() {
		f.announce(j)
	}
	return nil
}

// programKey holds the subshell whose program gives its job an id. Programs in
// that command's substitutions run in other subshells.
type programKey struct{}

func (f *frame) noteStart(pid int) {
	if f.ctx.Value(programKey{}) == f.r {
		jobOf(f.ctx).identify(pid)
	}
}

// noteOpen keeps $! from waiting for a program that cannot start before another opens its pipe.
func (f *frame) noteOpen(path string) {
	if f.ctx.Value(programKey{}) != f.r {
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		jobOf(f.ctx).identify(0)
	}
}

func (f *frame) lastJobID() (string, error) {
	if pid, ofBash := strings.CutPrefix(f.vars.get(lastJobVariable), "="); ofBash {
		return pid, nil
	}
	j := f.jobs.find(func(j *job) bool { return strconv.Itoa(j.serial) == f.vars.get(lastJobVariable) })
	if j == nil {
		return "", nil
	}
	select {
	case <-j.known:
	case <-f.ctx.Done():
		return "", f.ctx.Err()
	}
	if j.id == 0 {
		return "", builtin.Unsupported("the process id of a job that waits on a named pipe")
	}
	return strconv.Itoa(j.id), nil
}
