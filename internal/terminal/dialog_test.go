package terminal

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/terminal/terminaltest"
)

// openDialog returns a Dialog over a relay whose jail has written output.
func openDialog(t *testing.T, u *terminaltest.User, output string) (*Relay, *Dialog) {
	t.Helper()
	term := &Terminal{fd: int(u.TTY.Fd()), stdin: true, stdout: true, turn: make(chan struct{}, 1)}
	term.free = sync.NewCond(&term.mu)
	r, err := term.Relay()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	write(t, r.Slave(), output)
	d, err := term.Dialog(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	return r, d
}

func write(t *testing.T, w io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(w, text); err != nil {
		t.Error(err)
	}
}

func TestDialogHasTheTerminalToItself(t *testing.T) {
	u := terminaltest.New(t)
	r, d := openDialog(t, u, "before\x1b[?25l\x1b[?2004h")
	expectExactly(t, u, "before\x1b[?25l\x1b[?2004h", clearTheWay)

	write(t, r.Slave(), "jail")
	var other sync.WaitGroup
	other.Go(func() { write(t, r.t.Output(u.TTY), "\x1b]0;title\aother") })
	u.Type("y\rafter\r")
	if key, err := d.ReadKey(); key.Typed != 'y' || err != nil {
		t.Errorf("read %+v, %v", key, err)
	}
	d.Discard("es\r\n")
	write(t, d, "answered")
	d.Close()
	other.Wait()

	expectExactly(t, u, "", "answered\x1b[?25l")
	u.Expect("jail")
	if before := u.Expect("other"); strings.Contains(before, "title") {
		t.Errorf("Output let %q pass", before)
	}
	buf := make([]byte, 100)
	if n, err := r.Slave().Read(buf); string(buf[:n]) != "after\n" {
		t.Errorf("the jail read %q, %v", buf[:n], err)
	}
}

func TestClosingTheRelayEndsADialog(t *testing.T) {
	u := terminaltest.New(t)
	cooked := u.Modes()
	r, d := openDialog(t, u, "")
	write(t, r.Slave(), "held")
	var closers sync.WaitGroup
	closers.Go(r.Close)
	closers.Go(r.Close)
	if _, err := d.ReadKey(); !errors.Is(err, ErrLost) {
		t.Errorf("ReadKey failed with %v", err)
	}
	d.Close()
	closers.Wait()
	u.Expect("held")
	expectModes(t, u, cooked)
}

func TestDialogSeesAHangUp(t *testing.T) {
	u := terminaltest.New(t)
	_, d := openDialog(t, u, "")
	defer d.Close()
	u.HangUp()
	if _, err := d.ReadKey(); !errors.Is(err, ErrLost) {
		t.Errorf("ReadKey failed with %v", err)
	}
}

func TestDialogLocksOtherProcessesOut(t *testing.T) {
	u := terminaltest.New(t)
	_, d := openDialog(t, u, "")
	lock := func() error { return unix.Flock(int(u.TTY.Fd()), unix.LOCK_EX|unix.LOCK_NB) }
	if lock() == nil {
		t.Error("the device is not locked")
	}
	d.Close()
	if err := lock(); err != nil {
		t.Errorf("after Close: %v", err)
	}
}

func TestOutputLeavesFilesAlone(t *testing.T) {
	r, d := openDialog(t, terminaltest.New(t), "")
	d.Close()
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	const data = "\x00\xff\x1b]0;x\a"
	write(t, r.t.Output(to), data)
	to.Close()
	if got, _ := io.ReadAll(from); string(got) != data {
		t.Errorf("the pipe got %q", got)
	}
}
