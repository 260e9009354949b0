package seccomp

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Exec is a program that is about to start. A hostile process can change it
// after it was read, so it serves to notice and not to confine.
type Exec struct {
	PID  int
	Path string // absolute, as the caller sees it
	File os.FileInfo
	Args []string // at most maxArgs of them
}

const maxArgs = 64

func execve(c *call, h Handlers) (int, error) {
	return 0, c.announce(h, unix.AT_FDCWD, c.args[0], c.args[1])
}

func execveat(c *call, h Handlers) (int, error) {
	return 0, c.announce(h, int(int32(c.args[0])), c.args[1], c.args[2])
}

// announce leaves a call that must fail to the kernel, which knows the right error.
func (c *call) announce(h Handlers, dir int, path, args uint64) error {
	var e Exec
	var err error
	if e.Path, err = c.pathAt(dir, path); err != nil {
		return errContinue
	}
	fd, err := c.resolve(e.Path)
	if err != nil {
		return errContinue
	}
	file := os.NewFile(uintptr(fd), e.Path)
	defer file.Close()
	if e.File, err = file.Stat(); err != nil {
		return errContinue
	}
	if e.PID, _, err = statusOf(int(c.tid)); err != nil {
		return err
	}
	for ; len(e.Args) < maxArgs; args += 8 {
		pointer, err := c.read(args, 8)
		if err != nil {
			break
		}
		const maxArgument = 128 << 10
		arg, err := c.text(binary.NativeEndian.Uint64(pointer), maxArgument)
		if err != nil {
			break // at the null pointer that ends the list
		}
		e.Args = append(e.Args, arg)
	}
	if h.Exec != nil && h.Exec(e) != nil {
		return unix.EACCES
	}
	return errContinue
}
