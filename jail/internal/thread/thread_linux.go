// Package thread runs code on a thread that ends with it. Namespaces,
// capabilities, Landlock and seccomp belong to a thread, so that code may change
// them for good.
package thread

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Go starts f on a thread of its own.
func Go(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		// The main thread cannot end. Hold it until the retry has another.
		begun := make(chan struct{})
		Go(func() {
			close(begun)
			f()
		})
		<-begun
		runtime.UnlockOSThread()
	}()
}

// Run is Go, and waits for f.
func Run(f func() error) error {
	done := make(chan error, 1)
	Go(func() { done <- f() })
	return <-done
}

// KeepCapabilities takes all other capabilities from the calling thread.
func KeepCapabilities(keep ...uint) error {
	var data [2]unix.CapUserData
	for _, c := range keep {
		data[0].Permitted |= 1 << c
	}
	data[0].Effective, data[0].Inheritable = data[0].Permitted, data[0].Permitted
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &data[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return nil
}

// ForbidGains keeps any program that the calling thread starts from gaining
// a privilege, by being setuid or by running as root.
func ForbidGains(privileged bool) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	if !privileged {
		return nil
	}
	const noRootLocked = 0b11 // SECBIT_NOROOT and its lock
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, noRootLocked, 0, 0, 0); err != nil {
		return fmt.Errorf("setting the secure bits: %w", err)
	}
	for c := uintptr(0); ; c++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return nil // past the last capability
		} else if err != nil {
			return fmt.Errorf("emptying the bounding set: %w", err)
		}
	}
}

// idle leads to the threads of Unprivileged, which stay.
var idle = make(chan func(ownUmask bool))

// Unprivileged runs f on a thread with no capability, and waits for it. The
// thread has a umask of its own, unless a container's filter forbids that.
func Unprivileged(f func(ownUmask bool) error) error {
	done := make(chan error, 1)
	job := func(ownUmask bool) { done <- f(ownUmask) }
	select {
	case idle <- job:
	default:
		Go(func() {
			if err := KeepCapabilities(); err != nil {
				done <- err
				return
			}
			for ownUmask := unix.Unshare(unix.CLONE_FS) == nil; ; job = <-idle {
				job(ownUmask)
			}
		})
	}
	return <-done
}
