package seccomp

import (
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenDiag opens a socket that lists the sockets of the caller's network
// namespace, whoever holds it later. The base filter refuses to make one.
func OpenDiag() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, fmt.Errorf("opening a sock_diag socket: %w", err)
	}
	return os.NewFile(uintptr(fd), "sock_diag"), nil
}

// Sockets knows the sockets of one jail. It is safe for concurrent use.
type Sockets struct {
	mu       sync.Mutex
	diag     *os.File
	sequence uint32
	host     *hostSockets // nil if the jail has a network of its own
}

// NewSockets takes over the result of OpenDiag in the jail.
func NewSockets(diag *os.File) *Sockets {
	return &Sockets{diag: diag}
}

// Close comes when the jail has ended.
func (s *Sockets) Close() {
	if s != nil {
		s.diag.Close()
	}
}

// A socketState has the kernel's number for it. Connected sockets are left out:
// the server's end carries the server's path but lives in the client's namespace.
type socketState uint8

const (
	notInJail socketState = 0
	bound     socketState = unix.BPF_TCP_CLOSE
	listening socketState = unix.BPF_TCP_LISTEN
)

// From linux/unix_diag.h.
const (
	showVFS      = 2 // UDIAG_SHOW_VFS
	attributeVFS = 1 // UNIX_DIAG_VFS
)

type diagRequest struct {
	unix.NlMsghdr
	Family uint8
	_      [3]byte
	States uint32
	_      uint32
	Show   uint32
	_      [2]uint32
}

// diagReply is a unix_diag_msg with its first attribute.
type diagReply struct {
	_         [2]byte
	State     socketState
	_         byte
	Socket    uint32 // its own inode
	_         [8]byte
	Attribute unix.NlAttr
	Inode     uint32
	Device    uint32
}

// stateOf finds the socket of the jail that is bound to file. What cannot be
// shown to be in the jail is not.
func (s *Sockets) stateOf(c *call, file int) socketState {
	var stat unix.Statx_t
	if s == nil || unix.Statx(file, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, &stat) != nil {
		return notInJail
	}
	sockets, err := s.list()
	if err != nil {
		return notInJail
	}
	for _, socket := range sockets {
		if socket.Inode == uint32(stat.Ino) && socket.Device == superblockDevice(c, &stat) && s.owns(strconv.FormatUint(uint64(socket.Socket), 10)) {
			return socket.State
		}
	}
	return notInJail
}

// superblockDevice returns a file's device as sock_diag reports it. Btrfs and
// overlayfs make up other devices for stat, so the mount table comes first.
func superblockDevice(c *call, stat *unix.Statx_t) uint32 {
	major, minor := stat.Dev_major, stat.Dev_minor
	mounts, _ := os.ReadFile(c.procPath("mountinfo"))
	if _, line, found := strings.Cut("\n"+string(mounts), fmt.Sprintf("\n%d ", stat.Mnt_id)); found {
		var parent int
		if _, err := fmt.Sscanf(line, "%d %d:%d", &parent, &major, &minor); err != nil {
			return 0
		}
	}
	const minorBits = 20
	return major<<minorBits | minor
}

// list returns the unconnected sockets that are bound to a file.
func (s *Sockets) list() ([]diagReply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence++
	request := diagRequest{Family: unix.AF_UNIX, States: 1<<bound | 1<<listening, Show: showVFS}
	request.NlMsghdr = unix.NlMsghdr{
		Len:   uint32(binary.Size(request)),
		Type:  unix.SOCK_DIAG_BY_FAMILY,
		Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
		Seq:   s.sequence,
	}
	if err := binary.Write(s.diag, binary.NativeEndian, request); err != nil {
		return nil, err
	}
	var sockets []diagReply
	buffer := make([]byte, 32<<10) // the most that the kernel puts in one datagram
	for {
		n, err := s.diag.Read(buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			if message.Header.Seq != s.sequence {
				continue
			}
			if message.Header.Type != unix.SOCK_DIAG_BY_FAMILY { // the end, or an error
				return sockets, nil
			}
			var reply diagReply
			if _, err := binary.Decode(message.Data, binary.NativeEndian, &reply); err == nil && reply.Attribute.Type == attributeVFS {
				sockets = append(sockets, reply)
			}
		}
	}
}
