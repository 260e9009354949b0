package seccomp

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// socketpair answers a request for a datagram pair with a SOCK_SEQPACKET one,
// which keeps message boundaries too but can never address a third socket.
func socketpair(c *call, _ Handlers) (int, error) {
	const typeMask = 0xf
	flags, protocol := int(int32(c.args[1]))&^typeMask, int(int32(c.args[2]))
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|flags, protocol)
	if err != nil {
		return 0, err
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])

	// Unlike a write by thread id, this cannot reach a process that took the id over.
	memory, err := c.openProc("mem", unix.O_WRONLY)
	if err != nil {
		return 0, err
	}
	defer unix.Close(memory)
	store := func(numbers []byte) error {
		if n, _ := unix.Pwrite(memory, numbers, int64(c.args[3])); n != len(numbers) {
			return unix.EFAULT
		}
		return nil
	}
	// A descriptor cannot be taken back, so a bad address must show first.
	if err := store(make([]byte, 8)); err != nil {
		return 0, err
	}
	var numbers []byte
	for _, fd := range pair {
		given, err := c.give(fd, uint32(flags&unix.SOCK_CLOEXEC))
		if err != nil {
			return 0, err
		}
		numbers = binary.NativeEndian.AppendUint32(numbers, uint32(given))
	}
	return 0, store(numbers)
}
