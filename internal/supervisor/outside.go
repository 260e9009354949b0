package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/wire"
)

// outsideGrace is how long a command on the host has to end, as a stack of containers takes its time.
const outsideGrace = 15 * time.Second

// outing is a command that an outside rule lets run on the host, once.
type outing struct {
	path string
	args []string
	dir  os.FileInfo

	signals chan syscall.Signal
}

// planOuting makes sure that the host has the program and the directory that the question names.
func (s *Session) planOuting(request wire.Request) (*outing, error) {
	o := &outing{path: filepath.Clean(request.Path), args: request.Args, signals: make(chan syscall.Signal, 4)}
	_, err := s.sameOnHost(o.path)
	if err != nil || !filepath.IsAbs(o.path) || filepath.Base(o.path) != filepath.Base(o.args[0]) || !s.trusted.user.IsOwn(o.path) {
		return nil, fmt.Errorf("an outside rule matches it, but %s is not a program of the host's that commands cannot change. Give the installed program's full path", o.path)
	}
	if o.dir, err = s.sameOnHost(request.Dir); err != nil {
		return nil, fmt.Errorf("an outside rule matches it, but the host does not have the jail's %s. Run it from the workspace", request.Dir)
	}
	return o, nil
}

func (s *Session) sameOnHost(path string) (os.FileInfo, error) {
	inJail, err := s.jail().Files().Info(path)
	if err != nil {
		return nil, err
	}
	onHost, err := os.Stat(path)
	if err != nil || !os.SameFile(inJail, onHost) && !s.servedAsOnHost(path, onHost) {
		return nil, errors.Join(err, os.ErrNotExist)
	}
	return onHost, nil
}

// outingNotes are what a question says of it, beside its warning.
func (c *command) outingNotes() (notes []string) {
	if c.outing.Load() == nil {
		return nil
	}
	var dropped []string
	for _, variable := range c.env {
		if name, _, _ := strings.Cut(variable, "="); !matchesAny(passing, name) {
			dropped = append(dropped, name)
		}
	}
	note := "it runs " + c.program + " with your own environment, secrets included"
	if len(dropped) > 0 {
		note += ", and without the script's " + secrets.Shorten(strings.Join(dropped, ", "), 200)
	}
	return []string{note}
}

// goOutside runs a permitted command on the host, on the streams that the shell has sent.
func (w *worker) goOutside(request wire.Request, streams []*os.File) (reply wire.Order) {
	defer wire.CloseAll(streams)
	c := w.command(request.Command, false)
	if c == nil || len(streams) != 3 || c.outing.Load() == nil || c.wentOut.Swap(true) {
		return wire.Order{Status: StatusFailed}
	}
	status, err := c.runOutside(streams, request.Alone)
	if err != nil {
		return wire.Order{Status: StatusRefused, Message: remark(fmt.Sprintf("cannot run %s outside the jail: %v", quote(c.text), err))}
	}
	return wire.Order{Status: status}
}

func (c *command) runOutside(streams []*os.File, alone bool) (status int, err error) {
	s, o := c.run.w.s, c.outing.Load()
	// Held open, it cannot be swapped for a link.
	dir, err := os.OpenFile(c.dir, holdOnly|unix.O_DIRECTORY, 0)
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	if info, err := dir.Stat(); err != nil || !os.SameFile(info, o.dir) {
		return 0, fmt.Errorf("%s has been replaced since the question", c.dir)
	}
	user := s.trusted.user
	search := slices.DeleteFunc(filepath.SplitList(environ.Get(user.Env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) || !user.IsOwn(dir) })
	cmd := &exec.Cmd{
		Path: o.path, Args: slices.Concat([]string{o.path}, o.args[1:]), Dir: heldPath(dir),
		Env:   environ.Set(environ.Set(slices.Clone(user.Env), "PATH", strings.Join(search, ":")), "PWD", c.dir),
		Stdin: streams[0], Stdout: streams[1], Stderr: streams[2],
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	giveBack, err := c.lendTerminal(cmd, streams, alone)
	if err != nil {
		return 0, err
	}
	defer giveBack()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended, end := context.WithCancel(context.Background())
	defer end()
	go o.passSignals(c.run.w.alive, ended, cmd)
	_ = cmd.Wait() // the state says it
	if state := cmd.ProcessState.Sys().(syscall.WaitStatus); state.Signaled() {
		return 128 + int(state.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// lendTerminal gives the user's own terminal to a command that has the screen to
// itself, so that a password never passes through the jail. Any other has none,
// except that sudo gets it for a moment, to check the password in advance.
func (c *command) lendTerminal(cmd *exec.Cmd, streams []*os.File, alone bool) (giveBack func(), err error) {
	s := c.run.w.s
	onScreen := func(stream *os.File) bool { return term.IsTerminal(int(stream.Fd())) }
	alone = alone && onScreen(streams[1]) && onScreen(streams[2])
	if !s.terminal.InForeground() || !alone && c.name != "sudo" {
		return func() {}, nil
	}
	if c.run.pause != nil {
		defer c.run.pause()()
	}
	tty, giveBack, err := s.terminal.Lend(c.run.w.alive)
	if err != nil {
		return nil, err
	}
	if !alone {
		defer giveBack()
		check := &exec.Cmd{Path: cmd.Path, Args: []string{cmd.Path, "-v"}, Env: cmd.Env, Dir: "/", Stdin: tty, Stdout: tty, Stderr: tty}
		if check.Run() == nil {
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // sudo remembers by terminal
		}
		return func() {}, nil
	}
	if cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tty, tty, &(syscall.SysProcAttr{}); onScreen(streams[0]) {
		cmd.Stdin = tty
	}
	return giveBack, nil
}

// passSignals ends the command when its script is stopped or its shell has gone.
func (o *outing) passSignals(shell, ended context.Context, cmd *exec.Cmd) {
	grouped := cmd.SysProcAttr.Setsid || cmd.SysProcAttr.Setpgid
	send := func(signal syscall.Signal) {
		if grouped {
			_ = unix.Kill(-cmd.Process.Pid, signal) // it may have ended
		} else if signal != unix.SIGINT { // which it had from the terminal
			_ = cmd.Process.Signal(signal)
		}
	}
	select {
	case signal := <-o.signals:
		send(signal)
	case <-shell.Done():
		send(unix.SIGTERM)
	case <-ended.Done():
		return
	}
	select {
	case <-time.After(outsideGrace):
		send(unix.SIGKILL)
	case <-ended.Done():
	}
}
