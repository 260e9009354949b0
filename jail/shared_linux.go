package jail

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/wire"
)

// Share makes a jail for many calls, each of which gets a Seat.
func (j *Jail) Share(spec Spec) error {
	spec.lasting, j.layers.Shared = true, true
	files, err := j.buildWhole(opShare, spec, nil, nil)
	if err != nil {
		return err
	}
	if j.root = files[0]; len(files) > 1 {
		j.takeSockets(files[1])
	}
	return nil
}

// buildWhole builds a jail that is of no use without a seccomp listener.
// The order can be completed once the jail is planned.
func (j *Jail) buildWhole(kind op, spec Spec, streams []*os.File, complete func(*order)) ([]*os.File, error) {
	if !j.layers.Listens() {
		return nil, errors.New("one jail for many calls needs a seccomp listener, and a sandbox.mode other than \"off\"")
	}
	build, err := j.prepare(kind, spec, streams)
	if err != nil {
		return nil, err
	}
	if complete != nil {
		complete(&build)
	}
	_, files, err := j.ask(build, streams...)
	if errors.Is(err, errNoNamespaces) {
		if err := j.retreat(err); err != nil {
			return nil, err
		}
		return j.buildWhole(kind, spec, streams, complete)
	} else if err != nil {
		return nil, fmt.Errorf("building the jail: %w", err)
	}
	return files, nil
}

// Seat is one call's place in a shared jail: a worker, and all that it starts.
type Seat struct {
	// Conn is the worker's socket. It waits there for its streams.
	Conn *wire.Conn

	jail   *Jail
	worker int

	mu   sync.Mutex
	tag  uint64     // 0 once it is closed
	held []*os.File // which keeps the tag from going to another
}

// Seat starts a worker in a shared jail.
func (j *Jail) Seat() (*Seat, error) {
	conn, peer, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer peer.Close()
	a, files, err := j.ask(order{Op: opSeat}, peer)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Seat{Conn: conn, jail: j, worker: a.Worker, tag: a.Tag, held: files}, nil
}

// Signal signals the seat's processes, however they have detached themselves.
// It can miss one that forks at that moment.
func (s *Seat) Signal(signal syscall.Signal) {
	s.order(order{Op: opSignalSeat, Signal: int(signal)})
}

func (s *Seat) order(o order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.Tag = s.tag; s.tag != 0 {
		_, _, _ = s.jail.ask(o) // it fails only when the jail has ended
	}
}

// KillAll kills the seat's processes while the whole jail stands still, so
// that none gets away by forking.
func (s *Seat) KillAll() {
	s.order(order{Op: opSignalSeat, Signal: int(unix.SIGKILL), Freeze: true})
}

// KillWorker ends the seat's processes, and tells how its worker ended.
func (s *Seat) KillWorker() (syscall.WaitStatus, error) {
	s.Signal(unix.SIGKILL)
	a, _, err := s.jail.ask(order{Op: opSeatStatus, Worker: s.worker})
	return a.Status, err
}

// Close lets go of a seat. Its processes can no longer be signalled.
func (s *Seat) Close() {
	s.Conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	wire.CloseAll(s.held)
	s.tag = 0
}

// StartDir returns where a call from the host's dir starts in a shared jail,
// and a notice if the jail does not show what is there.
func (j *Jail) StartDir(dir string) (start, notice string) {
	onHost := resolver{}.resolve(dir).path
	for _, path := range []string{dir, onHost} {
		resolved, mode, _ := j.Files().Stat(path)
		if !mode.IsDir() || mode.Perm() == 0 {
			continue
		}
		if j.planned().base(resolved).Kind != bind && len(j.projects) > 0 {
			notice = outsideNotice(dir, j.projects[0])
		}
		return path, notice
	}
	if j.layers.OnHost() {
		return onHost, outsideNotice(dir, j.planned().spec.Workspace)
	}
	return nowhereDir, fmt.Sprintf("%s is outside the workspace, so the command starts in the empty %s; --read or --workspace shows it", dir, nowhereDir)
}

// OpenPty makes a pty of the jail's own, which its commands can open by name.
func (j *Jail) OpenPty() (master, slave *os.File, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_NONBLOCK
	if j.layers.OnHost() {
		var fd int
		fd, err = j.ptys.OpenMaster(flags)
		master = os.NewFile(uintptr(fd), "/dev/ptmx")
	} else {
		master, err = j.Files().open("/dev/pts/ptmx", flags)
	}
	if err != nil {
		return nil, nil, err
	}
	var fd uintptr
	if err = unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0); err == nil {
		var errno unix.Errno
		if fd, _, errno = unix.Syscall(unix.SYS_IOCTL, master.Fd(), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC); errno != 0 {
			err = errno
		}
	}
	if err != nil {
		master.Close()
		return nil, nil, fmt.Errorf("making a pty: %w", err)
	}
	return master, os.NewFile(fd, "pty"), nil
}

// TakeStreams makes a call's streams the worker's own, and a terminal among
// them its controlling one.
func (c *Cell) TakeStreams(streams []*os.File) error {
	defer wire.CloseAll(streams)
	for i, stream := range streams {
		if err := unix.Dup3(int(stream.Fd()), i, 0); err != nil {
			return fmt.Errorf("taking the call's streams: %w", err)
		}
		if term.IsTerminal(i) {
			if err := unix.IoctlSetInt(i, unix.TIOCSCTTY, 0); err != nil {
				return fmt.Errorf("taking the call's terminal: %w", err)
			}
		}
	}
	return nil
}
