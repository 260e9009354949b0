package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/llm"
)

// pilot is a shell while a model drives it.
type pilot struct {
	s    *Session
	w    *worker
	quit bool
	// capture passes the shell's output on until drain is called.
	capture func(to io.Writer) (drain func())
	// replace starts a new shell in place of one that ended with this report.
	replace func(last wire.Request) (*worker, error)
}

// Exec carries out an instruction with a model and returns ua's exit status.
func (s *Session) Exec(instruction string, input io.Reader, asJSON bool) (int, error) {
	stdout, stderr := s.terminal.Output(os.Stdout), s.terminal.Output(os.Stderr)
	warn := func(text string) { say(stderr, text) }
	s.changed = newChanged()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	model, err := s.connect(ctx, warn)
	if err != nil {
		return StatusFailed, err
	}
	a, err := s.newPilot()
	if err != nil {
		return StatusFailed, err
	}
	for _, notice := range s.notices() {
		warn(notice)
	}
	interrupts, ended := s.watchSignals(cancel)
	defer context.AfterFunc(s.lifetime(), cancel)()
	status, err := model.Run(ctx, llm.Task{
		Instruction: instruction, Input: input,
		Surroundings: s.surroundings("The shell starts in " + s.dir + ". Its standard input is empty and it has no terminal."),
		Propose:      a.propose, Redactor: s.redactor, Log: s.record,
		Interrupts: interrupts, Stdout: stdout, Stderr: stderr, JSON: asJSON,
	})
	select {
	case sig := <-ended:
		return 128 + int(sig), nil
	case <-s.lifetime().Done():
		if !s.limited.toldOfEnd.Load() {
			warn(s.sessionLimit().report(s, audit.Event{Type: audit.Violation}, "stopped the instruction"))
		}
		return statusTimedOut, nil
	default:
		return status, err
	}
}

// connect prepares the model, and the redactor for what goes to it.
func (s *Session) connect(ctx context.Context, warn func(string)) (*llm.Model, error) {
	if c := s.Config; c.Shared && c.LLM.APIKeyCmd != "" {
		warn(fmt.Sprintf("%s holds api_key_cmd and is readable by others; run: chmod 600 %s", c.File, c.File))
	}
	settings := llm.Settings(s.Config.LLM)
	settings.TokenBudget = s.tokenBudget()
	model, err := llm.Connect(ctx, settings, warn, append(s.spec().Writable, s.workspace)...)
	if err == nil {
		s.readyForModel()
	}
	return model, err
}

// watchSignals gives Ctrl-C to the model loop and ends it on a hang-up or SIGTERM.
func (s *Session) watchSignals(end func()) (<-chan os.Signal, <-chan unix.Signal) {
	signals, interrupts, ended := make(chan os.Signal, 8), make(chan os.Signal, 2), make(chan unix.Signal, 1)
	s.catch(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	go func() {
		for sig := range signals {
			switch sig {
			case unix.SIGTSTP:
				s.suspend()
				continue
			case unix.SIGINT:
				offer(interrupts, sig)
			default:
				offer(ended, sig.(unix.Signal))
				end()
			}
			s.asker.cancel()
		}
	}()
	return interrupts, ended
}

func offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}

// newPilot starts a shell for a model alone. Its output is one pipe that lasts
// between commands, as a terminal would, so a job's output is not lost.
func (s *Session) newPilot() (*pilot, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	start := func() (*worker, error) {
		return s.startShell(wire.Setup{Kind: wire.Driven, Name: "ua"}, [3]*os.File{null, to, to}, "")
	}
	a := &pilot{
		s:       s,
		capture: func(output io.Writer) func() { return copyOutput(output, from) },
		replace: func(wire.Request) (*worker, error) { return s.startAgain(start) },
	}
	a.w, err = start()
	return a, err
}

// startAgain starts a shell in a new jail, since a jail ends with its shell.
func (s *Session) startAgain(start func() (*worker, error)) (*worker, error) {
	s.closeJail()
	if err := s.startJail(); err != nil {
		return nil, err
	}
	return start()
}

