package seccomp

import (
	"os"

	"golang.org/x/sys/unix"
)

// Attach asks the enclosing jail's supervisor for a connection. It reports
// false outside a jail, where the kernel rejects the request, and when the
// supervisor declines. The file is closed on exec.
func Attach() (*os.File, bool) {
	for {
		fd, _, errno := unix.Syscall6(unix.SYS_PRCTL, attachOption, 0, 0, 0, 0, 0)
		switch errno {
		case 0:
			return os.NewFile(fd, "supervisor"), true
		case unix.EINTR:
		default:
			return nil, false
		}
	}
}

func attach(c *call, h Handlers) (int, error) {
	if h.Attach == nil {
		return 0, unix.EINVAL
	}
	file, err := h.Attach()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return c.give(int(file.Fd()), unix.O_CLOEXEC)
}
