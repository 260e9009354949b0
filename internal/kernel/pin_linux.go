package kernel

import "golang.org/x/sys/unix"

// Pinned is a file of any kind and mode, a link included, as Pin found it.
type Pinned struct {
	Mode, UID, GID uint32
	Modified       int64
	fd             int
}

// Pin finds a file by a path that passes no link.
func Pin(at int, path string) (Pinned, error) {
	fd, err := Open(at, path, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return Pinned{}, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		unix.Close(fd)
		return Pinned{}, err
	}
	return Pinned{st.Mode, st.Uid, st.Gid, st.Mtim.Nano(), fd}, nil
}

func (p Pinned) Close() { unix.Close(p.fd) }

func (p Pinned) Open(flags int) (int, error) {
	return unix.Open(byDescriptor(p.fd), flags|unix.O_CLOEXEC, 0)
}

func (p Pinned) Chmod(mode uint32) error { return Fchmod(p.fd, mode) }

func (p Pinned) Chown(uid, gid int) error {
	return unix.Fchownat(p.fd, "", uid, gid, unix.AT_EMPTY_PATH)
}

func (p Pinned) SetModified(nanoseconds int64) error {
	return unix.UtimesNano(byDescriptor(p.fd), []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(nanoseconds)})
}
