package kernel

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// Search opens a directory only to reach what is in it.
	Search = unix.O_PATH | unix.O_DIRECTORY
	// SetLock and GetLock are for locks that belong to an open file, not to a process.
	SetLock, GetLock = unix.F_OFD_SETLK, unix.F_OFD_GETLK
	// ErrUnlinkDir is what unlink says of a directory.
	ErrUnlinkDir = unix.EISDIR
	// ErrNotGranted is what access says of writing a file that the jail shows read-only.
	ErrNotGranted = unix.EROFS
	// NullDevice is the number of /dev/null.
	NullDevice = 1<<8 | 3
)

func byDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Open is openat for a path with no link in it.
func Open(at int, path string, flags int) (int, error) {
	return unix.Openat2(at, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// OpenBelow is Open for a path that leaves neither the directory nor its mount.
func OpenBelow(at int, path string, flags int) (int, error) {
	return unix.Openat2(at, path, &unix.OpenHow{
		Flags:   uint64(flags | unix.O_CLOEXEC),
		Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV | unix.RESOLVE_BENEATH,
	})
}

// Enter opens a directory for Search, and gives its owner the rights that are
// needed. If it has changed the mode, it returns the old one.
func Enter(at int, path string, need uint32) (fd int, old uint32, changed bool, err error) {
	fd, err = Open(at, path, Search)
	var st unix.Stat_t
	if err == nil && need != 0 && unix.Fstat(fd, &st) == nil && st.Mode&need != need {
		old = st.Mode & 0o7777
		changed = Fchmod(fd, old|need) == nil
	}
	return fd, old, changed, err
}

// Fchmod also takes a descriptor that was opened for Search.
func Fchmod(fd int, mode uint32) error { return unix.Chmod(byDescriptor(fd), mode) }

// Reach returns a short path that stays with an open directory until release.
// Only the calling goroutine may use it, and for one directory at a time.
func Reach(dir int) (path string, release func(), err error) {
	return byDescriptor(dir), func() {}, nil
}

// PathOf returns the present name of an open file.
func PathOf(fd int) (string, error) { return os.Readlink(byDescriptor(fd)) }

// SameName tells whether two names in a directory may be one file's.
func SameName(a, b string) bool { return a == b }

// Stat describes a name in a directory.
func Stat(at int, name string) (Status, error) {
	var st unix.Statx_t
	err := unix.Statx(at, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	nano := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	return Status{
		Mode: uint32(st.Mode), UID: st.Uid, GID: st.Gid, Links: st.Nlink, Inode: st.Ino, Life: nano(st.Btime),
		Size: int64(st.Size), Modified: nano(st.Mtime), Changed: nano(st.Ctime), Born: nano(st.Btime),
	}, err
}

// Changed returns a file's ctime.
func Changed(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// Lease fails with EAGAIN if a process may have the file open for writing.
func Lease(f *os.File) error {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err
}

// EndLease does what closing the file would.
func EndLease(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) }

// Mkfifo makes a named pipe in a directory.
func Mkfifo(at int, name string, mode uint32) error {
	return unix.Mknodat(at, name, unix.S_IFIFO|mode, 0)
}

// Allocate gives an empty file a size, and the blocks for it.
func Allocate(f *os.File, size int64) error { return unix.Fallocate(int(f.Fd()), 0, 0, size) }

// Nameless returns an empty file that no path leads to.
func Nameless(label string) (*os.File, error) {
	fd, err := unix.MemfdCreate(label, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), label), nil
}

// FoldCase lowers ASCII letters where a file's name has no case.
func FoldCase(path string) string { return path }
