package statedir

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// CanLayer tells whether the file system can hold an overlay's upper directory,
// and the user has not moved the cache off it.
func (h *Held) CanLayer() bool {
	top, err := openTop(h.path)
	if err != nil {
		return false
	}
	defer top.Close()
	if cache, err := top.open(cacheName, unix.O_PATH); err == nil {
		cache.Close()
	} else if !errors.Is(err, unix.ENOENT) {
		return false
	}
	const zfs = 0x2fc12fc1
	var st unix.Statfs_t
	return unix.Fstatfs(top.fd(), &st) == nil && slices.Contains([]int64{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, zfs,
	}, st.Type)
}
