//go:build linux

package fileserver

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
)

// node is a file that the kernel knows. It holds no descriptor unless it is
// open, so each operation is judged by a path and then finds the file by that path.
type node struct {
	fs.Inode
	s    *server
	last atomic.Pointer[entry]

	mu   sync.Mutex
	seen fuse.Attr // at the last lookup
	held *os.File  // once it has been removed
	open []*file
}

// entry is a name in a directory.
type entry struct {
	dir  *node
	name string
}

var _ interface {
	fs.NodeOnForgetter
	fs.NodeLookuper
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeAccesser
	fs.NodeStatfser
	fs.NodeReadlinker
	fs.NodeOpener
	fs.NodeOpendirHandler
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeMknoder
	fs.NodeSymlinker
	fs.NodeLinker
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
	fs.NodeGetxattrer
	fs.NodeListxattrer
	fs.NodeSetxattrer
	fs.NodeRemovexattrer
} = (*node)(nil)

// place is a node and its path from the top, at one moment.
type place struct {
	*node
	path    string
	removed bool
}

// locate keeps a file that has been removed under the rules of its last name.
func (n *node) locate() place {
	p := place{node: n}
	var names []string
	for at := n; !at.IsRoot(); {
		if name, parent := at.Parent(); parent != nil {
			names, at = append(names, name), parent.Operations().(*node)
		} else {
			last := at.last.Load()
			names, at, p.removed = append(names, last.name), last.dir, true
		}
	}
	slices.Reverse(names)
	p.path = path.Join(names...)
	return p
}

// ruled returns the path by which the rules know the place, or a name in it.
func (p place) ruled(name string) string { return path.Join(p.s.dir, p.path, name) }

func (s *server) openBeneath(path string, flags uint64) (int, error) {
	return unix.Openat2(s.root, cmp.Or(path, "."), &unix.OpenHow{
		Flags:   flags | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
}

// reach returns a handle on the node's own file. If another has taken its
// place, ESTALE has the kernel look the path up again, and meet any mask on it.
func (p place) reach() (int, error) {
	fd, err := p.s.openBeneath(p.path, unix.O_PATH)
	if err == nil {
		if st, err := describe(fd, ""); err == nil && p.is(&st) && (!p.removed || !p.IsDir()) {
			return fd, nil
		}
		unix.Close(fd)
	} else if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, unix.ELOOP) {
		return -1, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case len(p.open) > 0:
		return unix.FcntlInt(uintptr(p.open[0].fd), unix.F_DUPFD_CLOEXEC, 0)
	case p.held != nil:
		return unix.FcntlInt(p.held.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	}
	return -1, unix.ESTALE
}

// with calls f on a handle, while no command can rename anything.
func (p place) with(f func(fd int) error) error {
	p.s.names.RLock()
	defer p.s.names.RUnlock()
	fd, err := p.reach()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return f(fd)
}

// do is with, for operations on the node that the rules must permit.
func (n *node) do(ctx context.Context, ops filerule.Op, f func(fd int) error) syscall.Errno {
	p := n.locate()
	if err := n.s.link.settle(ctx, n.s.policy.Objections(ops, p.ruled(""))); err != nil {
		return fs.ToErrno(err)
	}
	return fs.ToErrno(p.with(f))
}

// byHandle is for the calls that take no handle. It leads to the file itself, also if that is a link.
func byHandle(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	var st unix.Statx_t
	err := n.locate().with(func(dir int) (err error) {
		st, err = describe(dir, name)
		return err
	})
	if err == nil {
		return n.child(ctx, name, &st, out), 0
	}
	// When a known name fails, the kernel takes away what is mounted on it. A command
	// must not shed a mask that way, by a chmod above it or by using up our descriptors.
	if known := n.GetChild(name); known != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESTALE) {
		child := known.Operations().(*node)
		child.mu.Lock()
		defer child.mu.Unlock()
		out.Attr = child.seen
		return known, 0
	}
	return nil, fs.ToErrno(err)
}

// child returns the node for what is at a name.
func (n *node) child(ctx context.Context, name string, st *unix.Statx_t, out *fuse.EntryOut) *fs.Inode {
	if out.SetAttrTimeout(cacheTime); typeOf(st) == unix.S_IFDIR {
		out.SetEntryTimeout(cacheTime)
	}
	inode := n.GetChild(name)
	if inode == nil || !inode.Operations().(*node).is(st) {
		n.noteName(name, entry{n, name})
		inode = n.NewInode(ctx, &node{s: n.s}, n.s.identify(st))
	}
	child := inode.Operations().(*node)
	child.last.Store(&entry{n, name})
	child.mu.Lock()
	defer child.mu.Unlock()
	out.Attr = child.attributes(st)
	child.seen = out.Attr
	return inode
}

// noteName records where the node that the kernel knows under a name is, or is going.
func (n *node) noteName(name string, now entry) {
	if known := n.GetChild(name); known != nil {
		known.Operations().(*node).last.Store(&now)
	}
}

// hold keeps a file within reach that is about to lose its only name. Another
// process may have looked it up a moment ago, and its open must not fail.
func (n *node) hold(dir int, name string) {
	n.noteName(name, entry{n, name})
	known := n.GetChild(name)
	if known == nil || known.IsDir() {
		return
	}
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	child := known.Operations().(*node)
	child.mu.Lock()
	defer child.mu.Unlock()
	if st, err := describe(fd, ""); err == nil && st.Nlink == 1 && child.is(&st) && child.held == nil {
		child.held = os.NewFile(uintptr(fd), name)
	} else {
		unix.Close(fd)
	}
}

func (n *node) OnForget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.held != nil {
		n.held.Close()
		n.held = nil
	}
}

func (n *node) Readlink(ctx context.Context) (target []byte, errno syscall.Errno) {
	errno = n.do(ctx, 0, func(fd int) error {
		target = make([]byte, unix.PathMax)
		size, err := unix.Readlinkat(fd, "", target)
		target = target[:max(size, 0)]
		return err
	})
	return target, errno
}

func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	var st syscall.Statfs_t
	err := syscall.Fstatfs(n.s.root, &st)
	out.FromStatfsT(&st)
	return fs.ToErrno(err)
}
