package terminal

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// typedEOF is Ctrl-D itself, which the kernel leaves in the queue.
const typedEOF = 4

func getModes(fd int) (*unix.Termios, error) {
	m, err := unix.IoctlGetTermios(fd, kernel.GetModes)
	if err == nil {
		m.Lflag &^= unix.PENDIN // the kernel's own note, and no mode
	}
	return m, err
}

// descriptorPath is not in /dev/fd, where opening only duplicates.
func descriptorPath(fd int) string {
	path, _ := kernel.PathOf(fd)
	return path
}

// deviceOf sees through /dev/tty, which fstat does not.
func deviceOf(fd int) (dev uint32, err error) {
	var st, alias unix.Stat_t
	if _, err := getModes(fd); err != nil {
		return 0, err
	}
	if err := unix.Fstat(fd, &st); err != nil || unix.Stat("/dev/tty", &alias) != nil || st.Rdev != alias.Rdev {
		return uint32(st.Rdev), err
	}
	self, err := unix.SysctlKinfoProc("kern.proc.pid", unix.Getpid())
	if err != nil {
		return 0, err
	}
	return uint32(self.Eproc.Tdev), nil
}

func ptyPath(dev uint32) string { return fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(dev))) }

// newBell returns a queue with one event of our own. No child inherits a queue.
func newBell() (int, error) {
	bell, err := unix.Kqueue()
	if err != nil {
		return -1, err
	}
	_, err = unix.Kevent(bell, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD | unix.EV_CLEAR}}, nil, nil)
	return bell, err
}

func ring(bell int) {
	_, _ = unix.Kevent(bell, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}}, nil, nil)
}

func hush(bell int) { _, _ = unix.Kevent(bell, nil, make([]unix.Kevent_t, 1), &unix.Timespec{}) }
