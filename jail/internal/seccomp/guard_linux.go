package seccomp

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail/internal/thread"
)

// Guard keeps a process from paths that no mount protects: those that do not
// exist yet, those that are replaced by rename, and without namespaces all. Its
// paths have their links resolved.
type Guard struct {
	// Fixed paths, and all under them, cannot be made, written, moved or removed.
	Fixed []string
	// Free paths are the exceptions among them.
	Free []string
	// Closed says the same of further paths.
	Closed func(path string) bool
	// Checked files can only be replaced by rename, if Check agrees.
	Checked []string

	// OnHost has it stand in for the mounts, with the next three.
	OnHost bool
	// Pinned names cannot be moved or removed.
	Pinned func(path string) bool
	// Hidden files cannot be opened. For reading, a hostile process can race that.
	Hidden func(path string) bool
	Ptys   *Ptys

	// Source names a file that the supervisor opens for whoever reads a path, be that Hidden or closed
	// by Landlock, or "". If a Checked file has one, that takes its new versions.
	Source func(path string) string
	// Changing comes before a path is judged for a write, and done after the write.
	Changing func(path string) (done func())

	Denied   func(path string)
	Check    func(path string, before, after []byte) error
	Replaced func(path string, before, after []byte)
}

// maxChecked bounds a Checked file.
const maxChecked = 64 << 20

// permit refuses a change at a guarded path.
func (g *Guard) permit(path string) error {
	if g.OnHost && g.Hidden(path) {
		return unix.EACCES
	} else if fspath.WithinAny(path, g.Fixed) && !fspath.WithinAny(path, g.Free) || fspath.WithinAny(path, g.Checked) || g.Closed(path) || strings.Contains(path, sealedSuffix) {
		g.Denied(path)
		return unix.EROFS
	}
	return nil
}

// onlyReads tells an open that can change nothing.
func (c *call) onlyReads(name string) bool {
	const changing = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC
	return name == "open" && c.args[1]&changing == 0 || name == "openat" && c.args[2]&changing == 0
}

// screen leaves an open to the kernel, which alone can apply Landlock to it, unless the file has a Source.
func (c *call) screen(g *Guard, a [6]uint64) (int, error) {
	if !g.OnHost || a[2]&unix.O_PATH != 0 {
		return 0, errContinue
	}
	var source string
	_, err := c.at(a[0], a[1], a[2]&unix.O_NOFOLLOW == 0, func(p place) error {
		if source = g.source(p.path); source == "" && g.Hidden(p.path) && p.exists() {
			return unix.EACCES
		}
		return nil
	})
	if source != "" {
		return c.lend(source, int(int32(a[2])))
	} else if err == nil || errors.Is(err, unix.ENOENT) { // our /proc/self is not the caller's
		return 0, errContinue
	}
	return 0, err
}

func (g *Guard) source(path string) string {
	if g.Source == nil {
		return ""
	}
	return g.Source(path)
}

// lend opens a regular file for reading in the caller's stead, and like it with no capability.
func (c *call) lend(path string, flags int) (given int, err error) {
	err = thread.Unprivileged(func(bool) error {
		held, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			return err
		}
		defer unix.Close(held)
		var st unix.Stat_t
		if err := unix.Fstat(held, &st); err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
			return errContinue
		}
		fd, err := unix.Open(ownDescriptor(held), flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		given, err = c.give(fd, uint32(flags&unix.O_CLOEXEC))
		return err
	})
	return given, err
}

// pins makes the kernel's check for a mount point, which holds only for a caller in that mount namespace.
func (g *Guard) pins(p place) bool {
	var st unix.Statx_t
	return g.OnHost && g.Pinned(p.path) || unix.Statx(p.dir, p.name, unix.AT_SYMLINK_NOFOLLOW, 0, &st) == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// permitTree also refuses the directories above a guarded path, where a rename
// or a link would put a whole tree.
func (g *Guard) permitTree(path string) error {
	if slices.ContainsFunc(slices.Concat(g.Fixed, g.Checked), func(guarded string) bool { return fspath.Within(guarded, path) }) {
		g.Denied(path)
		return unix.EROFS
	}
	return g.permit(path)
}

// install stands in for a rename or a link onto a Checked file. That gets a new file with
// the bytes that were checked, since the caller may still have the old one open.
func (g *Guard) install(from, to place, flags uint) error {
	after, err := from.contents()
	if err != nil {
		return err
	}
	if source := g.source(to.path); source != "" && source != to.path {
		if to.dir, err = unix.Open(filepath.Dir(source), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
			return err
		}
		defer to.close()
		to.name = filepath.Base(source)
	}
	before, err := to.contents()
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	if g.Check(to.path, before, after) != nil {
		return unix.EROFS
	}
	// A name under which the guard lets nobody else open it.
	name := to.name + sealedSuffix + strconv.FormatUint(rand.Uint64(), 36)
	fd, err := unix.Openat(to.dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	next := os.NewFile(uintptr(fd), name)
	_, err = next.Write(after)
	if err = errors.Join(err, next.Sync(), next.Close()); err == nil {
		err = unix.Renameat2(to.dir, name, to.dir, to.name, flags)
	}
	if err != nil {
		_ = unix.Unlinkat(to.dir, name, 0) // the first error is the one to report
		return err
	}
	g.Replaced(to.path, before, after)
	return nil
}

const sealedSuffix = ".ua-checked-"

func (p place) contents() ([]byte, error) {
	fd, err := unix.Openat(p.dir, p.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), p.path)
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxChecked+1))
	if len(data) > maxChecked {
		return nil, unix.EFBIG
	}
	return data, err
}
