package builtin

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// withDescriptor calls use with a stream's descriptor. File.Fd would make it
// blocking, for every program that shares it.
func withDescriptor(stream any, use func(fd int) error) error {
	conn, ok := stream.(syscall.Conn)
	if !ok {
		return unix.EBADF
	}
	raw, err := conn.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { err = use(int(fd)) }) != nil {
		return unix.EBADF
	}
	return err
}

// statStream describes a stream. A writer in memory stands where bash has a pipe.
func statStream(stream any) (st unix.Stat_t, ok bool) {
	if _, isFile := stream.(syscall.Conn); stream != nil && !isFile {
		return unix.Stat_t{Mode: unix.S_IFIFO | 0o600, Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}, true
	}
	err := withDescriptor(stream, func(fd int) error { return unix.Fstat(fd, &st) })
	return st, err == nil
}

func terminalModes(stream any) (modes *unix.Termios, err error) {
	err = withDescriptor(stream, func(fd int) (err error) {
		modes, err = unix.IoctlGetTermios(fd, kernel.GetModes)
		return err
	})
	return modes, err
}

func setTerminalModes(stream any, modes *unix.Termios) {
	_ = withDescriptor(stream, func(fd int) error { return unix.IoctlSetTermios(fd, kernel.SetModes, modes) })
}

func isTerminal(stream any) bool {
	_, err := terminalModes(stream)
	return err == nil
}

// discards reports whether output goes to /dev/null, so that only the status matters.
func discards(w io.Writer) bool {
	st, ok := statStream(w)
	return w == io.Discard || ok && st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == kernel.NullDevice
}
