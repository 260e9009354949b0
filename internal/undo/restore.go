package undo

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/kernel"
)

// Apply carries out a plan, as an entry that can be reversed in its turn. It
// first readies every new file and holds every old one in the store, so that a
// failure there changes nothing. What is left is renames, which any later run can finish.
func (s *Store) Apply(p *Plan) (conflicts []Conflict, err error) {
	id, locked, err := s.newWork()
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	defer datafile.Unlock(locked)
	work := dir{fd: int(locked.Fd()), path: s.numbered(workDir, id)}
	p.Version, p.ID, p.Call, p.Time = formatVersion, id, id, time.Now()
	changes := slices.Clone(p.Changes)
	if err = s.stage(work, changes); err == nil {
		p.Tally = Count(changes, p.Roots)
		err = write(work.path+"/"+restoringName, p.Entry, changes)
	}
	if isFull(err) {
		var needed int64
		for _, c := range changes {
			needed += c.After.Size
		}
		err = fmt.Errorf("%w. It takes up to %s beside %s: free that elsewhere, since a purge would remove the saved files too", err, Size(needed+maxReserve/64), s.dataDir)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing was changed: %w", err), os.RemoveAll(work.path))
	}
	if conflicts, err = s.commit(work, changes); err != nil {
		return conflicts, err
	}
	_ = s.settle(work, p.Entry, changes) // else the next run does
	return conflicts, nil
}

func stagedName(i int) string { return "new-" + strconv.Itoa(i) }

// isStaged tells a change that puts something else than a directory in place.
func isStaged(c Change) bool { return c.After.Exists() && !c.After.IsDir() && c.After.At != c.Path }

