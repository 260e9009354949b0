//go:build linux

package fileserver

import (
	"context"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
)

// arrival is what a new name counts as. Were it no write, removing a file and
// making it again would get around a rule against writing it.
func arrival(kind uint32) filerule.Op {
	if kind == unix.S_IFDIR {
		return filerule.Create
	}
	return filerule.Create | filerule.Write
}

func (s *server) arrivalObjections(kind uint32, path string) []filerule.Ruling {
	if kind == unix.S_IFLNK {
		return s.policy.LinkObjections(path)
	}
	return s.policy.Objections(arrival(kind), path)
}

// make has create add a name to the directory, once the objections are settled.
func (p place) make(ctx context.Context, name string, objections []filerule.Ruling, out *fuse.EntryOut, create func(dir int) error) (*fs.Inode, syscall.Errno) {
	var st unix.Statx_t
	err := p.s.link.settle(ctx, objections)
	if err == nil {
		err = p.with(func(dir int) (err error) {
			if err = create(dir); err == nil {
				st, err = describe(dir, name)
			}
			return err
		})
	}
	if err != nil {
		return nil, fs.ToErrno(err)
	}
	return p.child(ctx, name, &st, out), 0
}

func (n *node) makeOfKind(ctx context.Context, name string, kind uint32, out *fuse.EntryOut, create func(dir int) error) (*fs.Inode, syscall.Errno) {
	p := n.locate()
	return p.make(ctx, name, n.s.arrivalObjections(kind, p.ruled(name)), out, create)
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.makeOfKind(ctx, name, unix.S_IFDIR, out, func(dir int) error { return unix.Mkdirat(dir, name, mode) })
}

func (n *node) Mknod(ctx context.Context, name string, mode, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	kind := mode & unix.S_IFMT
	if kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return nil, unix.EPERM
	}
	return n.makeOfKind(ctx, name, kind, out, func(dir int) error { return unix.Mknodat(dir, name, mode, 0) })
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.makeOfKind(ctx, name, unix.S_IFLNK, out, func(dir int) error { return unix.Symlinkat(target, dir, name) })
}

// ofInode are the operations whose effect shows under every name of a file.
const ofInode = filerule.Read | filerule.Write | filerule.Chmod

func (n *node) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	old, p := target.(*node).locate(), n.locate()
	from, to := old.ruled(""), p.ruled(name)
	objections := slices.Concat(n.s.arrivalObjections(old.Mode(), to), n.s.policy.Escapes(ofInode, from, to), n.s.policy.Escapes(ofInode, to, from))
	return p.make(ctx, name, objections, out, func(dir int) error {
		fd, err := old.reach()
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return unix.Linkat(unix.AT_FDCWD, byHandle(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
	})
}

func (n *node) Unlink(ctx context.Context, name string) syscall.Errno { return n.remove(ctx, name, 0) }

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno {
	return n.remove(ctx, name, unix.AT_REMOVEDIR)
}

func (n *node) remove(ctx context.Context, name string, flags int) syscall.Errno {
	p := n.locate()
	if err := n.s.link.settle(ctx, n.s.policy.Objections(filerule.Delete, p.ruled(name))); err != nil {
		return fs.ToErrno(err)
	}
	return fs.ToErrno(p.with(func(dir int) error {
		n.hold(dir, name)
		return unix.Unlinkat(dir, name, flags)
	}))
}
