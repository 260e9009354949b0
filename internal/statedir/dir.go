package statedir

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// maxDepth bounds the descriptors that a walk holds. A jail can nest directories without end.
const maxDepth = 128

// dir is an open directory whose contents a jail may have chosen, and may still change.
type dir struct{ *os.File }

func (d dir) fd() int { return int(d.Fd()) }

func openTop(path string) (dir, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	return dir{f}, err
}

func (d dir) open(name string, flags int) (dir, error) {
	fd, err := kernel.OpenBelow(d.fd(), name, flags|unix.O_DIRECTORY)
	if err != nil {
		return dir{}, &fs.PathError{Op: "open", Path: d.Name() + "/" + name, Err: err}
	}
	return dir{os.NewFile(uintptr(fd), d.Name()+"/"+name)}, nil
}

// enter opens a directory in d, and gives its owner any permission that is missing.
func (d dir) enter(name string) (dir, error) {
	sub, err := d.open(name, unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) {
		_ = kernel.ChmodDir(d.fd(), name, 0o700) // the next step reports it
		sub, err = d.open(name, unix.O_RDONLY)
	}
	var st unix.Stat_t
	if err == nil && unix.Fstat(sub.fd(), &st) == nil && st.Mode&0o700 != 0o700 {
		_ = unix.Fchmod(sub.fd(), uint32(st.Mode)&0o777|0o700) //nolint:unconvert // narrower on macOS; the next step reports a failure
	}
	return sub, err
}

// make enters a path under d, and makes a directory of each part that is none.
func (d dir) make(path string) (dir, error) {
	name, rest, deeper := strings.Cut(path, "/")
	sub, err := d.enter(name)
	if err != nil {
		_ = unix.Unlinkat(d.fd(), name, 0)
		if err := unix.Mkdirat(d.fd(), name, 0o700); err != nil && err != unix.EEXIST {
			return dir{}, &fs.PathError{Op: "mkdir", Path: d.Name() + "/" + name, Err: err}
		}
		sub, err = d.enter(name)
	}
	if err != nil || !deeper {
		return sub, err
	}
	defer sub.Close()
	return sub.make(rest)
}

func (d dir) entries() []fs.DirEntry {
	_, _ = d.Seek(0, io.SeekStart)
	entries, _ := d.ReadDir(-1) // what is missed keeps the directory from being removed
	return entries
}

// remove removes a name in d with all that is under it.
func (d dir) remove(name string) (err error) {
	for left := []string{name}; len(left) > 0 && err == nil; left = left[1:] {
		err = d.removeIn(d, left[0], 0, &left)
	}
	return err
}

// removeIn moves what lies too deep up to d, and adds it to what is left.
func (d dir) removeIn(at dir, name string, depth int, left *[]string) error {
	err := unix.Unlinkat(at.fd(), name, 0)
	if errors.Is(err, kernel.ErrUnlinkDir) {
		err = unix.Unlinkat(at.fd(), name, unix.AT_REMOVEDIR)
	}
	if err == unix.ENOTEMPTY {
		sub, failure := at.enter(name)
		if failure != nil {
			return failure
		}
		defer sub.Close()
		if depth == maxDepth {
			*left = append(*left, "deep-"+rand.Text())
			return unix.Renameat(at.fd(), name, d.fd(), (*left)[len(*left)-1])
		}
		for _, e := range sub.entries() {
			if err := d.removeIn(sub, e.Name(), depth+1, left); err != nil {
				return err
			}
		}
		err = unix.Unlinkat(at.fd(), name, unix.AT_REMOVEDIR)
	}
	if err != nil && err != unix.ENOENT {
		return &fs.PathError{Op: "remove", Path: at.Name() + "/" + name, Err: err}
	}
	return nil
}

func (d dir) size(linked map[uint64]bool, depth int) (bytes int64) {
	for _, e := range d.entries() {
		var st unix.Stat_t
		if unix.Fstatat(d.fd(), e.Name(), &st, unix.AT_SYMLINK_NOFOLLOW) != nil || linked[st.Ino] {
			continue
		}
		if bytes += st.Blocks * 512; !e.IsDir() && st.Nlink > 1 {
			linked[st.Ino] = true
		}
		if !e.IsDir() || depth == maxDepth {
			continue
		}
		if sub, err := d.open(e.Name(), unix.O_RDONLY); err == nil {
			bytes += sub.size(linked, depth+1)
			sub.Close()
		}
	}
	return bytes
}
