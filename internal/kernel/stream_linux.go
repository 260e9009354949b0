package kernel

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// GetModes and SetModes are the ioctls for a terminal's modes.
	GetModes, SetModes = unix.TCGETS, unix.TCSETS
	// Unread is the ioctl for the number of bytes that wait to be read.
	Unread = unix.TIOCINQ

	hangUpEvents = unix.POLLRDHUP
)

// Poll works on terminals too. A negative limit is none.
func Poll(fds []unix.PollFd, limit time.Duration) (int, error) {
	if limit < 0 {
		return unix.Ppoll(fds, nil, nil)
	}
	timeout := unix.NsecToTimespec(int64(limit))
	return unix.Ppoll(fds, &timeout, nil)
}

// Socketpair makes a pair of Unix stream sockets.
func Socketpair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// Receive reads bytes, and at most that many descriptors. The rest are closed.
func Receive(sock *net.UnixConn, p []byte, most int) (n int, fds []int, err error) {
	control := make([]byte, unix.CmsgSpace(4*most))
	n, size, flags, _, err := sock.ReadMsgUnix(p, control)
	if err != nil {
		return 0, nil, err
	}
	if fds = rights(control[:size]); flags&unix.MSG_CTRUNC != 0 && len(fds) < most {
		for _, fd := range fds {
			unix.Close(fd)
		}
		return 0, nil, unix.EMFILE
	}
	return n, fds, nil
}
