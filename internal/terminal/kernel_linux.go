package terminal

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// typedEOF is how an EOF typed in canonical mode reads once that mode is off.
const typedEOF = 0

func getModes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TCGETS) }

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// deviceOf sees through /dev/tty, which fstat does not.
func deviceOf(fd int) (uint32, error) { return unix.IoctlGetUint32(fd, unix.TIOCGDEV) }

func ptyPath(dev uint32) string { return "/dev/pts/" + strconv.Itoa(int(unix.Minor(uint64(dev)))) }

// newBell returns a descriptor that ring makes readable until hush.
func newBell() (int, error) { return unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK) }

func ring(bell int) {
	_, _ = unix.Write(bell, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // fails only if it rings already
}

func hush(bell int) { _, _ = unix.Read(bell, make([]byte, 8)) }
