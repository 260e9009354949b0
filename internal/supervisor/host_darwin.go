package supervisor

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

const (
	sharesJails  = false
	clockOfFiles = unix.CLOCK_REALTIME
	holdOnly     = unix.O_EVTONLY
	unreadBytes  = 0x4004667f // FIONREAD
)

func modified(st *syscall.Stat_t) syscall.Timespec { return st.Mtimespec }

func pipe(fds []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err := unix.Pipe(fds)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return err
}

// heldPath gives the file's present name, since no path leads through /dev/fd. Failing that, it leads nowhere.
func heldPath(f *os.File) string {
	if path, err := kernel.PathOf(int(f.Fd())); err == nil {
		return path
	}
	return os.DevNull
}

// realPath also settles the letter case, in which a home could pass for another directory.
func realPath(dir string) (string, error) {
	f, err := os.OpenFile(dir, holdOnly|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return kernel.PathOf(int(f.Fd()))
}

func awaitEnd(pid int, patience time.Duration) {
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if p, exists := kernel.ProcessOf(pid); !exists || p.Zombie {
			return
		}
	}
}
