package seccomp

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filechange"
)

// Journal is told of each change to a file before the kernel makes it. The
// caller can swap a path in between, so this serves undo and is no boundary.
type Journal struct {
	// Root is the jail's.
	Root *os.File
	// Before refuses the call with an error.
	Before func(filechange.Touch) error
}

// operand says where a call has a path: the argument with the directory, or noArg, and the one with the name, or noArg.
type operand struct{ dir, name int }

const noArg = -1

// change is what a call does to its path, and to a second one.
type change struct {
	does     filechange.Does
	path, to operand
	follow   bool
}

// changesOf returns what a call may do.
func (c *call) changesOf(name string) []change {
	plain, at := operand{noArg, 0}, operand{0, 1}
	opening := func(path operand, flags uint64) []change {
		switch {
		case flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == 0, flags&(unix.O_PATH|unix.O_DIRECTORY) != 0:
			return []change{}
		case flags&unix.O_CREAT != 0 && flags&unix.O_EXCL != 0:
			return []change{{does: filechange.Makes, path: path}}
		}
		return []change{{does: filechange.Writes, path: path, follow: flags&unix.O_NOFOLLOW == 0}}
	}
	switch a := c.args; name {
	case "openat":
		return opening(at, a[2])
	case "open":
		return opening(plain, a[1])
	case "openat2":
		flags, _ := c.peek(a[2], 8)
		return opening(at, binary.NativeEndian.Uint64(append(flags, make([]byte, 8)...)))
	case "creat", "truncate":
		return opening(plain, unix.O_WRONLY)
	case "mkdir", "mknod":
		return []change{{does: filechange.Makes, path: plain}}
	case "mkdirat", "mknodat":
		return []change{{does: filechange.Makes, path: at}}
	case "symlink":
		return []change{{does: filechange.Makes, path: operand{noArg, 1}}}
	case "symlinkat":
		return []change{{does: filechange.Makes, path: operand{1, 2}}}
	case "link":
		return []change{{does: filechange.Names, path: plain}, {does: filechange.Makes, path: operand{noArg, 1}}}
	case "linkat":
		return []change{{does: filechange.Names, path: at, follow: a[4]&unix.AT_SYMLINK_FOLLOW != 0}, {does: filechange.Makes, path: operand{2, 3}}}
	case "unlink", "rmdir":
		return []change{{does: filechange.Removes, path: plain}}
	case "unlinkat":
		return []change{{does: filechange.Removes, path: at}}
	case "rename":
		return []change{{does: filechange.Renames, path: plain, to: operand{noArg, 1}}}
	case "renameat", "renameat2":
		if name == "renameat2" && a[4]&unix.RENAME_EXCHANGE != 0 {
			return []change{{does: filechange.Exchanges, path: at, to: operand{2, 3}}}
		}
		return []change{{does: filechange.Renames, path: at, to: operand{2, 3}}}
	case "chmod", "utime", "utimes":
		return []change{{does: filechange.Alters, path: plain, follow: true}}
	case "fchmodat", "futimesat":
		return []change{{does: filechange.Alters, path: at, follow: true}}
	case "utimensat":
		return []change{{does: filechange.Alters, path: at, follow: a[3]&unix.AT_SYMLINK_NOFOLLOW == 0}}
	case "fchmod":
		return []change{{does: filechange.Alters, path: operand{0, noArg}}}
	}
	return nil
}

// tell passes over a path that it cannot find, since the kernel will fail on it too.
func (j *Journal) tell(c *call, changes []change) error {
	for _, what := range changes {
		t := filechange.Touch{Does: what.does, Path: j.find(c, what.path, what.follow), MayWait: c.stepAside}
		if what.does >= filechange.Renames {
			if t.To = j.find(c, what.to, false); t.To == "" {
				continue
			}
		}
		if t.Path == "" {
			continue
		} else if err := j.Before(t); err != nil {
			return err
		}
	}
	return nil
}

// find returns a path without links, or "".
func (j *Journal) find(c *call, o operand, follow bool) string {
	dir := unix.AT_FDCWD
	if o.dir != noArg {
		dir = int(int32(c.args[o.dir]))
	}
	if o.name == noArg {
		path, _ := c.directory(dir)
		return path
	}
	path, err := c.pathAt(dir, c.args[o.name])
	if err != nil || path == os.DevNull {
		return ""
	}
	// Most paths pass no link, and one call shows that.
	lookedUp := path
	if !follow {
		lookedUp = path[:strings.LastIndexByte(strings.TrimRight(path, "/"), '/')+1]
	}
	fd, err := openPath(int(j.Root.Fd()), lookedUp, unix.RESOLVE_IN_ROOT|unix.RESOLVE_NO_SYMLINKS)
	if err == nil {
		unix.Close(fd)
	}
	if !errors.Is(err, unix.ELOOP) {
		return filepath.Clean(path)
	}
	p, err := c.locate(dir, c.args[o.name], follow)
	if err != nil {
		return ""
	}
	p.close()
	return p.path
}
