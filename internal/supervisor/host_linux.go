package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sharesJails  = true
	clockOfFiles = unix.CLOCK_REALTIME_COARSE
	holdOnly     = unix.O_PATH
	unreadBytes  = unix.TIOCINQ
)

func modified(st *syscall.Stat_t) syscall.Timespec { return st.Mtim }

func pipe(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

// heldPath names a file that is held open.
func heldPath(f *os.File) string { return fmt.Sprint("/proc/self/fd/", f.Fd()) }

// realPath is the one name by which the kernel knows a directory.
func realPath(dir string) (string, error) { return filepath.EvalSymlinks(dir) }

func awaitEnd(pid int, patience time.Duration) {
	if process, err := unix.PidfdOpen(pid, 0); err == nil {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		unix.Close(process)
	}
}