func (s *Store) stage(work dir, changes []Change) error {
	var t tree
	defer t.close()
	goesTo, leaves := map[Name]Name{}, map[Name]bool{}
	for _, c := range changes {
		if leaves[c.Path] = c.After.At != c.Path; c.After.At != "" {
			goesTo[c.After.At] = c.Path
		}
	}
	type twins struct {
		identity
		hash string
	}
	first := map[twins]string{}
	for i := range changes {
		c := &changes[i]
		s.progress("checking", i+1, len(changes))
		var err error
		switch name, key := stagedName(i), (twins{c.After.identity, c.After.Hash}); {
		case !isStaged(*c):
		case c.After.At != "":
			err = s.take(&t, c.After.At, leaves[c.After.At], work, name)
		case first[key] != "":
			err = unix.Linkat(work.fd, first[key], work.fd, name, 0)
		default:
			if err = s.makeFromStore(work, name, *c); c.After.Links > 1 {
				first[key] = name
			}
		}
		if c.Before.IsFile() && err == nil {
			if c.Before.At = goesTo[c.Path]; c.Before.At == "" {
				c.Before.Held = i + 1
				err = s.take(&t, c.Path, true, work, strconv.Itoa(c.Before.Held))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take gives the store a file of the workspace, as a link if its name is to go.
func (s *Store) take(t *tree, name Name, goes bool, work dir, as string) error {
	d, base, err := t.at(name, toSearch)
	if err != nil || goes && unix.Linkat(d.fd, base, work.fd, as, 0) == nil {
		return err
	}
	return d.copyTo(base, work, as)
}

func (s *Store) makeFromStore(work dir, name string, c Change) error {
	return work.make(name, c.After, func(to *os.File) error {
		from, err := os.Open(s.object(c.After.Hash))
		if err != nil {
			return err
		}
		defer from.Close()
		hash, _, err := hashInto(to, from)
		if err == nil && hash != c.After.Hash {
			err = cmp.Or(os.Rename(from.Name(), from.Name()+".damaged"),
				fmt.Errorf("the saved copy of %s is damaged: its SHA-256 differs. Run this again to restore the rest", c.Path))
		}
		return err
	})
}

// make creates anything but a directory.
func (d dir) make(name string, s State, write func(*os.File) error) (err error) {
	if s.IsFile() {
		err = d.fill(name, write)
	} else if _ = unix.Unlinkat(d.fd, name, 0); s.kind() == unix.S_IFLNK { // what a kill has left
		err = unix.Symlinkat(string(s.Target), d.fd, name)
	} else {
		err = kernel.Mkfifo(d.fd, name, 0o600)
	}
	if err != nil {
		return err
	}
	return d.dress(name, s)
}

// dress gives a file its owner, as far as we may, and its mode and time.
func (d dir) dress(name string, s State) error {
	file, err := kernel.Pin(d.fd, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Mode&unix.S_IFMT != s.kind() {
		return errChanged
	}
	if file.UID != s.UID || file.GID != s.GID {
		if file.Chown(int(s.UID), int(s.GID)) != nil && s.IsFile() {
			s.Mode &^= unix.S_ISUID | unix.S_ISGID // they were somebody else's
		}
	} else if file.Mode == s.Mode && (!s.IsFile() || file.Modified == s.Time) {
		return nil
	}
	if s.kind() == unix.S_IFLNK {
		return nil
	} else if err := file.Chmod(s.perm()); err != nil || !s.IsFile() {
		return err
	}
	return file.SetModified(s.Time)
}

var errChanged = errors.New(ChangedSince)

// commit makes the changes that are not made yet. It fails only for want of room, and can then be called again.
func (s *Store) commit(work dir, changes []Change) (conflicts []Conflict, _ error) {
	var t tree
	defer t.close()
	failed := map[int]bool{}
	phases := []func(d dir, base string, now State, i int) error{
		func(d dir, base string, now State, i int) error { return removeOld(d, base, now, changes[i]) },
		func(d dir, base string, now State, i int) error {
			return placeNew(d, base, now, changes[i], work, stagedName(i))
		},
		func(d dir, base string, now State, i int) error { return dressLast(d, base, now, changes[i]) },
	}
	for phase, act := range phases {
		for n := range changes {
			i := len(changes) - 1 - n // what a directory holds comes first
			if phase == 1 {
				i = n
			}
			c := changes[i]
			s.progress("restoring", (phase*len(changes)+n+1)/len(phases), len(changes))
			if failed[i] || !needs(phase, c) {
				continue
			}
			now, err := t.stat(c.Path)
			if err == nil && (now.Exists() || phase == 1) {
				need := uint32(toChange)
				if phase == 2 {
					need = toSearch
				}
				var d dir
				var base string
				if d, base, err = t.at(c.Path, need); err == nil {
					err = act(d, base, now, i)
				}
			}
			if isFull(err) {
				return conflicts, fmt.Errorf("the restore has stopped at %s, and nothing is lost: %w. Free some space, and ua's next start here finishes it", c.Path, err)
			} else if err != nil {
				failed[i], conflicts = true, append(conflicts, Conflict{c.Path, err.Error()})
			}
		}
	}
	return conflicts, os.Rename(work.path+"/"+restoringName, work.path+"/"+sealedName)
}

func needs(phase int, c Change) bool {
	switch phase {
	case 0:
		return c.Before.Exists() && (!c.After.Exists() || c.Before.IsDir() != c.After.IsDir())
	case 1:
		return c.After.IsDir() || isStaged(c)
	}
	return c.After.IsDir() || c.After.At != ""
}

func removeOld(d dir, base string, now State, c Change) error {
	switch {
	case now.IsDir() && c.Before.IsDir():
		return unix.Unlinkat(d.fd, base, unix.AT_REMOVEDIR)
	case now.looksLike(c.Before):
		return unix.Unlinkat(d.fd, base, 0)
	case now.kind() == c.After.kind():
		return nil // it was done before a kill
	}
	return errChanged
}

func placeNew(d dir, base string, now State, c Change, work dir, staged string) error {
	if c.After.IsDir() {
		if now.IsDir() {
			return nil
		}
		return unix.Mkdirat(d.fd, base, 0o700)
	}
	if waiting, err := work.stat(staged); err != nil || !waiting.Exists() {
		return err
	} else if now.Exists() && !now.looksLike(c.Before) {
		if now.looksLike(c.After) {
			return nil
		}
		return errChanged
	}
	if err := unix.Renameat(work.fd, staged, d.fd, base); err != unix.EXDEV {
		return err
	}
	beside := ".ua-restoring-" + staged
	err := d.make(beside, c.After, func(to *os.File) error {
		from, err := work.open(staged)
		if err == nil {
			defer from.Close()
			_, err = io.Copy(to, from)
		}
		return err
	})
	if err == nil {
		err = unix.Renameat(d.fd, beside, d.fd, base)
	}
	if err != nil {
		_ = unix.Unlinkat(d.fd, beside, 0) // the first error is the one to report
		return err
	}
	return unix.Unlinkat(work.fd, staged, 0)
}

// dressLast is for directories, which may forbid the work in them, and for files that were never out of the workspace.
func dressLast(d dir, base string, now State, c Change) error {
	if now.Size != c.After.Size {
		return errChanged
	}
	return d.dress(base, c.After)
}
