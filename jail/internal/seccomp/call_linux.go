package seccomp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is a system call whose thread waits for an answer. The thread's id may
// go to another process at any time, so whatever is reached through it counts
// only if the call is still waiting afterwards.
type call struct {
	notification
	listener  listener
	umask     uint32                          // to apply by hand
	changing  func(path string) (done func()) // the Guard's, if the call writes
	stepAside func()                          // if set, no other call is received until this one is answered or it is called
}

func (c *call) stillWaiting() error {
	_, err := c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err
}

// errContinue has the kernel carry out a call.
var errContinue = errors.New("continue")

// answer ends the call with a result, or with the errno in err.
func (c *call) answer(result int, err error) {
	r := response{id: c.id, value: int64(result)}
	if errors.Is(err, errContinue) {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if err != nil {
		errno := unix.EIO
		errors.As(err, &errno)
		r = response{id: c.id, errno: -int32(errno)}
	}
	// This fails only when nobody waits for it any more.
	_, _ = c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
}

// give copies fd into the caller and returns its number there. It does not
// answer in the same step with SECCOMP_ADDFD_FLAG_SEND: if a signal to the
// supervisor interrupts that, the caller gets 0 and no descriptor.
func (c *call) give(fd int, flags uint32) (int, error) {
	return c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition{id: c.id, source: uint32(fd), fdFlags: flags}))
}

// take returns a copy of one of the caller's descriptors.
func (c *call) take(fd int) (int, error) {
	pidfd, err := c.pidfd()
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// canTake is false under Docker's default filter.
var canTake = sync.OnceValue(func() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF)
})

// takeFile is take for a caller's file. Failing that it opens the file anew: for writing if the caller's is, and else as a path.
func (c *call) takeFile(fd int) (int, error) {
	if canTake() {
		return c.take(fd)
	}
	held, err := c.openProc("fd/"+strconv.Itoa(fd), unix.O_PATH)
	if err != nil {
		return -1, err
	}
	type fdinfo struct{ position, flags, mount, inode int64 }
	var theirs, ours fdinfo
	for path, info := range map[string]*fdinfo{c.procPath("fdinfo/" + strconv.Itoa(fd)): &theirs, "/proc/self/fdinfo/" + strconv.Itoa(held): &ours} {
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscanf(string(text), "pos: %d\nflags: %o\nmnt_id: %d\nino: %d", &info.position, &info.flags, &info.mount, &info.inode) // without them it is not for writing
	}
	// The caller may have put another file there in between.
	if theirs.flags&unix.O_ACCMODE != unix.O_RDONLY && theirs.inode != 0 && theirs.inode == ours.inode && theirs.mount == ours.mount {
		if writable, err := unix.Open(ownDescriptor(held), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err == nil {
			unix.Close(held)
			return writable, nil
		}
	}
	return held, nil
}

func (c *call) pidfd() (int, error) {
	const pidfdThread = unix.O_EXCL
	fd, err := unix.PidfdOpen(int(c.tid), pidfdThread)
	if errors.Is(err, unix.EINVAL) {
		// Before Linux 6.9, only the first thread of a process has a pidfd.
		var pid int
		if pid, _, _, err = statusOf(int(c.tid)); err == nil {
			fd, err = unix.PidfdOpen(pid, 0)
		}
	}
	return c.confirm(fd, err)
}

// statusOf returns a thread's process, parent and umask.
func statusOf(tid int) (pid, parent, umask int, err error) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(tid)+"/status", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, 0, 0, err
	}
	defer unix.Close(fd)
	var head [256]byte // the three come first
	n, err := unix.Read(fd, head[:])
	field := func(name string, base int) int {
		_, rest, _ := strings.Cut(string(head[:max(n, 0)]), "\n"+name+":\t")
		digits, _, _ := strings.Cut(rest, "\n")
		value, failure := strconv.ParseInt(digits, base, 0)
		err = cmp.Or(err, failure)
		return int(value)
	}
	pid, parent, umask = field("Tgid", 10), field("PPid", 10), field("Umask", 8)
	return pid, parent, umask, err
}

func (c *call) procPath(name string) string {
	return fmt.Sprintf("/proc/%d/%s", c.tid, name)
}

func (c *call) openProc(name string, flags int) (int, error) {
	return c.confirm(unix.Open(c.procPath(name), flags|unix.O_CLOEXEC, 0))
}

// confirm passes on a descriptor that was opened by thread id, if it is the caller's.
func (c *call) confirm(fd int, err error) (int, error) {
	if err != nil {
		return -1, err
	}
	if err := c.stillWaiting(); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// read copies the caller's memory. Unlike /proc/PID/mem, this way works for a
// process that is not dumpable.
func (c *call) read(address uint64, size int) ([]byte, error) {
	data, err := c.peek(address, size)
	if err != nil {
		return nil, err
	}
	return data, c.stillWaiting()
}

// peek is read without the check that the memory was the caller's.
func (c *call) peek(address uint64, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	data := make([]byte, size)
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(size)
	n, err := unix.ProcessVMReadv(int(c.tid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if err != nil {
		return nil, err
	}
	if n < size {
		return nil, unix.EFAULT
	}
	return data, nil
}

// pageSize divides every page's size.
const pageSize = 4096

// text reads a string of the caller's, which may end just before an unmapped page.
func (c *call) text(address uint64, limit int) (string, error) {
	var text []byte
	for len(text) < limit {
		at := address + uint64(len(text))
		const usual = 256
		data, err := c.read(at, min(int(pageSize-at%pageSize), usual+len(text)))
		if err != nil {
			return "", err
		}
		data, _, ended := bytes.Cut(data, []byte{0})
		if text = append(text, data...); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}