func (a *pilot) propose(ctx context.Context, model string, iteration int, commands []string) ([]llm.Step, error) {
	if a.quit {
		return nil, llm.ErrQuit
	}
	defer context.AfterFunc(ctx, a.s.asker.cancel)()
	steps := make([]llm.Step, len(commands))
	for i, p := range a.w.propose(commands, model, iteration) {
		steps[i].Command = p.run.script
		switch no := p.refusal; {
		case no == nil:
			steps[i].Run = func(ctx context.Context, output io.Writer) (llm.Result, error) { return a.run(ctx, p.run, output) }
		case no.status == StatusFailed:
			return nil, errors.New(no.message)
		case no.quits:
			return nil, llm.ErrQuit
		case no.status == StatusRefused:
			steps[i].Refusal = no.why
		default: // a syntax error is the command's failure and no refusal
			steps[i].Run = func(_ context.Context, output io.Writer) (llm.Result, error) {
				say(output, no.message)
				return llm.Result{Status: no.status}, nil
			}
		}
	}
	return steps, nil
}

func (a *pilot) run(ctx context.Context, r *run, output io.Writer) (llm.Result, error) {
	if a.quit {
		return llm.Result{}, llm.ErrQuit
	}
	w := a.w
	if r.w != w {
		return llm.Result{Status: StatusFailed, Note: "The command did not run, because the shell was restarted before it."}, nil
	}
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { r.interrupt(done) })
	if clock, ok := output.(interface{ Pause() func() }); ok {
		r.pause = clock.Pause
	}
	drain := a.capture(output)
	report, o := r.execute()
	close(done)
	if !stop() {
		r.noteModelTimeout(context.Cause(ctx))
	}
	drain()
	result := llm.Result{Status: report.Status, Network: o.network, Private: o.private}
	switch no := o.refusal; {
	case no != nil && no.status == StatusFailed:
		return result, errors.New(no.message)
	case no != nil && no.quits && ctx.Err() == nil:
		a.quit = true
		return result, llm.ErrQuit
	case no != nil:
		result.Refusal = no.message
	case o.skipped:
		result.Refusal = "the user skipped a part of it"
	}
	if report.Op == wire.Done || a.s.lifetime().Err() != nil && a.s.relay == nil {
		return result, nil
	}
	result.Note = "The shell ended and a new one was started, so the directory, variables and jobs are reset."
	next, err := a.replace(report)
	if err == nil {
		a.w = next
	}
	return result, err
}

// copyOutput passes a pipe's contents on until drain is called, which delivers
// what is in it by then.
func copyOutput(to io.Writer, from *os.File) (drain func()) {
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(to, from) // it ends at the deadline
	}()
	return func() {
		_ = from.SetReadDeadline(time.Now())
		<-copied
		_ = from.SetReadDeadline(time.Time{})
		var pending int
		if raw, err := from.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { pending, _ = unix.IoctlGetInt(int(fd), unreadBytes) })
		}
		_, _ = io.CopyN(to, from, int64(pending))
	}
}

// surroundings tells the model where it is and what it cannot see.
func (s *Session) surroundings(shell string) string {
	lines := []string{shell}
	if s.workspace != "" {
		lines = append(lines, "The workspace is "+s.workspace+".")
	}
	switch {
	case s.mode() == jail.Off:
		return strings.Join(append(lines, "The jail is off: commands act on the real machine with the user's rights."), "\n")
	case s.Host:
		lines = append(lines, "The jail shows the machine's real mounts and processes, read-only, so df, du and ps describe the machine. "+
			"It hides keys and credentials, the real /dev and /run, and has a /tmp of its own; the machine's is at /run/ua/host-tmp.")
	default:
		lines = append(lines, "The jail shows the workspace, system directories and toolchains. It hides the rest of the home directory, "+
			"other projects, keys and credentials, and the machine's processes and mounts, so df, du and ps do not describe the machine. "+
			"For questions about the machine the user must run `ua exec --host`.")
	}
	return strings.Join(append(lines,
		"Only the workspace, /tmp and $UA_SCRATCH are writable. Secret environment variables are removed. Package managers reach their registries, network commands such as curl and git reach only allowed hosts, and other programs only the jail's own loopback. Sudo gives no privilege.",
		"A file that the jail hides looks missing or unreadable: do not recreate it, and do not try to get around the jail."), "\n")
}
