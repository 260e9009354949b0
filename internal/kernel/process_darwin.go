package kernel

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Self names whatever is at our path by now. If that is nothing, starting it fails.
func Self() string {
	path, _ := Executable()
	return path
}

// Executable does not ask package os, which gives the link that we were started by.
func Executable() (string, error) { return ExecutableOf(os.Getpid()) }

func ProcessOf(pid int) (p Process, exists bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid {
		return p, false
	}
	const stopped, zombie = 4, 5
	return Process{
		Parent: int(info.Eproc.Ppid), Start: fmt.Sprint(info.Proc.P_starttime.Nano()),
		Stopped: info.Proc.P_stat == stopped, Zombie: info.Proc.P_stat == zombie,
	}, true
}

func ExecutableOf(pid int) (string, error) {
	var path [4 * unix.PathMax]byte
	if n, _ := call(procPidpath, uintptr(pid), uintptr(unsafe.Pointer(&path)), uintptr(len(path)), 0, 0); n <= 0 {
		return "", fmt.Errorf("the program of process %d is not known", pid)
	}
	return unix.ByteSliceToString(path[:]), nil
}

func DirOf(pid int) (string, error) {
	const vnodePathInfo = 9
	var dirs [2]struct { // the working directory, then the root
		_    [152]byte
		path [unix.PathMax]byte
	}
	if n, _ := call(procPidinfo, uintptr(pid), vnodePathInfo, 0, uintptr(unsafe.Pointer(&dirs)), unsafe.Sizeof(dirs)); n <= 0 || dirs[0].path[0] != '/' {
		return "", fmt.Errorf("the directory of process %d is not known", pid)
	}
	return unix.ByteSliceToString(dirs[0].path[:]), nil
}

func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func CloseInheritedOnExec() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func AwaitChild(pid int) error {
	const byPID, exited, stopped, continued, noWait = 1, 0x04, 0x08, 0x10, 0x20
	var info [13]uint64
	if n, errno := call(waitid, byPID, uintptr(pid), uintptr(unsafe.Pointer(&info)), exited|stopped|continued|noWait, 0); n < 0 {
		return errno
	}
	return nil
}

// Stopped does not ask package syscall, which takes a stop by SIGSTOP for a continuation.
func Stopped(status syscall.WaitStatus) bool { return status&0x7f == 0x7f && !Continued(status) }

func Continued(status syscall.WaitStatus) bool {
	return status&0x7f == 0x7f && syscall.Signal(status>>8) == unix.SIGCONT
}

func WithBlocked(signals uint32, run func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const block, setMask = 1, 3
	var old uint32
	if failure, _ := call(pthreadSigmask, block, uintptr(unsafe.Pointer(&signals)), uintptr(unsafe.Pointer(&old)), 0, 0); failure != 0 {
		return unix.Errno(failure)
	}
	defer func() { _, _ = call(pthreadSigmask, setMask, uintptr(unsafe.Pointer(&old)), 0, 0, 0) }()
	return run()
}

// StopGroup counts on kill suspending the whole task before it returns.
func StopGroup() {
	const ignore = 1
	var old, byDefault struct {
		handler uintptr
		_       [2]uint32
	}
	const signal = uintptr(unix.SIGTSTP)
	if n, _ := call(sigaction, signal, 0, uintptr(unsafe.Pointer(&old)), 0, 0); n < 0 || old.handler == ignore {
		return
	}
	_, _ = call(sigaction, signal, uintptr(unsafe.Pointer(&byDefault)), 0, 0, 0)
	_ = unix.Kill(0, unix.SIGTSTP)
	_, _ = call(sigaction, signal, uintptr(unsafe.Pointer(&old)), 0, 0, 0)
}

// UnmapReadPages is for a supervisor that lasts, which macOS does not have.
func UnmapReadPages() {}
