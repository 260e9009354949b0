package jail

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// launcher is a thread that is held to a grant, and forks one program. Until its
// listener is served it must not allocate: that can start the garbage
// collector, whose system calls the filter may send to the listener.
type launcher struct {
	grant uint64
	shows shows
	work  chan Program
	done  chan error

	ready    chan struct{} // closed once these are set
	listener int           // or -1
	err      error
}

// shows is what a command's filter shows the supervisor beyond the usual.
type shows struct{ allSignals, changes, reads bool }

// Spawn runs a program under a grant. A failure of the exec itself is an
// *fs.PathError.
func (c *Cell) Spawn(grant []*os.File, p Program) error {
	l, wanted := c.spare.Swap(nil), shows{p.AllSignals, p.Journal, p.Screened}
	if l == nil || l.grant != identify(grant) || l.shows != wanted {
		l.dismiss()
		l = c.newLauncher(grant, wanted)
	}
	// Confining a thread takes a third as long as a short program. So once a
	// script looks like a loop, the next thread is made while this program runs.
	const loop = 3
	if wait := p.Wait; c.layers.Namespaces && c.spawned.Add(1) >= loop {
		p.Wait = func(pid int) {
			next := c.newLauncher(grant, wanted)
			wait(pid)
			<-next.ready // it needs the grant's descriptors until then
			c.spare.Swap(next).dismiss()
		}
	}
	if <-l.ready; l.err == nil && l.listener >= 0 {
		listener := os.NewFile(uintptr(l.listener), "listener")
		// If the supervisor is killed, the program's calls then wait for the jail's end, and do not fail.
		defer listener.Close()
		l.listener, l.err = -1, p.Listen(listener)
	}
	if l.err != nil {
		l.dismiss()
		return l.err
	}
	l.work <- p
	return <-l.done
}

// identify returns the inode of a grant's mount namespace, or 0 for the read-only grant.
func identify(grant []*os.File) uint64 {
	var st unix.Stat_t
	if len(grant) > 0 {
		_ = unix.Fstat(int(grant[len(grant)-1].Fd()), &st) // it is open
	}
	return st.Ino
}

func (c *Cell) newLauncher(grant []*os.File, s shows) *launcher {
	l := &launcher{grant: identify(grant), shows: s, ready: make(chan struct{}), work: make(chan Program, 1), done: make(chan error, 1)}
	thread.Go(func() {
		l.listener, l.err = c.confineForProgram(grant, s)
		close(l.ready)
		if p, wanted := <-l.work; wanted {
			l.done <- fork(p)
		}
	})
	return l
}

// dismiss ends a launcher that will not be used.
func (l *launcher) dismiss() {
	if l == nil {
		return
	}
	if <-l.ready; l.listener >= 0 {
		unix.Close(l.listener)
	}
	close(l.work)
}

func (c *Cell) confineForProgram(grant []*os.File, s shows) (listener int, err error) {
	// Where Landlock confines signals, those for later processes need not wait for
	// the supervisor: a signal that arrived meanwhile would fail them with EINTR.
	// This thread lies in the command's domain, so its own id must not pass.
	signalsUpTo := seccomp.AllSignals
	if !s.allSignals && c.layers.Landlock >= signalABI {
		signalsUpTo = max(unix.Gettid(), lastProcessID())
	}
	if err := c.confine(grant); err != nil {
		return -1, fmt.Errorf("entering the grant: %w", err)
	}
	if !c.layers.Seccomp {
		return -1, nil
	}
	filter := c.layers.filter()
	filter.Network, filter.Journal, filter.Reads = c.layers.Proxy, s.changes, s.reads
	filter.HostProc = c.layers.HostProc && len(grant) == 0 // it is too slow for a build, and ps only reads
	filter.SignalsUpTo = signalsUpTo
	return seccomp.LoadCommand(filter)
}

// lastProcessID returns the id that the jail has given out last, or 0.
func lastProcessID() (id int) {
	fd, err := unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	line := make([]byte, 128)
	n, _ := unix.Read(fd, line)
	line = bytes.TrimSpace(line[:max(n, 0)])
	id, _ = strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1:]))
	return id
}

func fork(p Program) error {
	unix.Umask(p.Umask)
	pid, err := syscall.ForkExec(p.Path, p.Args, p.Attr)
	if err != nil {
		return &fs.PathError{Op: "exec", Path: p.Path, Err: err}
	}
	p.Wait(pid)
	return nil
}
