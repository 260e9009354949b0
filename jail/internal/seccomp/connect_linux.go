package seccomp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxAddress = 128 // sizeof(struct sockaddr_storage)
	familySize = 2
)

// connect connects the caller's own socket to a copy of the address. The
// socket brings its network namespace, blocking mode and timeout with it, so
// only a path means something else in the supervisor than in the jail.
func connect(c *call, h Handlers) (_ int, err error) {
	size := uint32(c.args[2])
	if size > maxAddress {
		return 0, unix.EINVAL
	}
	address, err := c.read(c.args[1], int(size))
	if err != nil {
		return 0, err
	}
	if h.Unbrokered && h.Network == nil {
		return 0, errContinue
	}
	socket, err := h.Sockets.take(c, int(int32(c.args[0])))
	if err != nil {
		return 0, err
	}
	defer func() {
		if err == nil || errors.Is(err, unix.EINPROGRESS) {
			h.Sockets.release(socket, unix.EISCONN)
		}
		unix.Close(socket)
	}()
	if h.Network != nil {
		if err := h.Network.divert(c, h.Sockets, socket, address); !errors.Is(err, errNotDiverted) {
			return 0, err
		}
	}
	if h.Unbrokered {
		return 0, errContinue
	}
	domain, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err != nil {
		return 0, err
	}
	if h.Sockets.onHost() && !h.SharedNetwork && (domain == unix.AF_INET || domain == unix.AF_INET6) {
		if err := h.Sockets.admit(c, address); err != nil {
			return 0, err
		}
	}
	if len(address) > familySize && int(binary.NativeEndian.Uint16(address)) == domain {
		switch domain {
		case unix.AF_UNIX:
			return 0, connectUnix(c, h, socket, address)
		case unix.AF_NETLINK:
			// Any peer but the kernel takes a capability, which the supervisor
			// has and must not lend.
			if len(address) >= unix.SizeofSockaddrNetlink && !bytes.Equal(address[4:unix.SizeofSockaddrNetlink], make([]byte, 8)) {
				return 0, unix.EPERM
			}
		}
	}
	return 0, connectRaw(socket, address)
}

func connectUnix(c *call, h Handlers, socket int, address []byte) error {
	if len(address) > unix.SizeofSockaddrUnix {
		return unix.EINVAL
	}
	name := address[familySize:]
	if name[0] == 0 {
		if h.Sockets == nil && (!h.SharedNetwork || !c.jailListens(address)) || h.Sockets.onHost() && !h.Sockets.hasAbstract(name) {
			return refuse(h, "@"+string(bytes.TrimRight(name[1:], "\x00")))
		}
		return connectRaw(socket, address)
	}
	path := unix.ByteSliceToString(name)
	// From here on the file is held, whatever happens to its name.
	file, err := c.resolve(path)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	held := pathAddress(ownDescriptor(file))
	if h.Sockets == nil && h.SharedNetwork && c.jailListens(held) {
		return connectRaw(socket, held)
	}
	state := h.Sockets.stateOf(c, file)
	if state == notInJail {
		// Programs remove a dead server's socket when they see this error.
		if isStale(held) {
			return unix.ECONNREFUSED
		}
		// A server of the jail may have been half way through bind.
		state = h.Sockets.stateOf(c, file)
	}
	switch state {
	case listening:
		return connectRaw(socket, held)
	case bound:
		return unix.ECONNREFUSED
	default:
		return refuse(h, path)
	}
}

// jailListens tells whether the server at an address is in the caller's PID
// namespace. The server sees a connection that says nothing.
func (c *call) jailListens(address []byte) bool {
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(probe)
	if connectRaw(probe, address) != nil {
		return false
	}
	server, err := unix.GetsockoptUcred(probe, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return false
	}
	theirs, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", server.Pid))
	callers, err := os.Readlink(c.procPath("ns/pid"))
	return err == nil && theirs == callers
}

// isStale reports whether no socket is bound at an address. A server cannot
// notice the question: connecting a datagram socket sends nothing.
func isStale(address []byte) bool {
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(probe)
	return errors.Is(connectRaw(probe, address), unix.ECONNREFUSED)
}

func refuse(h Handlers, name string) error {
	if h.Refused != nil {
		h.Refused(name)
	}
	return unix.EACCES
}

func pathAddress(path string) []byte {
	return slices.Concat(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), []byte(path))
}

func connectRaw(socket int, address []byte) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(address))), uintptr(len(address)))
		switch errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
