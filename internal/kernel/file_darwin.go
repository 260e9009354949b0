package kernel

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	Search           = unix.O_SEARCH
	SetLock, GetLock = 90, 92 // F_OFD_SETLK and F_OFD_GETLK
	ErrUnlinkDir     = unix.EPERM
	ErrNotGranted    = unix.EPERM
	NullDevice       = 3<<24 | 2
)

func Open(at int, path string, flags int) (int, error) {
	// The kernel refuses the two flags together.
	return unix.Openat(at, path, flags&^unix.O_NOFOLLOW|unix.O_NOFOLLOW_ANY|unix.O_CLOEXEC, 0)
}

func OpenBelow(at int, path string, flags int) (int, error) {
	if !filepath.IsLocal(path) {
		return -1, unix.EXDEV
	}
	fd, err := Open(at, path, flags)
	if err != nil {
		return -1, err
	}
	var above, below unix.Stat_t
	if unix.Fstat(at, &above) != nil || unix.Fstat(fd, &below) != nil || above.Dev != below.Dev {
		unix.Close(fd)
		return -1, unix.EXDEV
	}
	return fd, nil
}

// Enter changes the mode first, since nothing opens a directory that cannot be searched.
func Enter(at int, path string, need uint32) (fd int, old uint32, changed bool, err error) {
	p, err := Pin(at, path)
	if err != nil {
		return -1, 0, false, err
	}
	defer p.Close()
	if need |= unix.S_IXUSR; p.Mode&unix.S_IFMT == unix.S_IFDIR && p.Mode&need != need {
		old = p.Mode & 0o7777
		changed = p.Chmod(old|need) == nil
	}
	if fd, err = p.Open(Search); err != nil && changed {
		return -1, 0, false, errors.Join(err, p.Chmod(old))
	}
	return fd, old, changed, err
}

func Fchmod(fd int, mode uint32) error { return unix.Fchmod(fd, mode) }

// Reach gives the thread a working directory of its own, since no path leads through /dev/fd.
func Reach(dir int) (path string, release func(), err error) {
	runtime.LockOSThread()
	if err := unix.PthreadFchdir(dir); err != nil {
		runtime.UnlockOSThread()
		return "", nil, err
	}
	return ".", func() {
		if unix.PthreadFchdir(-1) == nil { // else no other goroutine may have the thread
			runtime.UnlockOSThread()
		}
	}, nil
}

func PathOf(fd int) (string, error) {
	var path [unix.PathMax]byte
	// Package unix takes fcntl's argument only as a number, so the buffer must not move.
	var pinner runtime.Pinner
	pinner.Pin(&path)
	defer pinner.Unpin()
	_, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(&path))))
	return unix.ByteSliceToString(path[:]), err
}

// SameName ignores case, as most volumes do.
func SameName(a, b string) bool { return strings.EqualFold(a, b) }

// Stat leaves Life zero: APFS uses no inode number twice, and a birth time moves back with the file's.
func Stat(at int, name string) (Status, error) {
	var st unix.Stat_t
	err := unix.Fstatat(at, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return Status{
		Mode: uint32(st.Mode), UID: st.Uid, GID: st.Gid, Links: uint32(st.Nlink), Inode: st.Ino,
		Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Born: st.Btim.Nano(),
	}, err
}

func Changed(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// Lease can never rule a writer out: leases take an entitlement.
func Lease(*os.File) error { return unix.EAGAIN }

func EndLease(*os.File) {}

func Mkfifo(at int, name string, mode uint32) error {
	dir, release, err := Reach(at)
	if err != nil {
		return err
	}
	defer release()
	return unix.Mkfifo(dir+"/"+name, mode)
}

func Allocate(f *os.File, size int64) error {
	store := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size}
	if err := unix.FcntlFstore(f.Fd(), unix.F_PREALLOCATE, &store); err != nil {
		return err
	}
	return f.Truncate(size)
}

// Nameless needs a writable TMPDIR, where the file has a name for a moment.
func Nameless(label string) (*os.File, error) {
	f, err := os.CreateTemp("", "ua-"+label)
	if err != nil {
		return nil, err
	}
	if err := syscall.Unlink(f.Name()); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func FoldCase(path string) string {
	folded := []byte(path)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
