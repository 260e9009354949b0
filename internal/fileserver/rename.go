//go:build linux

package fileserver

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
)

// end is one side of a rename.
type end struct {
	dir  place
	name string
}

func (e end) path() string { return path.Join(e.dir.path, e.name) }

// move is a rename, with what it has been found to need.
type move struct {
	s          *server
	objections []filerule.Ruling
	dirs       []string
}

// Rename judges every file that changes its path. The tree can change while the
// user is asked, so it acts only after a look that finds nothing new to settle.
func (n *node) Rename(ctx context.Context, name string, newParent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL
	}
	s, from, to := n.s, end{n.locate(), name}, end{newParent.(*node).locate(), newName}
	settled, movable := map[filerule.Ruling]bool{}, map[string]bool{}
	const looks = 4
	for range looks {
		var m move
		var done bool
		err := s.between(from, to, func(fromDir, toDir int) error {
			m = move{s: s}
			if err := m.survey(from, to, fromDir, toDir, flags); err != nil {
				return err
			}
			m.objections = slices.DeleteFunc(m.objections, func(r filerule.Ruling) bool { return settled[r] })
			m.dirs = slices.DeleteFunc(m.dirs, func(dir string) bool { return movable[dir] })
			if done = len(m.objections)+len(m.dirs) == 0; !done {
				return nil
			}
			return rename(from, to, fromDir, toDir, flags)
		})
		if err != nil || done {
			return fs.ToErrno(err)
		}
		for _, dir := range m.dirs {
			if movable[dir] = s.link.ask(ctx, filerule.Query{Moves: dir}); !movable[dir] {
				return unix.EBUSY
			}
		}
		if err := s.link.settle(ctx, m.objections); err != nil {
			return fs.ToErrno(err)
		}
		for _, r := range m.objections {
			settled[r] = true
		}
	}
	return unix.EBUSY
}

func rename(from, to end, fromDir, toDir int, flags uint32) error {
	if flags == 0 {
		to.dir.hold(toDir, to.name)
	}
	if err := unix.Renameat2(fromDir, from.name, toDir, to.name, uint(flags)); err != nil {
		return err
	}
	if from.dir.noteName(from.name, entry{to.dir.node, to.name}); flags&unix.RENAME_EXCHANGE != 0 {
		to.dir.noteName(to.name, entry{from.dir.node, from.name})
	}
	return nil
}

// between calls f on the two directories while no command can change a name.
func (s *server) between(from, to end, f func(fromDir, toDir int) error) error {
	s.names.Lock()
	defer s.names.Unlock()
	fromDir, err := from.dir.reach()
	if err != nil {
		return err
	}
	defer unix.Close(fromDir)
	toDir, err := to.dir.reach()
	if err != nil {
		return err
	}
	defer unix.Close(toDir)
	return f(fromDir, toDir)
}

func (m *move) survey(from, to end, fromDir, toDir int, flags uint32) error {
	moved, err := describe(fromDir, from.name)
	if err != nil {
		return err
	}
	replaced, err := describe(toDir, to.name)
	switch target := to.dir.ruled(to.name); {
	case errors.Is(err, unix.ENOENT):
		m.object(m.s.arrivalObjections(typeOf(&moved), target))
	case err != nil:
		return err
	case flags&unix.RENAME_EXCHANGE != 0:
		m.replace(&replaced, &moved, from.dir.ruled(from.name))
		if err := m.carry(to.path(), from.path(), typeOf(&replaced), true); err != nil {
			return err
		}
		fallthrough
	default:
		m.replace(&moved, &replaced, target)
	}
	return m.carry(from.path(), to.path(), typeOf(&moved), true)
}

func (m *move) object(rulings []filerule.Ruling) { m.objections = append(m.objections, rulings...) }

// replace takes one regular file over another for a write, since that is how editors save.
func (m *move) replace(moved, replaced *unix.Statx_t, target string) {
	ops := filerule.Write
	if typeOf(moved) != unix.S_IFREG || typeOf(replaced) != unix.S_IFREG {
		ops |= filerule.Delete
		m.object(m.s.arrivalObjections(typeOf(moved), target))
	} else if moved.Mode != replaced.Mode {
		ops |= filerule.Chmod
	}
	m.object(m.s.policy.Objections(ops, target))
}

// carry judges the move of a file, or of a directory with all that is in it.
func (m *move) carry(from, to string, kind uint32, top bool) error {
	s := m.s
	ruledFrom, ruledTo := path.Join(s.dir, from), path.Join(s.dir, to)
	m.object(s.policy.Objections(filerule.Rename, ruledFrom))
	m.object(s.policy.Escapes(ofInode|filerule.Delete, ruledFrom, ruledTo))
	if !top {
		m.object(s.arrivalObjections(kind, ruledTo))
	} else if kind == unix.S_IFDIR {
		m.dirs = append(m.dirs, ruledFrom)
	}
	if kind != unix.S_IFDIR || !s.touches(ruledFrom) && !s.touches(ruledTo) {
		return nil
	}
	fd, err := s.openBeneath(from, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err // what cannot be listed cannot be judged
	}
	dir := os.NewFile(uintptr(fd), from)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		st, err := describe(fd, name)
		if err == nil {
			err = m.carry(path.Join(from, name), path.Join(to, name), typeOf(&st), false)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

func (s *server) touches(dir string) bool {
	for r := range s.policy.Restricting() {
		if slices.ContainsFunc(r.Patterns, func(p filerule.Pattern) bool { return p.Touches(dir) }) {
			return true
		}
	}
	return false
}
