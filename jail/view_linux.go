package jail

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// narrow moves the calling thread to a copy of the jail's tree in which only
// what access may write is writable. Landlock alone would leave chmod, utimes
// and extended attributes open, and cannot take back a part of a directory.
func narrow(entries []entry, access Access, protections []entry) error {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("copying the mounts: %w", err)
	}
	open := func(path string) (int, error) { return openPath(unix.AT_FDCWD, path) }
	for _, e := range entries {
		if e.Writer <= access || e.Writer == never || e.Kind == pin {
			continue
		}
		fd, err := open(e.Path)
		if err == nil {
			err = setAttributes(fd, unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY)
			unix.Close(fd)
		}
		if err != nil {
			return fmt.Errorf("making %s read-only: %w", e.Path, err)
		}
	}
	for _, e := range protections {
		if err := pinPath(e, open); err != nil {
			return fmt.Errorf("protecting %s: %w", e.Path, err)
		}
	}
	return nil
}
