package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const harmless = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

// tree is a jail's file tree while the keeper builds it. Every path is opened
// without following links, because an earlier jail may have planted some.
type tree struct {
	root   int
	stock  int   // a tmpfs that holds the masks and the text files
	texts  int   // how many text files the stock holds
	sealed []int // mounts that turn read-only once they are filled
}

// buildTree makes entries the root of the calling process's mount namespace.
func buildTree(entries []entry) error {
	t, err := newTree(entries[0])
	if err != nil {
		return err
	}
	return t.fill(entries[1:])
}

func newTree(root entry) (t *tree, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("%w: mount: %w", errNoNamespaces, err)
	}
	t = new(tree)
	if t.root, err = t.detached(root, false); err != nil {
		return nil, fmt.Errorf("making the root: %w", err)
	}
	return t, nil
}

// fill places the entries below the root, and enters the tree.
func (t *tree) fill(entries []entry) (err error) {
	defer unix.Close(t.root)
	// Both go on top of the old root, where no lookup from it meets them:
	// older kernels clone only mounts that are attached.
	if t.stock, err = newFilesystem("tmpfs", harmless); err != nil {
		return fmt.Errorf("making a tmpfs: %w", err)
	}
	defer unix.Close(t.stock)
	for _, fd := range []int{t.stock, t.root} {
		if err := unix.MoveMount(fd, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return fmt.Errorf("attaching the root: %w", err)
		}
	}
	for _, e := range entries {
		if err := t.place(e); err != nil {
			return fmt.Errorf("showing %s: %w", e.Path, err)
		}
	}
	for _, fd := range append(t.sealed, t.root) {
		if err := setAttributes(fd, 0, unix.MOUNT_ATTR_RDONLY); err != nil {
			return fmt.Errorf("sealing the tree: %w", err)
		}
	}
	for _, fd := range t.sealed {
		unix.Close(fd)
	}
	return t.enter()
}

// enter makes the tree the root and lets go of the host's.
func (t *tree) enter() error {
	if err := unix.Fchdir(t.root); err != nil {
		return fmt.Errorf("entering the root: %w", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	// The old root now lies on the new one, and the stock on the old.
	for range 2 {
		if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
			return fmt.Errorf("detaching the host's root: %w", err)
		}
	}
	return unix.Chdir("/")
}

func (t *tree) place(e entry) error {
	switch e.Kind {
	case directory:
		fd, err := t.reach(e.Path, true)
		if err == nil {
			unix.Close(fd)
		}
		return ignoreReadOnly(err)
	case symlink:
		parent, err := t.reach(filepath.Dir(e.Path), true)
		if err != nil {
			return ignoreReadOnly(err)
		}
		defer unix.Close(parent)
		if err := unix.Symlinkat(e.Source, parent, filepath.Base(e.Path)); !errors.Is(err, unix.EEXIST) {
			return ignoreReadOnly(err)
		}
		return nil
	case pin:
		return pinPath(e, func(path string) (int, error) { return t.reach(path, true) })
	case mask:
		return cover(t.root, e.Path, func(dir bool) (int, error) { return t.detached(e, dir) })
	}
	source, err := t.detached(e, e.Path == spareMaskDir)
	if err != nil {
		return err
	}
	if e.Kind == memory && e.Writer == never {
		t.sealed = append(t.sealed, source)
	} else {
		defer unix.Close(source)
	}
	target, err := t.reach(e.Path, isDir(source))
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return attach(source, target)
}

// ignoreReadOnly passes over a link or an empty directory that would lie in a
// read-only mount of the host's, which then shows what the host has there.
func ignoreReadOnly(err error) error {
	if errors.Is(err, unix.EROFS) {
		return nil
	}
	return err
}

// cover mounts a mask on what is at a path.
func cover(root int, path string, newMask func(dir bool) (int, error)) error {
	target, err := openPath(root, path)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil // gone since it was listed, or already beyond any command's reach
	} else if err != nil {
		return err
	}
	defer unix.Close(target)
	source, err := newMask(isDir(target))
	if err != nil {
		return err
	}
	defer unix.Close(source)
	return attach(source, target)
}

// detached returns a mount for e that is not yet attached anywhere.
func (t *tree) detached(e entry, dir bool) (int, error) {
	switch e.Kind {
	case memory:
		return newFilesystem("tmpfs", harmless, "mode", "755")
	case processes:
		// Read-only, since root may write much of /proc/sys with no capability.
		fd, err := newFilesystem("proc", harmless|unix.MOUNT_ATTR_NOEXEC|unix.MOUNT_ATTR_RDONLY)
		if err != nil { // as where a container masks parts of its own
			err = fmt.Errorf("%w: %w: %w", errNoNamespaces, errMaskedProc, err)
		}
		return fd, err
	case ptys:
		return newFilesystem("devpts", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC, "ptmxmode", "666", "mode", "620")
	case mask, spareMask, text:
		name, err := t.store(e, dir)
		if err != nil {
			return -1, err
		}
		return clone(t.stock, name, harmless|unix.MOUNT_ATTR_RDONLY)
	case layered:
		if fd, err := overlay(e); err == nil {
			return fd, nil
		}
		// The kernel has no overlays for us, or none of this directory. Tools then download anew.
		return clone(unix.AT_FDCWD, e.Layer.Kept, harmless)
	case device:
		return clone(unix.AT_FDCWD, e.Source, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	}
	return clone(unix.AT_FDCWD, e.Source, harmless|e.readOnly())
}

func (e entry) readOnly() uint64 {
	if e.Writer == never {
		return unix.MOUNT_ATTR_RDONLY
	}
	return 0
}

// store puts a mask or a text file in the stock and returns its name there.
func (t *tree) store(e entry, dir bool) (name string, err error) {
	switch {
	case e.Kind == text:
		t.texts++
		name = strconv.Itoa(t.texts)
		var fd int
		if fd, err = unix.Openat(t.stock, name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o400); err == nil {
			f := os.NewFile(uintptr(fd), e.Path)
			_, err = f.WriteString(e.Source)
			err = errors.Join(err, f.Close())
		}
	case dir:
		name, err = "dir", unix.Mkdirat(t.stock, "dir", 0)
	default:
		name, err = "file", unix.Mknodat(t.stock, "file", unix.S_IFREG, 0)
	}
	if errors.Is(err, unix.EEXIST) {
		err = nil
	}
	return name, err
}

// reach opens a path in the tree, and makes it first if it is missing.
func (t *tree) reach(path string, dir bool) (int, error) {
	fd, err := openPath(t.root, path)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := t.reach(filepath.Dir(path), true)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if dir {
		err = unix.Mkdirat(parent, filepath.Base(path), 0o755)
	} else {
		err = unix.Mknodat(parent, filepath.Base(path), unix.S_IFREG|0o600, 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return openPath(t.root, path)
}

// pinPath mounts what is at a path on itself.
func pinPath(e entry, open func(string) (int, error)) error {
	target, err := open(e.Path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	source, err := cloneOpened(target, e.readOnly())
	if err != nil {
		return err
	}
	defer unix.Close(source)
	return attach(source, target)
}
