package seccomp

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/thread"
)

// registersOf says where the kernel's user_regs_struct has a call's first two arguments, and the stack pointer.
func registersOf(arch uint32) (args [2]int, stack int) {
	if arch == unix.AUDIT_ARCH_AARCH64 {
		return [2]int{0, 1}, 31
	}
	return [2]int{14, 13}, 19
}

// errRestart is the kernel's ERESTARTNOINTR. A thread that stops on its way back makes the call again.
const errRestart = unix.Errno(513)

// replacePath ends a call so that its thread makes it again, with another path in one
// of the first two arguments. A listener cannot change an argument, so the thread is
// traced for that moment. The old path stays as it is: the caller's parent may share it.
func (c *call) replacePath(arg int, path string) error {
	tid := int(c.tid)
	return thread.Run(func() error { // whose end detaches in any case
		if err := unix.PtraceSeize(tid); err != nil {
			return fmt.Errorf("ptrace: %w", err)
		} else if c.stillWaiting() != nil {
			return nil // a signal has withdrawn the call
		}
		// From here on it cannot leave the call without a stop.
		if err := unix.PtraceInterrupt(tid); err != nil {
			return fmt.Errorf("ptrace: %w", err)
		}
		c.answer(0, errRestart)
		var status unix.WaitStatus
		_, err := unix.Wait4(tid, &status, unix.WALL, nil)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Wait4(tid, &status, unix.WALL, nil)
		}
		if err != nil || !status.Stopped() {
			return err
		}
		if err = c.setPath(arg, path); err != nil {
			_ = unix.Kill(tid, unix.SIGKILL) // or it would ask for ever
			return err
		}
		var pending uintptr
		if forEvent := status>>16 != 0; !forEvent {
			pending = uintptr(status.StopSignal())
		}
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, pending, 0, 0) // it fails only if the thread was killed
		return nil
	})
}

// setPath puts a path below a stopped thread's stack, and points an argument at it.
func (c *call) setPath(arg int, path string) error {
	const redZone = 128
	var registers [34]uint64
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&registers))}
	set.SetLen(int(unsafe.Sizeof(registers)))
	transfer := func(request uintptr) error {
		if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(c.tid), unix.NT_PRSTATUS, uintptr(unsafe.Pointer(&set)), 0, 0); errno != 0 {
			return fmt.Errorf("ptrace: %w", errno)
		}
		return nil
	}
	if err := transfer(unix.PTRACE_GETREGSET); err != nil {
		return err
	}
	args, stack := registersOf(c.arch)
	if registers[args[arg]] != c.args[arg] {
		return errors.New("the thread has left its call")
	}
	registers[args[arg]] = (registers[stack] - redZone - uint64(len(path)+1)) &^ 7
	if _, err := unix.PtracePokeData(int(c.tid), uintptr(registers[args[arg]]), append([]byte(path), 0)); err != nil {
		return fmt.Errorf("ptrace: %w", err)
	}
	return transfer(unix.PTRACE_SETREGSET)
}
