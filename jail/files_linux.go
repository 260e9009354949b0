package jail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Files looks at a file tree from outside it.
type Files struct {
	root *os.File
	// sight stands in for the mounts of a jail that has none.
	sight func(path string, reads bool) (string, error)
}

// Files returns the tree that the jail's commands see.
func (j *Jail) Files() Files {
	if j.layers.OnHost() {
		return Files{j.root, j.sight}
	}
	return Files{root: j.root}
}

// HostFiles returns the tree of the calling process, for judging with no jail.
func HostFiles() (Files, error) {
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	return Files{root: root}, err
}

// Open opens a file for reading as the jail sees it. Whatever links a command
// has planted, the lookup cannot leave the jail.
func (t Files) Open(path string) (*os.File, error) {
	return t.open(path, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK) // a planted FIFO must not hold the caller
}

// Info describes the file that a path leads to in the jail.
func (t Files) Info(path string) (fs.FileInfo, error) {
	f, err := t.open(path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// OpenNull opens the jail's own /dev/null, whose mode no command can change.
func (t Files) OpenNull() (*os.File, error) { return t.open(os.DevNull, unix.O_RDWR) }

// OpenRoot opens a directory as the jail sees it.
func (t Files) OpenRoot(path string) (*os.Root, error) {
	dir, err := t.open(path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot(procPath(int(dir.Fd())))
}

func (t Files) open(path string, flags uint64) (*os.File, error) {
	if t.sight == nil {
		return t.openWith(path, flags, unix.RESOLVE_NO_MAGICLINKS)
	}
	held, err := t.openWith(path, unix.O_PATH|flags&unix.O_NOFOLLOW, unix.RESOLVE_NO_MAGICLINKS)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	resolved, err := os.Readlink(procPath(int(held.Fd())))
	if err == nil {
		resolved, err = t.sight(resolved, flags&unix.O_PATH == 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return t.openWith(resolved, flags, unix.RESOLVE_NO_SYMLINKS)
}

func (t Files) openWith(path string, flags, resolve uint64) (*os.File, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | resolve}
	for tries := 0; ; tries++ {
		fd, err := unix.Openat2(int(t.root.Fd()), path, &how)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		// EAGAIN means that a rename somewhere raced with a "..".
		if err != unix.EAGAIN && err != unix.EINTR || tries == maxLinks {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// Stat follows the links in an absolute path as the jail sees them. It returns
// the path that they lead to, whether or not a file is there.
func (t Files) Stat(path string) (resolved string, mode fs.FileMode, exists bool) {
	return t.stat(path, 0)
}

func (t Files) stat(path string, links int) (resolved string, mode fs.FileMode, exists bool) {
	if f, err := t.open(path, unix.O_PATH); err == nil {
		defer f.Close()
		info, statErr := f.Stat()
		resolved, err := os.Readlink(procPath(int(f.Fd())))
		if statErr == nil && err == nil && t.masks(resolved) {
			return resolved, info.Mode().Type(), true
		} else if statErr == nil && err == nil {
			return resolved, info.Mode(), true
		}
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if dir == "" || len(path) > unix.PathMax {
		return filepath.Join("/", path), 0, false
	}
	dir, _, exists = t.stat(dir, links)
	resolved = filepath.Join(dir, name)
	if !exists || links == maxLinks || strings.HasPrefix(resolved, "/proc/") {
		return resolved, 0, false
	}
	// A write through a dangling link lands at the link's target.
	target := t.readlink(resolved)
	if target == "" {
		return resolved, 0, false
	}
	if !filepath.IsAbs(target) {
		target = dir + "/" + target
	}
	return t.stat(target, links+1)
}

// masks tells a file for which a mask would stand, in a jail that has none.
func (t Files) masks(path string) bool {
	if t.sight == nil {
		return false
	}
	_, err := t.sight(path, true)
	return errors.Is(err, unix.EACCES)
}

func (t Files) readlink(path string) string {
	f, err := t.open(path, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return ""
	}
	defer f.Close()
	target := make([]byte, unix.PathMax)
	n, _ := unix.Readlinkat(int(f.Fd()), "", target)
	return string(target[:max(n, 0)])
}
