package atinit

import (
	"os"
	"slices"
	"syscall"
	"unsafe"

	"github.com/unixagent/ua/internal/headstart"
)

func init() {
	switch args := os.Args; {
	case len(args) < 2:
	case args[0] == headstart.WorkerName:
		rename(args[0])
	case args[0] == headstart.DaemonName && args[len(args)-1] == headstart.Detach:
		detach(args[:len(args)-1])
	case (args[0] == headstart.DaemonName || isShell(args[1:])) && !filtered():
		headstart.KeeperAhead()
	}
}

// rename sets what ps shows, which for a program run from a descriptor is that number.
func rename(name string) {
	text, _ := syscall.BytePtrFromString(name) // an argument has no NUL
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0)
}

// detach passes on the streams, the daemon's socket and its directory. What else the
// first call's caller left open must not stay so for as long as the jail.
func detach(args []string) {
	const closeRange, onExec = 436, 1 << 2
	_, _, _ = syscall.RawSyscall(closeRange, 3, 1<<32-1, onExec) // a jail refuses a kernel that lacks it
	// If it does not start, the socket closes and the call is turned away.
	_, _ = syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2, 3, 4}, Sys: &syscall.SysProcAttr{Setsid: true}})
	os.Exit(0)
}

// isShell is a guess. A wrong one only costs time.
func isShell(args []string) bool {
	isOption := func(arg string) bool { return len(arg) > 1 && arg[0] == '-' }
	hasScript := func(arg string) bool { return isOption(arg) && arg[1] != '-' && slices.Contains([]byte(arg), 'c') }
	return args[0] == "sh" || isOption(args[0]) && slices.ContainsFunc(args, hasScript)
}

// filtered tells a process in a jail, which needs no keeper, or in a container, which may allow none.
func filtered() bool {
	mode, _, _ := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_SECCOMP, 0, 0)
	return mode != 0
}
