//go:build linux

package fileserver

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
)

// file is an open one. It takes no ioctl, which would be made outside the jail's seccomp filter.
type file struct {
	node   *node
	fd     int
	writes bool
}

var _ interface {
	fs.FileReader
	fs.FileWriter
	fs.FileFsyncer
	fs.FileAllocater
	fs.FileLseeker
	fs.FileReleaser
} = (*file)(nil)

// opening returns what an open with these flags counts as, and the flags to pass on.
func opening(flags uint32) (ops filerule.Op, passed int) {
	passed = int(flags)&(unix.O_ACCMODE|unix.O_SYNC) | unix.O_CLOEXEC
	switch flags & unix.O_ACCMODE {
	case unix.O_RDONLY:
		return filerule.Read, passed
	case unix.O_WRONLY: // one that also reads can be mapped, and its pages must not be appended
		return filerule.Write, passed | int(flags)&unix.O_APPEND
	}
	return filerule.Read | filerule.Write, passed
}

func (n *node) Open(ctx context.Context, flags uint32) (handle fs.FileHandle, _ uint32, errno syscall.Errno) {
	ops, passed := opening(flags)
	errno = n.do(ctx, ops, func(own int) error {
		fd, err := unix.Open(byHandle(own), passed, 0)
		if err == nil {
			handle = n.opened(fd, ops)
		}
		return err
	})
	return handle, fuse.FOPEN_NOFLUSH, errno
}

func (n *node) opened(fd int, ops filerule.Op) *file {
	f := &file{node: n, fd: fd, writes: ops&filerule.Write != 0}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.open = append(n.open, f)
	return f
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	ops, passed := opening(flags)
	p, fd := n.locate(), -1
	inode, errno := p.make(ctx, name, n.s.policy.Objections(ops|arrival(unix.S_IFREG), p.ruled(name)), out, func(dir int) (err error) {
		fd, err = unix.Openat(dir, name, passed|unix.O_CREAT|unix.O_EXCL, mode)
		if errors.Is(err, unix.EEXIST) && flags&unix.O_EXCL == 0 {
			return unix.ESTALE // the host has just made it, and the kernel must look at what it is
		}
		return err
	})
	if errno == 0 {
		return inode, inode.Operations().(*node).opened(fd, ops), fuse.FOPEN_NOFLUSH, 0
	} else if fd >= 0 {
		unix.Close(fd)
	}
	return nil, nil, 0, errno
}

func (f *file) Read(_ context.Context, buffer []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	size, err := unix.Pread(f.fd, buffer, offset)
	return fuse.ReadResultData(buffer[:max(size, 0)]), fs.ToErrno(err)
}

func (f *file) Write(_ context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	size, err := unix.Pwrite(f.fd, data, offset)
	return uint32(max(size, 0)), fs.ToErrno(err)
}

func (f *file) Fsync(context.Context, uint32) syscall.Errno { return fs.ToErrno(unix.Fsync(f.fd)) }

func (f *file) Allocate(_ context.Context, offset, size uint64, mode uint32) syscall.Errno {
	return fs.ToErrno(unix.Fallocate(f.fd, mode, int64(offset), int64(size)))
}

func (f *file) Lseek(_ context.Context, offset uint64, whence uint32) (uint64, syscall.Errno) {
	at, err := unix.Seek(f.fd, int64(offset), int(whence))
	return uint64(at), fs.ToErrno(err)
}

func (f *file) Release(context.Context) syscall.Errno {
	f.node.mu.Lock()
	defer f.node.mu.Unlock()
	f.node.open = slices.DeleteFunc(f.node.open, func(other *file) bool { return other == f })
	return fs.ToErrno(unix.Close(f.fd))
}

// listing is go-fuse's open directory, less its ioctl.
type listing interface {
	fs.FileReaddirenter
	fs.FileSeekdirer
	fs.FileFsyncdirer
	fs.FileReleasedirer
}

func (n *node) OpendirHandle(ctx context.Context, _ uint32) (handle fs.FileHandle, _ uint32, errno syscall.Errno) {
	errno = n.do(ctx, filerule.Read, func(own int) error {
		fd, err := unix.Open(byHandle(own), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		stream, errno := fs.NewLoopbackDirStreamFd(fd)
		if errno != 0 {
			unix.Close(fd)
			return errno
		}
		handle = &struct{ listing }{stream.(listing)}
		return nil
	})
	return handle, 0, errno
}
