package terminal

import (
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// typedEOF is how an EOF typed in canonical mode reads once that mode is off.
const typedEOF = 0

func getModes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TCGETS) }

func setModes(fd int, m unix.Termios) error {
	return withoutStops(func() error { return unix.IoctlSetTermios(fd, unix.TCSETS, &m) })
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// sameTerminal sees through /dev/tty, which fstat does not.
func sameTerminal(a, b int) bool {
	devA, errA := unix.IoctlGetUint32(a, unix.TIOCGDEV)
	devB, errB := unix.IoctlGetUint32(b, unix.TIOCGDEV)
	return errA == nil && errB == nil && devA == devB
}

// openDevice opens the node of the pty behind fd, or returns -1. A lock on
// /dev/tty would be shared by every terminal of the machine.
func openDevice(fd int) int {
	dev, err := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	if err != nil {
		return -1
	}
	path := "/dev/pts/" + strconv.Itoa(int(unix.Minor(uint64(dev))))
	node, err := unix.Open(path, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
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
	return withBlocked(1<<(unix.SIGTTIN-1)|1<<(unix.SIGTTOU-1), call)
}

func withBlocked(signals uint32, call func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var set, old unix.Sigset_t
	*(*uint32)(unsafe.Pointer(&set)) = signals
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &set, &old); err != nil {
		return err
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) }()
	return call()
}

// stopGroup sends SIGTSTP to our process group and returns once the stop is
// over or has been discarded.
func stopGroup() {
	// Once os/signal has caught a signal, it cannot give it its default action back.
	var old, byDefault sigaction
	if exchangeAction(unix.SIGTSTP, nil, &old) != 0 || old.handler == handlerIgnore {
		return
	}
	exchangeAction(unix.SIGTSTP, &byDefault, nil)
	defer exchangeAction(unix.SIGTSTP, &old, nil)

	// Any thread may take the group's signal, and this one could run on before
	// it does. So this one gets its own, which it must take on unblocking. We
	// still stop only once, because SIGCONT clears pending stops.
	_ = withBlocked(1<<(unix.SIGTSTP-1), func() error {
		if err := unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP); err != nil {
			return err
		}
		return unix.Kill(0, unix.SIGTSTP)
	})
}

// sigaction is the kernel's structure, not libc's.
type sigaction struct {
	handler uintptr
	_       [3]uint64
}

const handlerIgnore = 1

func exchangeAction(sig unix.Signal, next, old *sigaction) unix.Errno {
	const maskSize = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0)
	return errno
}

// newBell returns a descriptor that ring makes readable until it is read.
func newBell() (int, error) { return unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK) }

func ring(bell int) {
	_, _ = unix.Write(bell, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // fails only if it rings already
}
