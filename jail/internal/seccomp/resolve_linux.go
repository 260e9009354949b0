package seccomp

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// resolve opens path with O_PATH as the caller sees it. No link leads out of
// the caller's root.
func (c *call) resolve(path string) (int, error) {
	if fd, rest, ok := cutDescriptor(path); ok {
		start, err := c.takeFile(fd)
		if errors.Is(err, unix.EBADF) {
			err = unix.ENOENT
		}
		if err != nil || rest == "" {
			return start, err
		}
		defer unix.Close(start)
		return openPath(start, rest, unix.RESOLVE_BENEATH)
	}
	if !strings.HasPrefix(path, "/") {
		cwd, err := os.Readlink(c.procPath("cwd"))
		if err != nil {
			return -1, err
		}
		path = cwd + "/" + path
	}
	root, err := c.openProc("root", unix.O_PATH)
	if err != nil {
		return -1, err
	}
	defer unix.Close(root)
	return openPath(root, path, unix.RESOLVE_IN_ROOT)
}

// cutDescriptor splits a path that starts at a descriptor, which is how
// programs reach a socket whose path is too long for an address. Walking it
// would take "self" for the supervisor.
func cutDescriptor(path string) (fd int, rest string, ok bool) {
	for _, prefix := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		if after, found := strings.CutPrefix(path, prefix); found {
			number, rest, _ := strings.Cut(after, "/")
			fd, err := strconv.ParseUint(number, 10, 31)
			return int(fd), strings.TrimLeft(rest, "/"), err == nil
		}
	}
	return 0, "", false
}

func openPath(dir int, path string, scope uint64) (fd int, err error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: scope | unix.RESOLVE_NO_MAGICLINKS}
	// A rename anywhere on the machine makes a scoped ".." fail with EAGAIN.
	for range 64 {
		if fd, err = unix.Openat2(dir, path, &how); !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return fd, err
}
