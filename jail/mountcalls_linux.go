package jail

import (
	"strings"

	"golang.org/x/sys/unix"
)

// openPath opens a path under dir without following a link. A link at the
// end is opened as itself.
func openPath(dir int, path string) (int, error) {
	if dir != unix.AT_FDCWD {
		path = "./" + strings.TrimPrefix(path, "/")
	}
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

func isDir(fd int) bool {
	var st unix.Stat_t
	return unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

// clone returns a detached copy of the mounts at and under a path.
func clone(dir int, path string, attributes uint64) (int, error) {
	fd, err := openPath(dir, path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	return cloneOpened(fd, attributes)
}

func cloneOpened(fd int, attributes uint64) (int, error) {
	copied, err := unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return -1, err
	}
	if err := setAttributes(copied, unix.AT_RECURSIVE, attributes); err != nil {
		unix.Close(copied)
		return -1, err
	}
	return copied, nil
}

func setAttributes(mount int, flags uint, attributes uint64) error {
	return unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: attributes})
}

// newFilesystem returns a detached mount. Options are keys and values in turn.
func newFilesystem(kind string, attributes int, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	options = append(options, "source", kind)
	for i := 0; i < len(options); i += 2 {
		if err := unix.FsconfigSetString(context, options[i], options[i+1]); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes)
}

func attach(source, target int) error {
	return unix.MoveMount(source, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}
