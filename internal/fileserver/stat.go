//go:build linux

package fileserver

import (
	"math/bits"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// describe looks at a name in a directory, or with none at the handle itself.
func describe(dir int, name string) (st unix.Statx_t, err error) {
	err = unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	return st, err
}

func deviceOf(st *unix.Statx_t) uint64 { return unix.Mkdev(st.Dev_major, st.Dev_minor) }

func typeOf(st *unix.Statx_t) uint32 { return uint32(st.Mode) & unix.S_IFMT }

// identify keeps the host's inode numbers, which git's index holds, and tells
// a file from a later one with its number by their birth. A directory is known
// by its path alone: on an overlay a command can change its number and birth,
// and the kernel would then take away the masks in it.
func (s *server) identify(st *unix.Statx_t) fs.StableAttr {
	if typeOf(st) == unix.S_IFDIR {
		return fs.StableAttr{Mode: unix.S_IFDIR}
	}
	return fs.StableAttr{
		Mode: typeOf(st),
		Ino:  st.Ino ^ bits.RotateLeft64(deviceOf(st)^s.device, 32),
		Gen:  uint64(st.Btime.Sec)*1e9 + uint64(st.Btime.Nsec),
	}
}

func (n *node) is(st *unix.Statx_t) bool {
	return n.IsDir() && typeOf(st) == unix.S_IFDIR || n.s.identify(st) == n.StableAttr()
}

// attributes shows every file as the user's. The jail knows no other owner, and
// the kernel refuses to change a file whose owner it cannot map. What the real
// owner means for access, the host decides when the server acts.
func (n *node) attributes(st *unix.Statx_t) fuse.Attr {
	return fuse.Attr{
		Ino: n.StableAttr().Ino, Size: st.Size, Blocks: st.Blocks, Blksize: st.Blksize,
		Mode: uint32(st.Mode), Nlink: st.Nlink, Owner: n.s.owner,
		Atime: uint64(st.Atime.Sec), Atimensec: st.Atime.Nsec,
		Mtime: uint64(st.Mtime.Sec), Mtimensec: st.Mtime.Nsec,
		Ctime: uint64(st.Ctime.Sec), Ctimensec: st.Ctime.Nsec,
	}
}
