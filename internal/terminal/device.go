package terminal

import (
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

func setModes(fd int, m unix.Termios) error {
	return withoutStops(func() error { return unix.IoctlSetTermios(fd, kernel.SetModes, &m) })
}

func sameTerminal(a, b int) bool {
	devA, errA := deviceOf(a)
	devB, errB := deviceOf(b)
	return errA == nil && errB == nil && devA == devB
}

// openDevice opens the node of the pty behind fd, or returns -1. A lock on
// /dev/tty would be shared by every terminal of the machine.
func openDevice(fd int) int {
	dev, err := deviceOf(fd)
	if err != nil {
		return -1
	}
	node, err := unix.Open(ptyPath(dev), unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	if !sameTerminal(fd, node) {
		unix.Close(node)
		return -1
	}
	return node
}

// withoutStops runs a call on the terminal so that it cannot stop a background
// job: with these signals blocked, a read fails and a write goes through.
func withoutStops(call func() error) error {
	return kernel.WithBlocked(1<<(unix.SIGTTIN-1)|1<<(unix.SIGTTOU-1), call)
}
