package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/thread"
)

const ownView = "/proc/thread-self/ns/mnt"

// enterView narrows the calling thread's view, and keeps hold of it for masks
// that come later.
func (k *keeper) enterView(access Access, protections []entry) error {
	if k.tree != nil {
		if err := joinView(k.tree); err != nil {
			return err
		}
	}
	if err := narrow(k.entries, access, protections); err != nil {
		return err
	}
	return k.keepView()
}

func (k *keeper) keepView() error {
	view, err := os.Open(ownView)
	if err == nil {
		k.views = append(k.views, view)
	}
	return err
}

// mask hides paths in the tree and in every view of it.
func (k *keeper) mask(entries []entry) error {
	err := k.inTree(func() error { return maskHere(entries) })
	for _, view := range k.views {
		err = errors.Join(err, inView(view, func() error { return maskHere(entries) }))
	}
	return err
}

func (k *keeper) inTree(f func() error) error {
	if k.tree == nil {
		return f()
	}
	return inView(k.tree, f)
}

func inView(view *os.File, f func() error) error {
	return thread.Run(func() error {
		if err := joinView(view); err != nil {
			return err
		}
		return f()
	})
}

func joinView(view *os.File) error {
	return errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(int(view.Fd()), unix.CLONE_NEWNS))
}

// unmask is the kind of an entry that takes the masks off a file. No layout has one.
const unmask = ^kind(0)

// uncover takes away whatever is mounted on a file, down to the last mask.
func uncover(path string) error {
	for {
		var spare, here unix.Stat_t
		dir, err := openPath(unix.AT_FDCWD, filepath.Dir(path))
		if err != nil {
			return nil // it has gone
		}
		err = errors.Join(unix.Stat(spareMaskFile, &spare), unix.Fstatat(dir, filepath.Base(path), &here, unix.AT_SYMLINK_NOFOLLOW))
		if unix.Close(dir); err != nil || here.Mode != spare.Mode {
			return nil
		}
		if err := unix.Unmount(path, unix.UMOUNT_NOFOLLOW|unix.MNT_DETACH); errors.Is(err, unix.EINVAL) {
			return nil // the file itself has no rights
		} else if err != nil {
			return fmt.Errorf("showing %s: %w", path, err)
		}
	}
}

func maskHere(entries []entry) error {
	for _, e := range entries {
		if e.Kind == unmask {
			if err := uncover(e.Path); err != nil {
				return err
			}
			continue
		} else if e.Kind == pin {
			err := pinPath(e, func(path string) (int, error) { return openPath(unix.AT_FDCWD, path) })
			if err != nil && !errors.Is(err, unix.ENOENT) {
				return fmt.Errorf("protecting %s: %w", e.Path, err)
			}
			continue
		}
		err := cover(unix.AT_FDCWD, e.Path, func(dir bool) (int, error) {
			if dir {
				return clone(unix.AT_FDCWD, spareMaskDir, 0)
			}
			return clone(unix.AT_FDCWD, spareMaskFile, 0)
		})
		if err != nil && !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOTDIR) { // its directory has moved
			return fmt.Errorf("hiding %s: %w", e.Path, err)
		}
	}
	return nil
}

// narrow moves the calling thread to a copy of the jail's tree in which only
// what access may write is writable. Landlock alone would leave chmod, utimes
// and extended attributes open, and cannot take back a part of a directory.
func narrow(entries []entry, access Access, protections []entry) error {
	if err := copyMounts(); err != nil {
		return err
	}
	return restrict(entries, access, protections)
}

func copyMounts() error {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("copying the mounts: %w", err)
	}
	return nil
}

func restrict(entries []entry, access Access, protections []entry) error {
	open := func(path string) (int, error) { return openPath(unix.AT_FDCWD, path) }
	for _, e := range entries {
		if e.Writer <= access || e.Writer == never || e.Kind == pin {
			continue
		}
		flags := uint(unix.AT_RECURSIVE)
		if e.Writer == Write && access == Build { // a bare repository may hold its work trees
			flags = 0
		}
		fd, err := open(e.Path)
		if err == nil {
			err = setAttributes(fd, flags, unix.MOUNT_ATTR_RDONLY)
			unix.Close(fd)
		}
		if err != nil {
			return fmt.Errorf("making %s read-only: %w", e.Path, err)
		}
	}
	for _, e := range protections {
		if e.Kind == unmask {
			if err := uncover(e.Path); err != nil {
				return err
			}
		} else if err := pinPath(e, open); err != nil {
			return fmt.Errorf("protecting %s: %w", e.Path, err)
		}
	}
	return nil
}
