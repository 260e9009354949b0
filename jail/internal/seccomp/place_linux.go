package seccomp

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A place is a name in a directory that is held open, so that what was checked
// is what is changed. With no name it is the held file itself.
type place struct {
	dir  int
	name string // with any slash that ended the caller's path
	path string // as the caller's jail names it, without links
}

func (p place) close() { unix.Close(p.dir) }

// at returns the place as the arguments of a system call.
func (p place) at() (dir int, name string) {
	if p.name == "" {
		return unix.AT_FDCWD, ownDescriptor(p.dir)
	}
	return p.dir, p.name
}

func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// pathAt reads a path from the caller, and makes it absolute.
func (c *call) pathAt(dir int, address uint64) (string, error) {
	path, err := c.text(address, unix.PathMax)
	switch {
	case err != nil || filepath.IsAbs(path):
		return path, err
	case path == "" && dir == unix.AT_FDCWD:
		return "", unix.ENOENT
	case path == "":
		return ownDescriptor(dir), nil
	}
	base, err := c.directory(dir)
	return base + "/" + path, err
}

// directory returns the path of one of the caller's descriptors.
func (c *call) directory(fd int) (string, error) {
	name := "cwd"
	if fd != unix.AT_FDCWD {
		name = "fd/" + strconv.Itoa(fd)
	}
	path, err := os.Readlink(c.procPath(name))
	if err != nil {
		// A process that is not dumpable keeps that directory to itself.
		held, err := c.take(fd)
		if err != nil {
			return "", err
		}
		defer unix.Close(held)
		path, _ = os.Readlink(ownDescriptor(held))
	}
	if !filepath.IsAbs(path) {
		return "", unix.ENOTDIR
	}
	return path, nil
}

// locate finds the place that a path of the caller's names, and with follow the
// one that a link there leads to.
func (c *call) locate(dir int, address uint64, follow bool) (place, error) {
	path, err := c.pathAt(dir, address)
	const maxLinks = 40
	for links := 0; err == nil; links++ {
		var p place
		if p, err = c.hold(path); err != nil || !follow || p.name == "" {
			return p, err
		}
		target := make([]byte, unix.PathMax)
		n, readErr := unix.Readlinkat(p.dir, p.name, target)
		if readErr != nil {
			return p, nil
		}
		p.close()
		if path = string(target[:n]); !filepath.IsAbs(path) {
			path = filepath.Dir(p.path) + "/" + path
		}
		if links == maxLinks {
			err = unix.ELOOP
		}
	}
	return place{}, err
}

func (c *call) hold(path string) (p place, err error) {
	if fd, rest, ok := cutDescriptor(path); ok && rest != "" {
		if path, err = c.directory(fd); err != nil {
			return p, err
		}
		path += "/" + rest
	}
	parent, base := filepath.Split(strings.TrimRight(path, "/"))
	if _, _, ok := cutDescriptor(path); ok || base == "" || base == "." || base == ".." {
		parent, base = path, ""
	} else {
		p.name = path[len(parent):]
	}
	if p.dir, err = c.resolve(parent); err != nil {
		return p, err
	}
	if parent, err = os.Readlink(ownDescriptor(p.dir)); err != nil {
		p.close()
		return p, errors.Join(unix.ENAMETOOLONG, err)
	}
	p.path = filepath.Join(parent, base)
	return p, nil
}

func (p place) exists() bool {
	var st unix.Stat_t
	dir, name := p.at()
	return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil
}

// openForWriting tells one of the caller's descriptors that is.
func (p place) openForWriting() bool {
	flags, err := unix.FcntlInt(uintptr(p.dir), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY
}
