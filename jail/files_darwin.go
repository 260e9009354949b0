package jail

import (
	"cmp"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/jail/internal/seatbelt"
)

// Files looks at the host's tree, less what a jail's profile denies.
type Files struct{ jail *Jail }

func (j *Jail) Files() Files {
	if j.mode == Off {
		return Files{}
	}
	return Files{j}
}

func HostFiles() (Files, error) { return Files{}, nil }

// locate returns the kernel's name for a path, so that no other letter case passes a check.
func (Files) locate(path string) string { return seatbelt.Spelling(resolver{}.resolve(path).path) }

func (t Files) hides(path string) bool { return t.jail != nil && fspath.WithinAny(path, t.jail.hidden) }

func (t Files) Open(path string) (*os.File, error) {
	fd, err := kernel.Open(unix.AT_FDCWD, t.locate(path), unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	// What counts is the file that was opened, whatever a command has moved meanwhile.
	opened, err := kernel.PathOf(fd)
	if t.hides(opened) {
		err = unix.EACCES
	} else if err == nil && t.jail != nil && !t.jail.planned().reveals(opened) {
		err = unix.ENOENT
	}
	if err != nil {
		unix.Close(fd)
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (t Files) Info(path string) (fs.FileInfo, error) { return t.info(t.locate(path)) }

func (t Files) info(resolved string) (fs.FileInfo, error) {
	if t.jail != nil && !t.jail.planned().leadsOn(resolved) {
		return nil, &fs.PathError{Op: "stat", Path: resolved, Err: unix.ENOENT}
	}
	return os.Lstat(resolved)
}

func (Files) OpenNull() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) }

func (t Files) OpenRoot(path string) (*os.Root, error) {
	dir, err := t.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	checked, checkedErr := dir.Stat()
	if opened, err := root.Stat("."); cmp.Or(checkedErr, err) != nil || !os.SameFile(checked, opened) {
		root.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: unix.ESTALE}
	}
	return root, nil
}

func (t Files) Stat(path string) (resolved string, mode fs.FileMode, exists bool) {
	resolved = t.locate(path)
	info, err := t.info(resolved)
	if err != nil {
		return resolved, 0, false
	} else if t.hides(resolved) {
		return resolved, info.Mode().Type(), true
	}
	return resolved, info.Mode(), true
}
