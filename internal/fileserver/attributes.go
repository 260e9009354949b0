//go:build linux

package fileserver

import (
	"context"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
)

func (n *node) Getattr(ctx context.Context, handle fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	if f, ok := handle.(*file); ok {
		return fs.ToErrno(n.report(f.fd, out))
	}
	return n.do(ctx, 0, func(fd int) error { return n.report(fd, out) })
}

func (n *node) report(fd int, out *fuse.AttrOut) error {
	st, err := describe(fd, "")
	out.Attr = n.attributes(&st)
	out.SetTimeout(cacheTime)
	return err
}

// Access leaves the rules out, so that a program goes on to the call that is explained.
func (n *node) Access(ctx context.Context, mask uint32) syscall.Errno {
	return n.do(ctx, 0, func(fd int) error { return unix.Access(byHandle(fd), mask) })
}

func (n *node) Setattr(ctx context.Context, handle fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	var ops filerule.Op
	if in.Valid&(fuse.FATTR_MODE|fuse.FATTR_UID|fuse.FATTR_GID) != 0 {
		ops |= filerule.Chmod
	}
	f, _ := handle.(*file)
	opened := f != nil && f.writes
	if in.Valid&(fuse.FATTR_SIZE|fuse.FATTR_ATIME|fuse.FATTR_MTIME) != 0 && !opened {
		ops |= filerule.Write
	}
	return n.do(ctx, ops, func(fd int) (err error) {
		if mode, ok := in.GetMode(); ok {
			err = unix.Chmod(byHandle(fd), mode)
		}
		if err == nil && in.Valid&(fuse.FATTR_UID|fuse.FATTR_GID) != 0 {
			user, _ := in.GetUID() // all ones if it stays
			group, _ := in.GetGID()
			err = unix.Fchownat(fd, "", int(int32(user)), int(int32(group)), unix.AT_EMPTY_PATH)
		}
		if size, ok := in.GetSize(); ok && err == nil && opened {
			err = unix.Ftruncate(f.fd, int64(size))
		} else if ok && err == nil {
			err = unix.Truncate(byHandle(fd), int64(size))
		}
		if err == nil && in.Valid&(fuse.FATTR_ATIME|fuse.FATTR_MTIME) != 0 {
			err = unix.UtimesNanoAt(unix.AT_FDCWD, byHandle(fd), []unix.Timespec{
				timeToSet(in.Valid, fuse.FATTR_ATIME, fuse.FATTR_ATIME_NOW, in.Atime, in.Atimensec),
				timeToSet(in.Valid, fuse.FATTR_MTIME, fuse.FATTR_MTIME_NOW, in.Mtime, in.Mtimensec),
			}, 0)
		}
		if err != nil {
			return err
		}
		return n.report(fd, out)
	})
}

func timeToSet(valid, given, now uint32, seconds uint64, nanoseconds uint32) unix.Timespec {
	switch {
	case valid&now != 0:
		return unix.Timespec{Nsec: unix.UTIME_NOW}
	case valid&given != 0:
		return unix.Timespec{Sec: int64(seconds), Nsec: int64(nanoseconds)}
	}
	return unix.Timespec{Nsec: unix.UTIME_OMIT}
}

// isServed tells the extended attributes that pass. The others hold ids and
// labels, which mean something else in the jail's user namespace.
func isServed(attribute string) bool { return strings.HasPrefix(attribute, "user.") }

func (n *node) Getxattr(ctx context.Context, attribute string, value []byte) (size uint32, errno syscall.Errno) {
	if !isServed(attribute) {
		return 0, unix.ENODATA
	}
	errno = n.do(ctx, filerule.Read, func(fd int) error {
		got, err := unix.Getxattr(byHandle(fd), attribute, value)
		size = uint32(max(got, 0))
		return err
	})
	return size, errno
}

func (n *node) Listxattr(ctx context.Context, names []byte) (uint32, syscall.Errno) {
	const longestList = 64 << 10
	var served []byte
	errno := n.do(ctx, 0, func(fd int) error {
		if size, err := unix.Listxattr(byHandle(fd), nil); size <= 0 {
			return err
		}
		all := make([]byte, longestList)
		size, err := unix.Listxattr(byHandle(fd), all)
		for name := range strings.SplitAfterSeq(string(all[:max(size, 0)]), "\x00") {
			if isServed(name) {
				served = append(served, name...)
			}
		}
		return err
	})
	if errno == 0 && copy(names, served) < len(served) {
		errno = unix.ERANGE
	}
	return uint32(len(served)), errno
}

func (n *node) Setxattr(ctx context.Context, attribute string, value []byte, flags uint32) syscall.Errno {
	if !isServed(attribute) {
		return unix.EOPNOTSUPP
	}
	return n.do(ctx, filerule.Chmod, func(fd int) error { return unix.Setxattr(byHandle(fd), attribute, value, int(flags)) })
}

func (n *node) Removexattr(ctx context.Context, attribute string) syscall.Errno {
	if !isServed(attribute) {
		return unix.ENODATA
	}
	return n.do(ctx, filerule.Chmod, func(fd int) error { return unix.Removexattr(byHandle(fd), attribute) })
}
