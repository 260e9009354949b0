package kernel

import (
	"cmp"
	"io"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	GetModes, SetModes = unix.TIOCGETA, unix.TIOCSETA
	Unread             = 0x4004667f // FIONREAD

	hangUpEvents = unix.POLLIN // poll reports a hang-up only beside an event that was asked for
)

// Poll turns to select for devices, which poll calls invalid.
func Poll(fds []unix.PollFd, limit time.Duration) (int, error) {
	var devices bool
	for _, p := range fds {
		var st unix.Stat_t
		if p.Fd >= unix.FD_SETSIZE {
			devices = false
			break
		}
		devices = devices || unix.Fstat(int(p.Fd), &st) != nil || st.Mode&unix.S_IFMT == unix.S_IFCHR
	}
	switch {
	case devices:
		return bySelect(fds, limit)
	case limit < 0:
		return unix.Poll(fds, -1)
	}
	return unix.Poll(fds, int((limit + time.Millisecond - 1).Milliseconds()))
}

func bySelect(fds []unix.PollFd, limit time.Duration) (ready int, err error) {
	var in, out unix.FdSet
	var count int
	for i := range fds {
		p, fd := &fds[i], int(fds[i].Fd)
		if p.Revents = 0; fd < 0 {
			continue
		} else if isLost(fd) {
			p.Revents, limit = unix.POLLHUP, 0
			continue
		}
		if count = max(count, fd+1); p.Events&unix.POLLIN != 0 {
			in.Set(fd)
		}
		if p.Events&unix.POLLOUT != 0 {
			out.Set(fd)
		}
	}
	var timeout *unix.Timeval
	if limit >= 0 {
		timeout = new(unix.NsecToTimeval(int64(limit)))
	}
	if _, err := unix.Select(count, &in, &out, nil, timeout); err != nil {
		return 0, err
	}
	for i := range fds {
		p, fd := &fds[i], int(fds[i].Fd)
		if fd >= 0 && in.IsSet(fd) {
			p.Revents |= unix.POLLIN
		}
		if fd >= 0 && out.IsSet(fd) {
			p.Revents |= unix.POLLOUT
		}
		if p.Revents != 0 {
			ready++
		}
	}
	return ready, nil
}

// isLost tells a terminal that has hung up or been revoked, which select does not.
func isLost(fd int) bool {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || st.Mode&unix.S_IFMT != unix.S_IFCHR {
		return err != nil
	}
	_, err := unix.IoctlGetTermios(fd, GetModes)
	return err == unix.EIO || err == unix.ENXIO
}

func Socketpair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}

// Receive holds off forks until the descriptors are marked. It has room for as
// many as can be sent, because the kernel leaves open those that do not fit.
func Receive(sock *net.UnixConn, p []byte, most int) (n int, fds []int, err error) {
	raw, err := sock.SyscallConn()
	if err != nil {
		return 0, nil, err
	}
	control := make([]byte, 4096)
	closed := raw.Read(func(fd uintptr) bool {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		var size int
		for err = unix.EINTR; err == unix.EINTR; {
			n, size, _, _, err = unix.Recvmsg(int(fd), p, control, unix.MSG_DONTWAIT)
		}
		if err != nil {
			return err != unix.EAGAIN
		}
		for _, passed := range rights(control[:size]) {
			if n == 0 || len(fds) == most {
				unix.Close(passed)
				continue
			}
			unix.CloseOnExec(passed)
			fds = append(fds, passed)
		}
		return true
	})
	if err = cmp.Or(closed, err); err != nil || n == 0 {
		return 0, nil, cmp.Or(err, io.EOF)
	}
	return n, fds, nil
}
