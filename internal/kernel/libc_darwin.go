package kernel

import (
	"syscall"
	_ "unsafe" // for linkname
)

// These functions of libSystem are missing from package unix, and are reached as it reaches the others.
var procPidinfo, procPidpath, pthreadSigmask, sigaction, waitid uintptr

//go:cgo_import_dynamic libc_proc_pidinfo proc_pidinfo "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_proc_pidpath proc_pidpath "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_pthread_sigmask pthread_sigmask "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_sigaction sigaction "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_waitid waitid "/usr/lib/libSystem.B.dylib"

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno)

// call returns the function's int, and errno if that is -1.
//
//go:uintptrescapes
func call(fn, a1, a2, a3, a4, a5 uintptr) (int32, syscall.Errno) {
	result, _, errno := syscall6(fn, a1, a2, a3, a4, a5, 0)
	return int32(result), errno
}
