// Package kernel has the calls that Linux and macOS spell differently, with one
// meaning on both. No call on a file follows a link, and every descriptor
// that it makes is closed on exec.
package kernel

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// Status describes a file. Its times are in nanoseconds.
type Status struct {
	Mode, UID, GID, Links uint32
	Inode                 uint64
	// Life tells apart the files that have had one inode number.
	Life                    int64
	Size, Modified, Changed int64
	// Born can be set back by a file's owner on macOS.
	Born int64
}

// Process describes one. Start tells it from others that have had its id since the boot.
type Process struct {
	Parent          int
	Start           string
	Stopped, Zombie bool
}

// ChmodDir sets the mode of a directory, even of one that its owner cannot open.
func ChmodDir(at int, path string, mode uint32) error {
	p, err := Pin(at, path)
	if err != nil {
		return err
	}
	defer p.Close()
	if p.Mode&unix.S_IFMT != unix.S_IFDIR {
		return unix.ENOTDIR
	}
	return p.Chmod(mode)
}

// HungUp tells whether the other end of a socket has been closed, even with data left to read.
func HungUp(sock syscall.Conn) bool {
	fds := []unix.PollFd{{Events: hangUpEvents}}
	err := control(sock, func(fd int) error {
		fds[0].Fd = int32(fd)
		_, _ = unix.Poll(fds, 0) // a signal leaves it to the next use to tell
		return nil
	})
	return err != nil || fds[0].Revents&^unix.POLLIN != 0
}

func control(c syscall.Conn, use func(fd int) error) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(closed, err)
}

func rights(control []byte) (all []int) {
	messages, _ := unix.ParseSocketControlMessage(control)
	for _, m := range messages {
		fds, _ := unix.ParseUnixRights(&m)
		all = append(all, fds...)
	}
	return all
}
