package kernel

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Self returns a path by which to start this program again.
func Self() string { return "/proc/self/exe" }

// Executable returns the path of this program, with no link in it.
func Executable() (string, error) { return os.Executable() }

// ProcessOf describes a process, unless it has gone.
func ProcessOf(pid int) (p Process, exists bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const state, parent, start = 0, 1, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= start {
		return p, false
	}
	p = Process{Start: fields[start], Stopped: fields[state] == "T", Zombie: fields[state] == "Z"}
	p.Parent, _ = strconv.Atoi(fields[parent])
	return p, true
}

// ExecutableOf returns the path of a process's program.
func ExecutableOf(pid int) (string, error) { return os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) }

// DirOf returns a process's working directory.
func DirOf(pid int) (string, error) { return os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)) }

// BootID differs after each start of the machine.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// CloseInheritedOnExec keeps all but the standard streams from the programs that we start.
func CloseInheritedOnExec() error { return unix.CloseRange(3, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC) }

// AwaitChild returns when a child has ended, stopped or continued, and leaves that for wait4 to take.
func AwaitChild(pid int) error {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WSTOPPED|unix.WCONTINUED|unix.WNOWAIT, nil)
}

// Stopped is the method of that name, which is wrong on macOS.
func Stopped(status syscall.WaitStatus) bool { return status.Stopped() }

// Continued is the method of that name, which is wrong on macOS.
func Continued(status syscall.WaitStatus) bool { return status.Continued() }

// WithBlocked runs a call with some signals blocked. Signal n is bit n-1.
func WithBlocked(signals uint32, call func() error) error {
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

// StopGroup sends SIGTSTP to our process group and returns once the stop is
// over or has been discarded.
func StopGroup() {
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
	_ = WithBlocked(1<<(unix.SIGTSTP-1), func() error {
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
