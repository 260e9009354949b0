package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/jail"
)

// supervise starts the tool, and stands in for it before the user's shell until it ends.
func (t *toolRun) supervise(held *jail.HeldTool) (Exit, error) {
	signals := make(chan os.Signal, 8)
	// At Ctrl-Z ua stops only after the tool, which would else read keys meant for the user's shell.
	t.s.catch(signals, shellSignals...)
	t.jail.JudgeFiles(t.fileJudge())
	err := held.Start(jail.ToolWatcher{
		Violation: t.violation, Dial: t.dial, Exec: t.exec, Denied: t.denied, Check: t.check, Replaced: t.copyOut, Changing: t.recordEdits(),
	})
	first := t.first.Load()
	if err != nil || first == nil {
		return Exit{}, errors.Join(errors.New("the tool did not start"), err)
	}
	go func() {
		for sig := range signals {
			// The terminal sends these to the tool too, and some tools quit at the second.
			if typed := sig == unix.SIGINT || sig == unix.SIGQUIT || sig == unix.SIGTSTP; !typed || !t.s.terminal.InForeground() {
				_ = first.Signal(sig) // it may have ended
			}
		}
	}()
	for {
		status, err := held.Wait()
		switch {
		case err != nil:
			return Exit{}, err
		case status.Signaled():
			return Exit{Status: 128 + int(status.Signal()), Signal: status.Signal()}, nil
		case status.Exited():
			return Exit{Status: status.ExitStatus()}, nil
		case t.s.terminal != nil && isStopped(first.Pid):
			// A tool that suspends itself cannot signal ua, whose stop the user's shell waits for.
			t.s.terminal.Suspend()
			_ = first.Signal(unix.SIGCONT)
		}
	}
}

func isStopped(pid int) bool {
	p, _ := kernel.ProcessOf(pid)
	return p.Stopped
}

// parentOf is 0 for a process that has gone.
func parentOf(pid int) int {
	p, _ := kernel.ProcessOf(pid)
	return p.Parent
}

// isTool tells the tool's own processes from its hooks and MCP servers.
func (t *toolRun) isTool(pid int) bool {
	if first := t.first.Load(); !t.plan.Known || first != nil && first.Pid == pid {
		return true
	}
	exe, err := kernel.ExecutableOf(pid)
	// In doubt its shells go to the commands' jail.
	return err != nil || t.plan.Runs(exe, procList(pid, "cmdline"))
}

// notStarted reports a program that was not found or cannot run, with a shell's status for that.
func notStarted(name string, err error) Exit {
	exit := Exit{Status: 126}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		exit.Status = 127
	}
	if failure, ok := errors.AsType[*exec.Error](err); ok {
		err = failure.Err
	}
	say(os.Stderr, fmt.Sprintf("cannot run %s: %v", name, err))
	return exit
}
