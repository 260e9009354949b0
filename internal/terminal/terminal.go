// Package terminal stands between the jail and the user's terminal. The jail
// gets a pty of its own and never a descriptor of the user's, its output
// passes an allow list of sequences, and while a Dialog is open it can neither
// draw nor read keys.
//
// It trusts the kernel and the terminal, which it takes to speak UTF-8. It
// trusts no output, and no input to be a key until it has been decoded.
package terminal

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

var (
	// ErrBackground tells that another job has the terminal.
	ErrBackground = errors.New("not in the terminal's foreground")
	// ErrLost tells that the terminal hung up or is being given back.
	ErrLost = errors.New("the terminal is gone")
)

// tick is how often we look for what no event announces: a change of modes or
// of the foreground job.
const tick = 50 * time.Millisecond

// Terminal is the user's terminal. A process needs only one.
type Terminal struct {
	fd            int
	stdin, stdout bool          // whether that stream is this terminal
	turn          chan struct{} // held by the open Dialog

	mu       sync.Mutex    // guards the rest, the relay's state and every write
	free     *sync.Cond    // signalled when asking ends
	asking   bool          // a Dialog is open
	saved    *unix.Termios // the modes to go back to; nil unless we made it raw
	relay    *Relay
	screen   screenModes
	restorer *restorer // nil unless one runs
}

// Open returns the user's terminal, or nil if there is none. That is the
// controlling terminal, unless the standard streams lead only to another one.
func Open() *Terminal {
	fd := openTerminal()
	if fd < 0 {
		return nil
	}
	t := &Terminal{
		fd:     fd,
		stdin:  sameTerminal(fd, unix.Stdin),
		stdout: sameTerminal(fd, unix.Stdout),
		turn:   make(chan struct{}, 1),
	}
	t.free = sync.NewCond(&t.mu)
	return t
}

// Is tells whether a descriptor leads to this terminal.
func (t *Terminal) Is(fd int) bool { return sameTerminal(t.fd, fd) }

// openTerminal opens the terminal anew where it can, because O_NONBLOCK on an
// inherited descriptor would reach every process that shares it.
func openTerminal() int {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_NONBLOCK | unix.O_CLOEXEC
	controlling, err := unix.Open("/dev/tty", flags, 0)
	if err != nil {
		controlling = -1
	}
	other := -1
	for _, stream := range []int{unix.Stdin, unix.Stderr, unix.Stdout} {
		if sameTerminal(controlling, stream) {
			return controlling
		}
		if _, err := getModes(stream); err == nil {
			other = stream
		}
	}
	if other < 0 {
		return controlling
	}
	if controlling >= 0 {
		unix.Close(controlling)
	}
	if fd, err := unix.Open(descriptorPath(other), flags, 0); err == nil {
		if sameTerminal(fd, other) {
			return fd
		}
		unix.Close(fd)
	}
	// After su, the device belongs to someone else.
	fd, err := duplicate(other)
	if err != nil {
		return -1
	}
	return fd
}

func duplicate(fd int) (int, error) {
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
}

// Suspend stops our process group as Ctrl-Z would, with the terminal restored
// for as long as it is stopped. It returns when we are continued, or at once
// if the kernel discards the stop. It works while os/signal catches SIGTSTP,
// and does not notify it.
func (t *Terminal) Suspend() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.relay != nil && !t.asking {
		t.relay.flush()
	}
	t.restore()
	kernel.StopGroup()
	if t.relay != nil {
		t.relay.resume()
	}
}

// Ring rings the bell, if there is a terminal.
func (t *Terminal) Ring() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		_ = t.write([]byte("\a")) // fails only after a hang-up
	}
}

// InForeground tells whether the keys that send signals reach us.
func (t *Terminal) InForeground() bool {
	if t == nil {
		return false
	}
	group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// foreground reports whether we may read keys and set modes. Job control does
// not apply on a terminal that is not our controlling one.
func (t *Terminal) foreground() bool {
	group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// makeRaw makes sure that the terminal is raw, and returns the modes that it
// found. Canonical mode in place of ours means that a shell had the terminal
// while we were stopped, and then its modes are the ones to go back to.
func (t *Terminal) makeRaw() (*unix.Termios, error) {
	found, err := getModes(t.fd)
	if err != nil {
		return nil, ErrLost
	}
	if t.saved != nil && !canonical(found) {
		return found, nil
	}
	if err := setModes(t.fd, raw(*found)); err != nil {
		return nil, fmt.Errorf("setting the terminal's modes: %w", err)
	}
	t.saved = found
	t.tellRestorer()
	return found, nil
}

// restore undoes makeRaw. If the terminal was raw already, or has gone to
// another job, its modes are someone else's to restore.
func (t *Terminal) restore() {
	if t.saved != nil && raw(*t.saved) != *t.saved && t.foreground() {
		_ = setModes(t.fd, *t.saved) // fails only after a hang-up
	}
	t.saved = nil
	t.tellRestorer()
}

// raw leaves output processing on, so that the lines of other processes that
// share the terminal still begin at the margin.
func raw(m unix.Termios) unix.Termios {
	m.Iflag &^= unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	m.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	m.Cc[unix.VMIN], m.Cc[unix.VTIME] = 1, 0
	return m
}

func canonical(m *unix.Termios) bool { return m.Lflag&unix.ICANON != 0 }
func echoes(m *unix.Termios) bool    { return m.Lflag&unix.ECHO != 0 }
func addsCR(m *unix.Termios) bool    { return m.Oflag&unix.OPOST != 0 && m.Oflag&unix.ONLCR != 0 }

// write shows p, whose lines already end as they should on the wire.
func (t *Terminal) write(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if m, err := getModes(t.fd); err == nil && addsCR(m) {
		lf, crlf := []byte("\n"), []byte("\r\n")
		if t.saved != nil && bytes.Count(p, lf) > bytes.Count(p, crlf) && t.foreground() {
			// To a full-screen program a bare LF means "down, in this column".
			verbatim := *m
			verbatim.Oflag &^= unix.OPOST
			_ = setModes(t.fd, verbatim) // a hang-up shows in the write
			defer func() { _ = setModes(t.fd, *m) }()
		} else {
			p = bytes.ReplaceAll(p, crlf, lf)
		}
	}
	for len(p) > 0 {
		var n int
		err := withoutStops(func() (err error) {
			n, err = unix.Write(t.fd, p)
			return err
		})
		switch {
		case err == nil:
			p = p[n:]
		case transient(err):
			await(t.fd, unix.POLLOUT, time.Second)
		default:
			return ErrLost
		}
	}
	return nil
}

// read returns input that is waiting. With none, the error is transient; no
// bytes and no error is an EOF typed in canonical mode.
func (t *Terminal) read(p []byte) (n int, err error) {
	switch events := await(t.fd, unix.POLLIN, 0); {
	case events&hungUp != 0:
		return 0, ErrLost
	case events == 0:
		return 0, unix.EAGAIN
	}
	err = withoutStops(func() (err error) {
		n, err = unix.Read(t.fd, p)
		return err
	})
	switch {
	case err == nil || transient(err):
		return max(n, 0), err
	case !t.foreground():
		return 0, ErrBackground
	}
	return 0, ErrLost
}

const hungUp = unix.POLLHUP | unix.POLLERR | unix.POLLNVAL

// await returns the events that fd has within limit. A signal may cut it short.
func await(fd int, events int16, limit time.Duration) int16 {
	fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
	if _, err := kernel.Poll(fds, max(0, limit)); err != nil {
		return 0
	}
	return fds[0].Revents
}

func transient(err error) bool {
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)
}
