package seccomp

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail/internal/thread"
)

// A write is a call that changes a file or a name, in its most general form.
// The supervisor makes it in the caller's stead, through the caller's mounts.
type write func(c *call, g *Guard, args [6]uint64) (int, error)

// cwd is AT_FDCWD as an argument.
const cwd = uint64(1<<64 + unix.AT_FDCWD)

// generalise returns the write that carries out a call, and its arguments.
func generalise(name string, a [6]uint64) (write, [6]uint64) {
	type args = [6]uint64
	switch name {
	case "openat":
		return openat, a
	case "open":
		return openat, args{cwd, a[0], a[1], a[2]}
	case "creat":
		return openat, args{cwd, a[0], unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC, a[1]}
	case "truncate":
		return truncate, a
	case "mkdirat":
		return mkdirat, a
	case "mkdir":
		return mkdirat, args{cwd, a[0], a[1]}
	case "mknodat":
		return mknodat, a
	case "mknod":
		return mknodat, args{cwd, a[0], a[1]}
	case "symlinkat":
		return symlinkat, a
	case "symlink":
		return symlinkat, args{a[0], cwd, a[1]}
	case "linkat":
		return linkat, a
	case "link":
		return linkat, args{cwd, a[0], cwd, a[1]}
	case "unlinkat":
		return unlinkat, a
	case "unlink":
		return unlinkat, args{cwd, a[0]}
	case "rmdir":
		return unlinkat, args{cwd, a[0], unix.AT_REMOVEDIR}
	case "renameat2":
		return renameat2, a
	case "renameat":
		return renameat2, args{a[0], a[1], a[2], a[3]}
	case "rename":
		return renameat2, args{cwd, a[0], cwd, a[1]}
	}
	return generaliseAlteration(name, a)
}

// carryOut makes a write with the caller's umask and, like it, no capability.
func (c *call) carryOut(w write, g *Guard, args [6]uint64) (result int, err error) {
	_, _, umask, err := statusOf(int(c.tid))
	if err != nil {
		return 0, err
	}
	c.changing = g.Changing
	err = thread.Unprivileged(func(ownUmask bool) error {
		if ownUmask {
			unix.Umask(umask)
		} else {
			c.umask = uint32(umask)
		}
		result, err = w(c, g, args)
		return err
	})
	return result, err
}

// at runs f on the place that a directory and a path name.
func (c *call) at(dir, path uint64, follow bool, f func(place) error) (int, error) {
	p, err := c.locate(int(int32(dir)), path, follow)
	if err != nil {
		return 0, err
	}
	defer p.close()
	if c.changing != nil {
		defer c.changing(p.path)()
	}
	return 0, f(p)
}

// create is at for a call that makes a name. Programs count on its error for one that is taken.
func (c *call) create(dir, path uint64, permit func(string) error, f func(place) error) (int, error) {
	return c.at(dir, path, false, func(p place) error {
		if p.exists() {
			return unix.EEXIST
		} else if err := permit(p.path); err != nil {
			return err
		}
		return f(p)
	})
}

func (c *call) open(g *Guard, p place, flags int, mode uint32) (int, error) {
	if g.OnHost && fspath.WithinAny(p.path, []string{"/dev/ptmx", "/dev/pts"}) && !p.openForWriting() {
		return g.Ptys.open(p.path, flags)
	}
	// What the caller has open for writing, such as /dev/stderr, it may open again.
	if !p.openForWriting() {
		if err := g.permit(p.path); err != nil {
			return -1, err
		}
	}
	if p.path == "/dev/tty" {
		return c.openTerminal(flags)
	}
	if p.name != "" {
		flags |= unix.O_NOFOLLOW // a link that was made since
	}
	dir, name := p.at()
	return unix.Openat(dir, name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode&^c.umask)
}

// openTerminal opens the caller's controlling terminal: ours, or a pty of its jail.
func (c *call) openTerminal(flags int) (int, error) {
	stat, err := os.ReadFile(c.procPath("stat"))
	if err != nil {
		return -1, err
	}
	var state string
	var parent, group, session int
	var device uint64
	if _, err := fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &parent, &group, &session, &device); err != nil {
		return -1, err
	}
	flags |= unix.O_CLOEXEC | unix.O_NOCTTY
	if ours, _ := unix.Getsid(0); device == 0 {
		return -1, unix.ENXIO
	} else if session == ours {
		return unix.Open("/dev/tty", flags, 0)
	}
	pty, err := c.resolve(fmt.Sprint("/dev/pts/", unix.Minor(device)))
	if err != nil {
		return -1, err
	}
	defer unix.Close(pty)
	return unix.Open(ownDescriptor(pty), flags, 0)
}

