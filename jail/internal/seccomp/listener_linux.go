package seccomp

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id   uint64
	tid  uint32
	_    uint32
	nr   int32
	arch uint32
	_    uint64
	args [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// addition is the kernel's struct seccomp_notif_addfd.
type addition struct {
	id      uint64
	_       uint32
	source  uint32
	_       uint32
	fdFlags uint32
}

// A listener is the supervisor's end of one command's filter. It is safe to
// use while it is being closed.
type listener struct {
	conn syscall.RawConn
}

// pollable trades file for a copy that the runtime's poller watches, so that
// waiting takes no thread. Failing that, it returns file.
func pollable(file *os.File) *os.File {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return file
	}
	file.Close()
	_ = unix.SetNonblock(fd, true) // receive copes with a blocking one
	return os.NewFile(uintptr(fd), file.Name())
}

// receive waits for the next call, and returns nil once no process uses the filter.
func (l listener) receive(soon bool) *call {
	for l.wait(soon) {
		c := &call{listener: l}
		_, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification))
		if err == nil {
			return c
		}
		// ENOENT is a call that a signal withdrew.
		if !errors.Is(err, unix.ENOENT) {
			break
		}
	}
	return nil
}

// wait reports whether a call has come. Receiving cannot tell: it blocks in
// spite of O_NONBLOCK, and on older kernels even after the last process is gone.
// For one that is due soon it keeps the thread, which wakes faster than the runtime's poller.
func (l listener) wait(soon bool) bool {
	var events int16
	poll := func(fd uintptr, timeout int) bool {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		// A signal shows as EINTR, or as POLLERR if it came while the kernel
		// waited for the listener's lock.
		for {
			_, err := unix.Poll(fds, timeout)
			if events = fds[0].Revents; !errors.Is(err, unix.EINTR) && events != unix.POLLERR {
				return events != 0
			}
		}
	}
	const hold = 20 // milliseconds
	if soon && l.conn.Control(func(fd uintptr) { poll(fd, hold) }) == nil && events != 0 {
		return events&unix.POLLIN != 0
	}
	if l.conn.Read(func(fd uintptr) bool { return poll(fd, 0) }) != nil {
		// The runtime's poller gives up after such a POLLERR.
		_ = l.conn.Control(func(fd uintptr) {
			for !poll(fd, -1) {
			}
		})
	}
	return events&unix.POLLIN != 0
}

// wakeOnOneCore has a caller and its server take turns on one core, from Linux 6.6 on.
func (l listener) wakeOnOneCore() {
	_ = l.conn.Control(func(fd uintptr) {
		_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // without it, it is only slower
	})
}

func (l listener) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	var result uintptr
	errno := unix.EINTR
	err := l.conn.Control(func(fd uintptr) {
		for errno == unix.EINTR {
			result, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg))
		}
	})
	if err == nil && errno != 0 {
		err = errno
	}
	return int(result), err
}
