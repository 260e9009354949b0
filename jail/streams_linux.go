package jail

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A descriptor belongs to the mount that it was opened on. Through one of the
// host's, a file's owner can change its mode and times whatever the grant. So
// the keeper opens such a stream anew on a read-only mount. A file that was
// opened for writing cannot be, and is the command's to change.

// resealed returns a stream opened anew, or itself if there is no need.
func resealed(stream *os.File) (*os.File, error) {
	fd := int(stream.Fd())
	var st unix.Stat_t
	flags, err := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0)
	if err = errors.Join(err, unix.Fstat(fd, &st)); err != nil {
		return nil, err
	}
	isFile := st.Mode&unix.S_IFMT == unix.S_IFREG && st.Nlink > 0 && flags&unix.O_ACCMODE == unix.O_RDONLY
	isDevice := st.Mode&unix.S_IFMT == unix.S_IFCHR && !term.IsTerminal(fd)
	if int(st.Uid) != os.Geteuid() || !isFile && !isDevice {
		return stream, nil
	}
	path, err := os.Readlink(procPath(fd))
	if err != nil {
		return nil, err
	}
	mount, err := clone(unix.AT_FDCWD, path, unix.MOUNT_ATTR_RDONLY)
	if errors.Is(err, unix.EPERM) { // AppArmor gives the namespace no capability, and this is the first use of one
		return nil, fmt.Errorf("%w: open_tree: %w", errNoNamespaces, err)
	} else if err != nil {
		return nil, fmt.Errorf("opening %s anew, read-only: %w; pipe it in instead", path, err)
	}
	defer unix.Close(mount)
	var now unix.Stat_t
	if err := unix.Fstat(mount, &now); err != nil || now.Dev != st.Dev || now.Ino != st.Ino {
		return nil, fmt.Errorf("%s was replaced after it was opened", path)
	}
	fresh, err := unix.Open(procPath(mount), flags&(unix.O_ACCMODE|unix.O_APPEND)|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, fmt.Errorf("opening %s anew, read-only: %w; pipe it in instead", path, err)
	}
	file := os.NewFile(uintptr(fresh), path)
	copyOffset(file, stream)
	return file, stream.Close()
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// copyOffset does nothing for a stream that has no offset.
func copyOffset(to, from *os.File) {
	if offset, err := from.Seek(0, io.SeekCurrent); err == nil {
		_, _ = to.Seek(offset, io.SeekStart)
	}
}
