package kernel

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Pinned holds the file's directory, for want of O_PATH. A change can so reach
// what has taken the name since, but nothing outside that directory.
type Pinned struct {
	Mode, UID, GID uint32
	Modified       int64
	inode          uint64
	dir            int
	name           string
}

func Pin(at int, path string) (Pinned, error) {
	dir, err := Open(at, filepath.Dir(path), Search)
	if err != nil {
		return Pinned{}, err
	}
	st, err := Stat(dir, filepath.Base(path))
	if err != nil {
		unix.Close(dir)
		return Pinned{}, err
	}
	return Pinned{st.Mode, st.UID, st.GID, st.Modified, st.Inode, dir, filepath.Base(path)}, nil
}

func (p Pinned) Close() { unix.Close(p.dir) }

func (p Pinned) Open(flags int) (int, error) {
	fd, err := Open(p.dir, p.name, flags|unix.O_NONBLOCK|unix.O_NOCTTY)
	var st unix.Stat_t
	if err == nil && (unix.Fstat(fd, &st) != nil || st.Ino != p.inode) {
		unix.Close(fd)
		return -1, unix.ENOENT
	}
	return fd, err
}

func (p Pinned) Chmod(mode uint32) error {
	return unix.Fchmodat(p.dir, p.name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

func (p Pinned) Chown(uid, gid int) error {
	return unix.Fchownat(p.dir, p.name, uid, gid, unix.AT_SYMLINK_NOFOLLOW)
}

func (p Pinned) SetModified(nanoseconds int64) error {
	const omit = -2 // UTIME_OMIT
	return unix.UtimesNanoAt(p.dir, p.name, []unix.Timespec{{Nsec: omit}, unix.NsecToTimespec(nanoseconds)}, unix.AT_SYMLINK_NOFOLLOW)
}
