package builtin

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/kernel"
)

// stream returns what the shell has open as a descriptor, or nil. The process's
// own descriptors are no guide to that.
func (t *tester) stream(fd int64) any {
	switch {
	case fd == 0 && t.Stdin != nil:
		return t.Stdin
	case fd == 1:
		return t.Stdout
	case fd == 2:
		return t.Stderr
	case fd > 2 && fd < 10:
		t.err = Unsupported("a test of a descriptor above 2")
	}
	return nil
}

// descriptorOf recognises the paths that name one of the shell's descriptors.
func descriptorOf(path string) (fd int64, ok bool) {
	if number, ok := strings.CutPrefix(path, "/dev/fd/"); ok {
		return integer(number)
	}
	i := slices.Index([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, path)
	return int64(i), i >= 0
}

func (t *tester) stat(path string) (st unix.Stat_t, ok bool) {
	if fd, ok := descriptorOf(path); ok {
		return statStream(t.stream(fd))
	}
	return st, path != "" && unix.Stat(fspath.Join(t.Dir, path), &st) == nil
}

func (t *tester) file(op byte, path string) bool {
	if op == 'h' || op == 'L' {
		var st unix.Stat_t
		return path != "" && unix.Lstat(fspath.Join(t.Dir, path), &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFLNK
	}
	st, ok := t.stat(path)
	if st.Mode&0o777 == 0 {
		t.miss(path)
	}
	if !ok {
		return false
	}
	switch kind := st.Mode & unix.S_IFMT; op {
	case 'b':
		return kind == unix.S_IFBLK
	case 'c':
		return kind == unix.S_IFCHR
	case 'd':
		return kind == unix.S_IFDIR
	case 'f':
		return kind == unix.S_IFREG
	case 'p':
		return kind == unix.S_IFIFO
	case 'S':
		return kind == unix.S_IFSOCK
	case 'g':
		return st.Mode&unix.S_ISGID != 0
	case 'k':
		return st.Mode&unix.S_ISVTX != 0
	case 'u':
		return st.Mode&unix.S_ISUID != 0
	case 's':
		return st.Size > 0
	case 'G':
		return int(st.Gid) == os.Getegid()
	case 'O':
		return int(st.Uid) == os.Geteuid()
	case 'N':
		return st.Mtim.Nano() > st.Atim.Nano()
	case 'r':
		return t.permits(path, &st, unix.R_OK)
	case 'w':
		return t.permits(path, &st, unix.W_OK)
	case 'x':
		return t.permits(path, &st, unix.X_OK)
	}
	return true
}

func (t *tester) permits(path string, st *unix.Stat_t, access uint32) bool {
	if _, ok := descriptorOf(path); !ok {
		// The kernel reports a read-only mount only if the mode allows the access.
		err := unix.Access(fspath.Join(t.Dir, path), access)
		if !errors.Is(err, kernel.ErrNotGranted) {
			return err == nil
		}
		resolved, _ := filepath.EvalSymlinks(fspath.Join(t.Dir, path))
		return fspath.WithinAny(resolved, t.Granted)
	}
	switch user := os.Geteuid(); {
	case user == 0:
		return access != unix.X_OK || st.Mode&0o111 != 0
	case user == int(st.Uid):
		access <<= 6
	case os.Getegid() == int(st.Gid):
		access <<= 3
	}
	return uint32(st.Mode)&access != 0 //nolint:unconvert // narrower on macOS
}

func (t *tester) newer(x, y string) bool {
	a, hasA := t.stat(x)
	b, hasB := t.stat(y)
	return hasA && (!hasB || a.Mtim.Sec > b.Mtim.Sec || a.Mtim.Sec == b.Mtim.Sec && a.Mtim.Nsec > b.Mtim.Nsec)
}

func (t *tester) sameFile(x, y string) bool {
	a, hasA := t.stat(x)
	b, hasB := t.stat(y)
	return hasA && hasB && a.Dev == b.Dev && a.Ino == b.Ino
}
