package undo

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// The rights that work in a directory takes.
const (
	toSearch = 0o100
	toList   = 0o500
	toChange = 0o700
)

// dir is a directory that was reached without passing a link.
type dir struct {
	fd       int
	path     string
	need     uint32
	loosened bool
	mode     uint32 // to put back
}

// enter opens a directory, and gives its owner the rights that are needed until leave.
func enter(name string, need uint32) (d dir, err error) {
	d = dir{path: name, need: need}
	d.fd, d.mode, d.loosened, err = kernel.Enter(unix.AT_FDCWD, name, need)
	if (errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG)) && name != "/" {
		var parent dir
		if parent, err = enter(path.Dir(name), toSearch); err == nil {
			d.fd, d.mode, d.loosened, err = kernel.Enter(parent.fd, path.Base(name), need)
			parent.leave()
		}
	}
	return d, err
}

func (d dir) leave() {
	if d.loosened {
		_ = kernel.Fchmod(d.fd, d.mode) // it has just worked
	}
	unix.Close(d.fd)
}

// isGone tells the errors of a path at which, without following a link, there is nothing.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENAMETOOLONG)
}

func (d dir) stat(name string) (s State, err error) {
	st, err := kernel.Stat(d.fd, name)
	if isGone(err) {
		return s, nil
	} else if err != nil {
		return s, &fs.PathError{Op: "stat", Path: path.Join(d.path, name), Err: err}
	}
	switch s = (State{Mode: st.Mode, UID: st.UID, GID: st.GID}); s.kind() {
	case unix.S_IFREG:
		s.Size, s.Time, s.Changed, s.Links, s.identity = st.Size, st.Modified, st.Changed, st.Links, identity{st.Inode, st.Life}
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, _ := unix.Readlinkat(d.fd, name, target)
		s.Target = Name(target[:max(n, 0)])
	}
	return s, nil
}

// open opens a regular file for reading, even if its owner may not.
func (d dir) open(name string) (*os.File, error) {
	full := path.Join(d.path, name)
	held, err := kernel.Pin(d.fd, name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: full, Err: err}
	}
	defer held.Close()
	if held.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, &fs.PathError{Op: "open", Path: full, Err: unix.ENOENT}
	}
	fd, err := held.Open(unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) && held.Chmod(held.Mode&0o7777|0o400) == nil {
		fd, err = held.Open(unix.O_RDONLY)
		_ = held.Chmod(held.Mode & 0o7777) // it has just worked
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: full, Err: err}
	}
	return os.NewFile(uintptr(fd), full), nil
}

func (d dir) list() ([]string, error) {
	fd, err := kernel.Open(d.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: d.path, Err: err}
	}
	f := os.NewFile(uintptr(fd), d.path)
	defer f.Close()
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// tree reaches many paths in turn, and keeps the last one's directory open.
type tree struct{ last dir }

func (t *tree) at(name Name, need uint32) (d dir, base string, err error) {
	parent, base := path.Dir(string(name)), path.Base(string(name))
	if t.last.path != parent || t.last.need&need != need {
		t.close()
		if d, err = enter(parent, need); err != nil {
			return d, base, &fs.PathError{Op: "open", Path: parent, Err: err}
		}
		t.last = d
	}
	return t.last, base, nil
}

func (t *tree) close() {
	if t.last.path != "" {
		t.last.leave()
	}
	t.last = dir{}
}

func (t *tree) stat(name Name) (State, error) {
	if name == Name(t.last.path) || t.last.loosened && path.Dir(string(name)) != t.last.path {
		t.close() // or it would show the loosened mode
	}
	d, base, err := t.at(name, toSearch)
	if isGone(err) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	return d.stat(base)
}

func (t *tree) open(name Name) (*os.File, error) {
	d, base, err := t.at(name, toSearch)
	if err != nil {
		return nil, err
	}
	return d.open(base)
}

// walk visits all that lies under a directory, each directory before what it
// holds. visit may return fs.SkipDir or fs.SkipAll. unlisted is told of another user's closed directory.
func walk(top string, visit func(d dir, base string, s State) error, unlisted func(path string)) error {
	for queue := []string{top}; len(queue) > 0; {
		next := queue[len(queue)-1]
		below, err := visitAll(next, visit)
		switch queue = append(queue[:len(queue)-1], below...); {
		case errors.Is(err, fs.SkipAll):
			return nil
		case errors.Is(err, unix.EACCES):
			if unlisted != nil {
				unlisted(next)
			}
		case err != nil && !isGone(err):
			return err
		}
	}
	return nil
}

func visitAll(name string, visit func(d dir, base string, s State) error) (dirs []string, err error) {
	d, err := enter(name, toList)
	if err != nil {
		return nil, err
	}
	defer d.leave()
	names, err := d.list()
	for _, base := range names {
		s, err := d.stat(base)
		if err == nil && s.Exists() {
			err = visit(d, base, s)
		}
		if err == nil && s.IsDir() {
			dirs = append(dirs, name+"/"+base)
		} else if err != nil && !errors.Is(err, fs.SkipDir) {
			return nil, err
		}
	}
	return dirs, err
}