func openat(c *call, g *Guard, a [6]uint64) (given int, err error) {
	flags := int(int32(a[2]))
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	_, err = c.at(a[0], a[1], flags&unix.O_NOFOLLOW == 0 && !exclusive, func(p place) error {
		if exclusive && p.exists() {
			return unix.EEXIST
		}
		fd, err := c.open(g, p, flags, uint32(a[3]))
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		given, err = c.give(fd, uint32(flags&unix.O_CLOEXEC))
		return err
	})
	return given, err
}

func truncate(c *call, g *Guard, a [6]uint64) (int, error) {
	return c.at(cwd, a[0], true, func(p place) error {
		fd, err := c.open(g, p, unix.O_WRONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return unix.Ftruncate(fd, int64(a[1]))
	})
}

func mkdirat(c *call, g *Guard, a [6]uint64) (int, error) {
	return c.create(a[0], a[1], g.permit, func(p place) error { return unix.Mkdirat(p.dir, p.name, uint32(a[2])&^c.umask) })
}

func mknodat(c *call, g *Guard, a [6]uint64) (int, error) {
	if kind := a[2] & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return 0, unix.EPERM
	}
	return c.create(a[0], a[1], g.permit, func(p place) error { return unix.Mknodat(p.dir, p.name, uint32(a[2])&^c.umask, 0) })
}

func symlinkat(c *call, g *Guard, a [6]uint64) (int, error) {
	target, err := c.text(a[0], unix.PathMax)
	if err != nil {
		return 0, err
	}
	return c.create(a[1], a[2], g.permitTree, func(p place) error { return unix.Symlinkat(target, p.dir, p.name) })
}

func linkat(c *call, g *Guard, a [6]uint64) (int, error) {
	return c.at(a[0], a[1], a[4]&unix.AT_SYMLINK_FOLLOW != 0, func(from place) error {
		if err := g.permit(from.path); err != nil { // a second name would be a way to write it
			return err
		}
		permit := func(path string) error {
			if slices.Contains(g.Checked, path) && from.name != "" {
				return nil
			}
			return g.permitTree(path)
		}
		_, err := c.create(a[2], a[3], permit, func(to place) error {
			if slices.Contains(g.Checked, to.path) { // Claude Code makes its first one so
				return g.install(from, to, unix.RENAME_NOREPLACE)
			}
			dir, name := from.at()
			if from.name == "" {
				return unix.Linkat(dir, name, to.dir, to.name, unix.AT_SYMLINK_FOLLOW)
			}
			return unix.Linkat(dir, name, to.dir, to.name, 0)
		})
		return err
	})
}

func unlinkat(c *call, g *Guard, a [6]uint64) (int, error) {
	return c.at(a[0], a[1], false, func(p place) error {
		switch {
		case p.name == "":
			return unix.EINVAL
		case !p.exists():
			return unix.ENOENT
		}
		if err := g.permit(p.path); err != nil {
			return err
		} else if g.pins(p) {
			return unix.EBUSY
		}
		return unix.Unlinkat(p.dir, p.name, int(int32(a[2])))
	})
}

func renameat2(c *call, g *Guard, a [6]uint64) (int, error) {
	return c.at(a[0], a[1], false, func(from place) error {
		_, err := c.at(a[2], a[3], false, func(to place) error { return g.rename(from, to, uint(uint32(a[4]))) })
		return err
	})
}

func (g *Guard) rename(from, to place, flags uint) error {
	switch {
	case from.name == "" || to.name == "":
		return unix.EBUSY
	case flags&unix.RENAME_WHITEOUT != 0:
		return unix.EPERM
	case !from.exists():
		return unix.ENOENT
	case flags&unix.RENAME_NOREPLACE != 0 && to.exists():
		return unix.EEXIST
	}
	if err := g.permitTree(from.path); err != nil {
		return err
	}
	if slices.Contains(g.Checked, to.path) && flags&unix.RENAME_EXCHANGE == 0 {
		if err := g.install(from, to, 0); err != nil {
			return err
		}
		return unix.Unlinkat(from.dir, from.name, 0)
	}
	if err := g.permitTree(to.path); err != nil {
		return err
	} else if g.pins(from) || g.pins(to) {
		return unix.EBUSY
	}
	return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags)
}
