package testenv

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Confine puts this process under a filter:
//
//	docker    as Docker's default: no namespace, no unshare at all, no pidfd_getfd
//	ubuntu    as AppArmor there: a namespace can be made, and nothing mounted in it
//	host      none, on a machine that blocks namespaces itself
//	untraced  no ptrace
//	listener  as a runtime that intercepts system calls
func Confine(kind string) error {
	const load, equals, hasBits, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	refuse := unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	program := []unix.SockFilter{{Code: load}}
	for _, call := range map[string][]uint32{
		"docker": {unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_PIDFD_GETFD, unix.SYS_KCMP}, "ubuntu": {unix.SYS_MOUNT, unix.SYS_OPEN_TREE},
		"untraced": {unix.SYS_PTRACE},
	}[kind] {
		program = append(program, unix.SockFilter{Code: equals, K: call, Jf: 1}, refuse)
	}
	if kind == "docker" {
		const firstArg = 16
		program = append(program, unix.SockFilter{Code: equals, K: unix.SYS_CLONE, Jf: 3}, unix.SockFilter{Code: load, K: firstArg}, unix.SockFilter{Code: hasBits, K: unix.CLONE_NEWUSER, Jf: 1}, refuse)
	}
	program = append(program, unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ALLOW})
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH)
	if kind == "listener" {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return errno
	} else if kind == "listener" { // it counts only while it is open
		_, err := unix.FcntlInt(listener, unix.F_SETFD, 0)
		return err
	}
	return nil
}
