package supervisor

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
)

// Script is what a shell is to run: Text, or the contents of File, or else the
// standard input.
type Script struct {
	Text *string
	File string
}

// Exit is how a shell ended.
type Exit struct {
	Status int
	Signal syscall.Signal // it ended the shell, so it should end ua too
	// Typed tells that the user typed the signal to the jail's terminal, so
	// that the rest of ua's process group did not get it.
	Typed bool
}

// shellSignals are passed on to a shell.
var shellSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// Shell runs a shell in the jail, on ua's own streams, until it ends.
func (s *Session) Shell(setup wire.Setup, script Script) (Exit, error) {
	signals := make(chan os.Signal, 8)
	s.catch(signals, shellSignals...)
	streams, err := s.standardStreams()
	if err == nil {
		streams, err = s.overhear(streams)
	}
	if err != nil {
		return Exit{}, err
	}
	s.reader = setup.Kind == wire.OneScript && s.onlyReads(script)
	w, err := s.startShell(setup, streams, "shell")
	if err != nil {
		return Exit{}, err
	}
	for _, notice := range s.notices() {
		say(s.remarks, notice)
	}
	var last atomic.Int32
	go s.forward(signals, w, &last)
	var text string
	if setup.Kind == wire.OneScript {
		if text, err = script.Read(s.openScript); err != nil {
			say(s.remarks, err.Error())
			return Exit{Status: ReadStatus(err)}, nil
		}
	}
	report := w.drive(setup.Kind, text)
	if report.Vacant {
		s.jail().Vacated()
	}
	if report.Jobs && s.jail().Layers().Confines() {
		say(s.remarks, "ended the background jobs: they do not outlive the call")
	}
	exit := Exit{Status: report.Status, Signal: syscall.Signal(report.Signal)}
	exit.Typed = exit.Signal == unix.SIGINT && last.Load() != int32(unix.SIGINT) && s.relay != nil && s.relay.Interrupted()
	return exit, nil
}

// Read returns the script's text.
func (script Script) Read(open func(path string) (*os.File, error)) (string, error) {
	if script.Text != nil {
		return *script.Text, nil
	}
	f := os.Stdin
	if script.File != "" {
		var err error
		if f, err = open(script.File); err != nil {
			return "", err
		}
		defer f.Close()
	}
	text, err := io.ReadAll(io.LimitReader(f, wire.MaxScriptRead))
	return string(text), err
}

// ReadStatus is bash's exit status for a script that it cannot read.
func ReadStatus(err error) int {
	if errors.Is(err, os.ErrNotExist) {
		return 127
	}
	return 126
}

// openScript opens a script that the user named. One where commands can write
// is opened as the jail sees it, in case they made it a link to a secret.
func (s *Session) openScript(name string) (*os.File, error) {
	path := fspath.Join(s.dir, name)
	if !s.jail().Exposes(path) {
		return os.Open(name)
	}
	return s.jail().Files().Open(path)
}

// catch takes over signals, but for those that ua was started with ignored.
func (s *Session) catch(into chan os.Signal, signals ...os.Signal) {
	if signals = slices.Clone(signals); s.terminal != nil {
		signals = append(signals, unix.SIGTSTP)
	}
	signal.Notify(into, slices.DeleteFunc(signals, signal.Ignored)...)
}

// forward passes ua's signals on to the shell.
func (s *Session) forward(signals <-chan os.Signal, w *worker, last *atomic.Int32) {
	for received := range signals {
		sig := received.(syscall.Signal)
		if sig == unix.SIGTSTP {
			s.suspend()
			continue
		}
		last.Store(int32(sig))
		s.signal(w, sig)
	}
}

func (s *Session) signal(w *worker, sig syscall.Signal) {
	_ = w.conn.Send(wire.Order{Kind: wire.Signal, Signal: int(sig)}) // the shell may have ended
	if sig == unix.SIGINT || sig == unix.SIGTERM || sig == unix.SIGHUP {
		s.asker.cancel()
	}
}

// suspend stops the jail and ua together, until the user's shell continues ua.
func (s *Session) suspend() {
	defer s.jail().Freeze()()
	s.terminal.Suspend()
}
