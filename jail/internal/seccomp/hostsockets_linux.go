package seccomp

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/tcptable"
)

// hostSockets tells a jail's sockets from the others in the host's network.
type hostSockets struct {
	holds func(inode string) bool

	// Where no descriptor can be taken from a process, the newest sockets are kept from when they were made.
	mu    sync.Mutex
	kept  map[uint64]keptSocket
	order []uint64
}

// keptSocket has an error in the place of its descriptor once holding it would keep a connection or a port in use.
type keptSocket struct {
	fd  int
	err error
	of  listener // the command's
}

const maxKept = 4096

// NewHostSockets is NewSockets for a jail in the host's network. Holds tells whether one of its processes has a socket open.
func NewHostSockets(diag *os.File, holds func(inode string) bool) *Sockets {
	return &Sockets{diag: diag, host: &hostSockets{holds: holds, kept: map[uint64]keptSocket{}}}
}

func (s *Sockets) onHost() bool { return s != nil && s.host != nil }

func (s *Sockets) keeps() bool { return s.onHost() && !canTake() }

func (s *Sockets) owns(inodes ...string) bool {
	return len(inodes) > 0 && (!s.onHost() || !slices.ContainsFunc(inodes, func(inode string) bool { return !s.host.holds(inode) }))
}

// listensOn tells a port on which the jail listens, and nothing else does.
func (s *Sockets) listensOn(c *call, port uint16) bool {
	return s.owns(tcptable.Listeners(c.procPath("."))[port]...)
}

// admit fails for a TCP address as a network would that has only the jail's servers.
func (s *Sockets) admit(c *call, address []byte) error {
	if len(address) <= familySize || binary.NativeEndian.Uint16(address) == unix.AF_UNSPEC {
		return unix.EAFNOSUPPORT
	} else if to, _ := parseAddress(address); !to.Addr().IsLoopback() && !to.Addr().IsUnspecified() {
		return unix.ENETUNREACH
	} else if !s.listensOn(c, to.Port()) {
		return unix.ECONNREFUSED
	}
	return nil
}

// hasAbstract tells a name on which the jail listens, and nothing else does.
func (s *Sockets) hasAbstract(name []byte) bool {
	const flags, inode, listening = 3, 6, "00010000"
	listed := " " + strings.ReplaceAll(string(name), "\x00", "@") + "\n"
	table, _ := os.ReadFile("/proc/self/net/unix")
	var inodes []string
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); strings.HasSuffix(line, listed) && len(fields) > inode && fields[flags] == listening {
			inodes = append(inodes, fields[inode])
		}
	}
	return s.owns(inodes...)
}

// makeSocket ties a command's TCP socket to the loopback, which only a capability could undo.
func makeSocket(c *call, h Handlers) (int, error) {
	domain, kind, protocol := int(int32(c.args[0])), int(int32(c.args[1])), int(int32(c.args[2]))
	if domain == unix.AF_UNIX && !h.Sockets.keeps() {
		return 0, errContinue
	} else if domain != unix.AF_UNIX && protocol != 0 && protocol != unix.IPPROTO_TCP && protocol != unix.IPPROTO_UDP {
		return 0, unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if domain != unix.AF_UNIX && !h.SharedNetwork {
		err = unix.BindToDevice(fd, "lo")
	}
	if err == nil && h.Sockets.keeps() {
		err = h.Sockets.host.keep(fd, c.listener)
	}
	if err != nil {
		return 0, err
	}
	return c.give(fd, uint32(kind&unix.SOCK_CLOEXEC))
}

func bind(c *call, h Handlers) (int, error) {
	if h.Sockets.keeps() {
		if socket, err := h.Sockets.take(c, int(int32(c.args[0]))); err == nil {
			h.Sockets.release(socket, unix.EADDRNOTAVAIL)
			unix.Close(socket)
		}
	}
	return 0, errContinue
}

func inodeOf(fd int) uint64 {
	var st unix.Stat_t
	_ = unix.Fstat(fd, &st) // it is open
	return st.Ino
}

func (h *hostSockets) keep(socket int, of listener) error {
	fd, err := unix.FcntlInt(uintptr(socket), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	inode := inodeOf(fd)
	if h.kept[inode], h.order = (keptSocket{fd: fd, of: of}), append(h.order, inode); len(h.order) > maxKept {
		h.spend(h.order[0], unix.ENOBUFS)
		delete(h.kept, h.order[0])
		h.order = h.order[1:]
	}
	return nil
}

func (h *hostSockets) spend(inode uint64, later error) {
	if old, known := h.kept[inode]; known && old.err == nil {
		unix.Close(old.fd)
		h.kept[inode] = keptSocket{err: later}
	}
}

// take returns a copy of one of the caller's sockets.
func (s *Sockets) take(c *call, fd int) (int, error) {
	if !s.keeps() {
		return c.take(fd)
	}
	held, err := c.takeFile(fd)
	if err != nil {
		return -1, unix.EBADF
	}
	defer unix.Close(held)
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	kept, known := s.host.kept[inodeOf(held)]
	if !known {
		return -1, unix.ENOBUFS
	} else if kept.err != nil {
		return -1, kept.err
	}
	return unix.FcntlInt(uintptr(kept.fd), unix.F_DUPFD_CLOEXEC, 0)
}

// release lets go of a kept socket. A later connect gets the error.
func (s *Sockets) release(socket int, later error) {
	if s.keeps() {
		s.host.mu.Lock()
		defer s.host.mu.Unlock()
		s.host.spend(inodeOf(socket), later)
	}
}

// forget lets go of those that a command has made and never used.
func (s *Sockets) forget(command listener) {
	if !s.keeps() {
		return
	}
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	for inode, kept := range s.host.kept {
		if kept.of == command {
			s.host.spend(inode, unix.EBADF)
		}
	}
}
