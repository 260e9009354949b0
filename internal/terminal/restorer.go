package terminal

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// RestorerName is the name under which this program must call Restore.
const RestorerName = "ua-restorer"

// restorer is a process that outlives us, since nothing of ours runs after
// SIGKILL or after a panic in another goroutine.
type restorer struct {
	pipe *os.File
	told remedy
}

// remedy is what the terminal needs if we end now.
type remedy struct {
	Modes  *unix.Termios
	Screen []byte
}

// StartRestorer starts a process that restores the terminal if this one ends
// without Close. The program must call Restore when it is run as RestorerName.
func (r *Relay) StartRestorer() error {
	t := r.t
	fd, err := duplicate(t.fd)
	if err != nil {
		return err
	}
	tty := os.NewFile(uintptr(fd), "terminal")
	defer tty.Close()
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer from.Close()
	// In a session of its own, neither our signals nor job control reach it.
	cmd := &exec.Cmd{
		Path: kernel.Self(), Args: []string{RestorerName}, Env: []string{}, Dir: "/",
		Stdin: from, ExtraFiles: []*os.File{tty}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		to.Close()
		return err
	}
	go func() { _ = cmd.Wait() }() // it has nothing to report
	t.mu.Lock()
	defer t.mu.Unlock()
	t.restorer = &restorer{pipe: to}
	t.tellRestorer()
	return nil
}

func (t *Terminal) tellRestorer() {
	r := t.restorer
	if r == nil {
		return
	}
	if now := (remedy{t.saved, t.screen.undo()}); now.Modes != r.told.Modes || !bytes.Equal(now.Screen, r.told.Screen) {
		r.told = now
		_ = json.NewEncoder(r.pipe).Encode(now) // if it has gone, Close still restores
	}
}

func (r *restorer) dismiss() {
	if r != nil {
		r.pipe.Close()
	}
}

// Restore is the restorer. It waits for the process that started it to end, and
// does what that one left undone.
func Restore() error {
	const tty = 3
	var last remedy
	for told := json.NewDecoder(os.Stdin); ; {
		var next remedy
		if told.Decode(&next) != nil {
			break
		}
		last = next
	}
	// Modes other than ours are those of a shell that has taken over already.
	if now, err := getModes(tty); err == nil && last.Modes != nil {
		now.Oflag = last.Modes.Oflag // Terminal.write may have been under way
		if *now == raw(*last.Modes) {
			_ = setModes(tty, *last.Modes) // a hang-up shows in the write
		}
	}
	return (&Terminal{fd: tty}).write(last.Screen)
}
