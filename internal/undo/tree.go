package undo

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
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
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	d = dir{path: name, need: need}
	d.fd, err = unix.Openat2(unix.AT_FDCWD, name, how)
	if (errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG)) && name != "/" {
		var parent dir
		if parent, err = enter(path.Dir(name), toSearch); err == nil {
			d.fd, err = unix.Openat2(parent.fd, path.Base(name), how)
			parent.leave()
		}
	}
	var st unix.Stat_t
	if err == nil && need != 0 && unix.Fstat(d.fd, &st) == nil && st.Mode&need != need {
		d.mode = st.Mode & 0o7777
		d.loosened = unix.Chmod(ownPath(d.fd), d.mode|need) == nil
	}
	return d, err
}

func (d dir) leave() {
	if d.loosened {
		_ = unix.Chmod(ownPath(d.fd), d.mode) // it has just worked
	}
	unix.Close(d.fd)
}

func ownPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// isGone tells the errors of a path at which, without following a link, there is nothing.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENAMETOOLONG)
}

func (d dir) stat(name string) (s State, err error) {
	var st unix.Statx_t
	if err := unix.Statx(d.fd, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st); isGone(err) {
		return s, nil
	} else if err != nil {
		return s, &fs.PathError{Op: "stat", Path: path.Join(d.path, name), Err: err}
	}
	nano := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	switch s = (State{Mode: uint32(st.Mode), UID: st.Uid, GID: st.Gid}); s.kind() {
	case unix.S_IFREG:
		s.Size, s.Time, s.Changed, s.Links, s.identity = int64(st.Size), nano(st.Mtime), nano(st.Ctime), st.Nlink, identity{st.Ino, nano(st.Btime)}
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
	held, err := unix.Openat(d.fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: full, Err: err}
	}
	defer unix.Close(held)
	var st unix.Stat_t
	if unix.Fstat(held, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, &fs.PathError{Op: "open", Path: full, Err: unix.ENOENT}
	}
	fd, err := unix.Open(ownPath(held), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == unix.EACCES && unix.Chmod(ownPath(held), st.Mode&0o7777|0o400) == nil {
		fd, err = unix.Open(ownPath(held), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		_ = unix.Chmod(ownPath(held), st.Mode&0o7777) // it has just worked
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: full, Err: err}
	}
	return os.NewFile(uintptr(fd), full), nil
}

func (d dir) list() ([]string, error) {
	f, err := os.Open(ownPath(d.fd))
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: d.path, Err: errors.Unwrap(err)}
	}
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
