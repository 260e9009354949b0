package survey

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/kernel"
)

// search calls visit for every directory until that returns false. It has no
// budget and spares none, since a command can move a secret anywhere. It opens
// those that a command has closed, and leaves open the ones that visit has use for.
func (s *Survey) search(visit func(dir string, inode uint64, entries []fs.DirEntry) (wanted, more bool)) {
	closed, more := map[string]uint32{}, true
	chmod := func(dir string, mode uint32) {
		_ = kernel.ChmodDir(s.top, dir, mode) // another user's stays closed to commands too
	}
	for queue := []string{"."}; len(queue) > 0 && more; queue = queue[1:] {
		var st unix.Stat_t
		if unix.Fstatat(s.top, queue[0], &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&0o500 != 0o500 {
			closed[queue[0]] = uint32(st.Mode) & 0o7777 //nolint:unconvert // narrower on macOS
			chmod(queue[0], closed[queue[0]]|0o500)
		}
		entries, _ := s.list(queue[0])
		var wanted bool
		if wanted, more = visit(queue[0], st.Ino, entries); wanted {
			maps.DeleteFunc(closed, func(dir string, _ uint32) bool { return dir == "." || fspath.Within(queue[0], dir) })
		}
		for _, e := range entries {
			if e.IsDir() {
				queue = append(queue, path.Join(queue[0], e.Name()))
			}
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(closed))) {
		chmod(dir, closed[dir])
	}
}

// findMoved looks for the directory of a secret that is no longer in its place.
func (s *Survey) findMoved() {
	lost := map[uint64]bool{}
	for file, v := range s.files {
		var st unix.Stat_t
		if !v.state.hides() {
			continue
		}
		// The "." needs the right to search the directory.
		if dir, err := s.open(path.Dir(file)+"/.", kernel.Search); err == nil {
			_ = unix.Fstat(int(dir.Fd()), &st) // it is open
			dir.Close()
		}
		if st.Ino != v.parent {
			lost[v.parent] = true
		}
	}
	if len(lost) == 0 {
		return
	}
	s.search(func(dir string, inode uint64, _ []fs.DirEntry) (wanted, more bool) {
		if wanted = lost[inode]; wanted {
			delete(lost, inode)
			s.look(dir)
		}
		return wanted, len(lost) > 0
	})
}

// addLinks adds the other names of a secret that has hard links. It searches when the secret has changed, as a new link makes it.
func (s *Survey) addLinks(found map[string]verdict) {
	for _, file := range slices.Collect(maps.Keys(found)) {
		v := found[file]
		var st unix.Stat_t
		if !v.state.hides() || unix.Fstatat(s.top, file, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Nlink < 2 {
			continue
		}
		add := func(name string) bool {
			name, other, exists := s.identify(name)
			if exists = exists && other.inode == v.inode && other.born == v.born; exists {
				other.state, other.index = v.state, v.index
				found[name] = other
			}
			return exists
		}
		settled := s.files[file].changed == v.changed
		for name, before := range s.files {
			settled = (before.inode != v.inode || add(name)) && settled
		}
		if settled {
			continue
		}
		s.search(func(dir string, _ uint64, entries []fs.DirEntry) (wanted, more bool) {
			for _, e := range entries {
				if unix.Fstatat(s.top, path.Join(dir, e.Name()), &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Ino == v.inode {
					wanted = add(path.Join(dir, e.Name())) || wanted
				}
			}
			return wanted, true
		})
	}
}
