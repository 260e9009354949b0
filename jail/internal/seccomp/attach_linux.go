package seccomp

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/early"
)

// Attach asks the enclosing jail's supervisor for a connection. It reports
// false outside a jail, where the kernel rejects the request, and when the
// supervisor declines. The file is closed on exec.
func Attach() (*os.File, bool) { return asFile(early.Request(attachOption)) }

// Dial is Attach for the jail of an agent tool itself. It can be called once.
func Dial() (*os.File, bool) { return asFile(early.Socket) }

func asFile(fd int) (*os.File, bool) { return os.NewFile(uintptr(fd), "supervisor"), fd >= 0 }

// Caller is a process that waits in Dial.
type Caller struct {
	PID, Umask int
	// Take returns a copy of one of its descriptors, for as long as it waits.
	Take func(fd int) (*os.File, error)
}

// Finished is Dial's answer, as an error, to a caller that only has to exit with this status.
type Finished uint8

func (Finished) Error() string { return "the call has finished" }

func attach(c *call, h Handlers) (int, error) {
	var file *os.File
	err := error(unix.EINVAL)
	switch option := uint32(c.args[0]); {
	case option == attachOption && h.Attach != nil:
		file, err = h.Attach()
	case option == early.DialOption && h.Dial != nil:
		caller := Caller{Take: func(fd int) (*os.File, error) {
			fd, err := c.take(fd)
			return os.NewFile(uintptr(fd), "stream"), err
		}}
		if caller.PID, _, caller.Umask, err = statusOf(int(c.tid)); err == nil {
			file, err = h.Dial(caller)
		}
	}
	if status, finished := errors.AsType[Finished](err); finished {
		return early.Finished + int(status), nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	return c.give(int(file.Fd()), unix.O_CLOEXEC)
}
