package atinit

import (
	"os"
	"syscall"
	"unsafe"

	"github.com/unixagent/ua/internal/headstart"
)

func init() { //nolint:gochecknoinits // it is the point
	switch args := os.Args; {
	case len(args) < 2:
	case args[0] == headstart.WorkerName:
		rename(args[0])
	case args[0] == headstart.DaemonName:
		// What the first call's caller left open must not stay so for as long as the jail.
		const closeRange, onExec = 436, 1 << 2
		_, _, _ = syscall.RawSyscall(closeRange, 3, 1<<32-1, onExec) // a jail refuses a kernel that lacks it
		if last := len(args) - 1; args[last] == headstart.Detach {
			detach(args[:last])
		} else if !filtered() {
			headstart.KeeperAhead()
		}
	case !filtered() && needsKeeper(args[1:]):
		headstart.KeeperAhead()
	}
}

// rename sets what ps shows, which for a program run from a descriptor is that number.
func rename(name string) {
	text, _ := syscall.BytePtrFromString(name) // an argument has no NUL
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0)
}

// detach passes on the streams, the daemon's socket and its directory.
func detach(args []string) {
	// If it does not start, the socket closes and the call is turned away.
	_, _ = syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2, 3, 4}, Sys: &syscall.SysProcAttr{Setsid: true}})
	os.Exit(0)
}
