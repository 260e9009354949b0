// Package terminaltest plays the user at a real pty, for tests.
package terminaltest

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// patience is generous because it is spent only on failures.
const patience = 30 * time.Second

// User types at a pty of 80 columns and 24 rows, and reads what it shows.
type User struct {
	// TTY is the program's end.
	TTY *os.File

	t      testing.TB
	master *os.File
	mu     sync.Mutex
	shown  []byte
	seen   int // how much of shown Expect has passed
}

// New opens a pty that lasts until the test ends.
func New(t testing.TB) *User {
	t.Helper()
	opened, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	// Only a descriptor that does not block can be closed during a read.
	fd, err := unix.FcntlInt(opened.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		t.Fatal(err)
	}
	u := &User{TTY: tty, t: t, master: os.NewFile(uintptr(fd), "master")}
	t.Cleanup(func() {
		u.HangUp()
		tty.Close()
	})
	u.Resize(80, 24)
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := u.master.Read(buf)
			if err != nil {
				return
			}
			u.mu.Lock()
			u.shown = append(u.shown, buf[:n]...)
			u.mu.Unlock()
		}
	}()
	return u
}

// Start runs cmd in a new session that the pty controls. The pty is also each
// standard stream that cmd has not set.
func (u *User) Start(cmd *exec.Cmd) {
	u.t.Helper()
	if cmd.Stdin == nil {
		cmd.Stdin = u.TTY
	}
	if cmd.Stdout == nil {
		cmd.Stdout = u.TTY
	}
	cmd.Stderr = u.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: unix.Stderr}
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually ended
		_ = cmd.Wait()
	})
}

// Type sends keys in one write.
func (u *User) Type(keys string) {
	u.t.Helper()
	if _, err := u.master.WriteString(keys); err != nil {
		u.t.Fatal(err)
	}
}

// Expect waits for text, and returns what came between the last text expected
// and this one.
func (u *User) Expect(text string) (before string) {
	u.t.Helper()
	u.Until("output "+text, func() (found bool) {
		u.mu.Lock()
		defer u.mu.Unlock()
		if before, _, found = strings.Cut(string(u.shown[u.seen:]), text); found {
			u.seen += len(before) + len(text)
		}
		return found
	})
	return before
}

// Until waits for a condition.
func (u *User) Until(what string, holds func() bool) {
	u.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			shown := u.Shown()
			u.t.Fatalf("waited in vain for %q; the terminal last got %q", what, shown[max(0, len(shown)-3000):])
		}
	}
}

// Shown returns all output so far.
func (u *User) Shown() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return string(u.shown)
}

// Modes returns the terminal's modes.
func (u *User) Modes() unix.Termios {
	u.t.Helper()
	m, err := unix.IoctlGetTermios(int(u.TTY.Fd()), kernel.GetModes)
	if err != nil {
		u.t.Fatal(err)
	}
	return *m
}

// SetModes changes them, as another program would.
func (u *User) SetModes(m unix.Termios) {
	u.t.Helper()
	if err := unix.IoctlSetTermios(int(u.TTY.Fd()), kernel.SetModes, &m); err != nil {
		u.t.Fatal(err)
	}
}

// Resize changes the window's size.
func (u *User) Resize(columns, rows uint16) {
	u.t.Helper()
	if err := unix.IoctlSetWinsize(int(u.TTY.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows}); err != nil {
		u.t.Fatal(err)
	}
}

// HangUp closes the window.
func (u *User) HangUp() { u.master.Close() }
