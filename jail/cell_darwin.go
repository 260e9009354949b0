package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
)

// Cell is a jail from the inside. The worker's own profile holds whatever it starts or opens.
type Cell struct {
	umask sync.Mutex // which is the whole process's
}

func Enter([]string) (*Cell, *wire.Conn, error) {
	conn, err := inherit()
	return &Cell{}, conn, err
}

// Attach refuses inside a jail, where no call leads to the supervisor and no second profile can be had.
func Attach() (*Cell, *wire.Conn, error) {
	if os.Getenv("UA_SCRATCH") != "" {
		return nil, nil, errors.New("on macOS ua cannot start inside its own jail; use /bin/bash there")
	}
	return nil, nil, nil
}

func (c *Cell) Spawn(_ []*os.File, p Program) error {
	fds, err := kernel.Socketpair()
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "watch"), os.NewFile(uintptr(fds[1]), "watch")
	defer ours.Close()
	// Ours stays open until the answer: macOS can collect a socket that only a message refers to.
	defer theirs.Close()
	if err := p.Listen(theirs); err != nil {
		return err
	}
	var plain, own string
	patience := unix.Timeval{Sec: 30}
	if err = unix.SetsockoptTimeval(fds[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, &patience); err == nil {
		_, err = fmt.Fscanln(ours, &plain, &own)
	}
	if err != nil {
		return fmt.Errorf("the supervisor does not watch the command: %v", err) //nolint:errorlint // it must not pass for a failed exec
	}
	attr := *p.Attr
	attr.Env = slices.Clone(attr.Env)
	for i, variable := range attr.Env {
		if name, value, _ := strings.Cut(variable, "="); value == plain {
			attr.Env[i] = name + "=" + own
		}
	}
	restore := c.setUmask(p.Umask)
	pid, err := syscall.ForkExec(p.Path, p.Args, &attr)
	restore()
	if err != nil {
		return &fs.PathError{Op: "exec", Path: p.Path, Err: err}
	}
	fmt.Fprintln(ours, pid)
	p.Wait(pid)
	return nil
}

func (c *Cell) setUmask(mask int) (restore func()) {
	c.umask.Lock()
	old := unix.Umask(mask)
	return func() {
		unix.Umask(old)
		c.umask.Unlock()
	}
}

func (c *Cell) Open(_ []*os.File, path string, _ bool, flags int, umask int) (*os.File, error) {
	if _, err := os.Stat(path); err != nil { // a FIFO would keep the lock
		defer c.setUmask(umask)()
	}
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, uint32(0o666&^umask))
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
