package seccomp

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// An alteration changes a file's mode, owner, times or extended attributes, which Landlock leaves open.
// It gets a path that leads to the held file, also if that is a link.
type alteration func(c *call, path string, args []uint64) error

// generaliseAlteration is generalise for those.
func generaliseAlteration(name string, a [6]uint64) (write, [6]uint64) {
	const noFollow, itself = unix.AT_SYMLINK_NOFOLLOW, 0
	byPath := func(f alteration, flags uint64) write { return alter(f, cwd, a[0], flags, a[1:]) }
	byDescriptor := func(f alteration) write { return alter(f, a[0], itself, 0, a[1:]) }
	switch name {
	case "chmod":
		return byPath(setMode, 0), a
	case "fchmod":
		return byDescriptor(setMode), a
	case "fchmodat":
		return alter(setMode, a[0], a[1], 0, a[2:]), a
	case "chown":
		return byPath(setOwner, 0), a
	case "lchown":
		return byPath(setOwner, noFollow), a
	case "fchown":
		return byDescriptor(setOwner), a
	case "fchownat":
		return alter(setOwner, a[0], a[1], a[4], a[2:]), a
	case "utime":
		return byPath(setTimes(0), 0), a
	case "utimes":
		return byPath(setTimes(1000), 0), a
	case "futimesat":
		return alter(setTimes(1000), a[0], a[1], 0, a[2:]), a
	case "utimensat":
		return alter(setTimes(1), a[0], a[1], a[3], a[2:]), a
	case "setxattr":
		return byPath(setAttribute, 0), a
	case "lsetxattr":
		return byPath(setAttribute, noFollow), a
	case "fsetxattr":
		return byDescriptor(setAttribute), a
	case "removexattr":
		return byPath(removeAttribute, 0), a
	case "lremovexattr":
		return byPath(removeAttribute, noFollow), a
	case "fremovexattr":
		return byDescriptor(removeAttribute), a
	}
	return nil, a
}

// alter takes no path for the descriptor's own file.
func alter(f alteration, dir, path, flags uint64, args []uint64) write {
	return func(c *call, g *Guard, _ [6]uint64) (_ int, err error) {
		var p place
		if path == 0 {
			p, err = c.hold(ownDescriptor(int(int32(dir))))
		} else {
			p, err = c.locate(int(int32(dir)), path, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
		}
		if err != nil {
			return 0, err
		}
		defer p.close()
		file := p.dir
		if p.name != "" {
			// A slash at the end would follow a link that was made since.
			if file, err = unix.Openat2(p.dir, p.name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}); err != nil {
				return 0, err
			}
			defer unix.Close(file)
		}
		var st unix.Stat_t
		if err := unix.Fstat(file, &st); err != nil {
			return 0, err
		}
		switch kind := st.Mode & unix.S_IFMT; {
		case kind == unix.S_IFCHR || kind == unix.S_IFBLK:
			return 0, unix.EROFS
		case p.openForWriting():
		default:
			if err := g.permit(p.path); err != nil {
				return 0, err
			}
		}
		return 0, f(c, ownDescriptor(file), args)
	}
}

func setMode(_ *call, path string, a []uint64) error { return unix.Chmod(path, uint32(a[0])) }

func setOwner(_ *call, path string, a []uint64) error {
	return unix.Chown(path, int(int32(a[0])), int(int32(a[1])))
}

// setTimes reads two times, whose fractions have this many nanoseconds, or none.
func setTimes(unit int64) alteration {
	return func(c *call, path string, a []uint64) error {
		if a[0] == 0 {
			return unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, 0)
		}
		var words [4]int64
		size := len(words) * 8
		if unit == 0 {
			size /= 2
		}
		data, err := c.read(a[0], size)
		if err != nil {
			return err
		}
		if copy(unsafe.Slice((*byte)(unsafe.Pointer(&words)), size), data); unit == 0 {
			words[2] = words[1]
		}
		return unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{{Sec: words[0], Nsec: words[1] * unit}, {Sec: words[2], Nsec: words[3] * unit}}, 0)
	}
}

const maxAttributeName, maxAttribute = 256, 64 << 10

func setAttribute(c *call, path string, a []uint64) error {
	name, err := c.text(a[0], maxAttributeName)
	if err != nil {
		return err
	} else if a[2] > maxAttribute {
		return unix.E2BIG
	}
	value, err := c.read(a[1], int(a[2]))
	if err != nil {
		return err
	}
	return unix.Setxattr(path, name, value, int(int32(a[3])))
}

func removeAttribute(c *call, path string, a []uint64) error {
	name, err := c.text(a[0], maxAttributeName)
	if err != nil {
		return err
	}
	return unix.Removexattr(path, name)
}
