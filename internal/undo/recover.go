package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// eachAbandoned visits the directories of entries that no process has open.
func (s *Store) eachAbandoned(visit func(id int, work dir) error) (err error) {
	for _, id := range s.ids(workDir) {
		path := s.numbered(workDir, id)
		if locked, failure := lockDir(path, false); failure == nil {
			err = errors.Join(err, visit(id, dir{fd: int(locked.Fd()), path: path}))
			datafile.Unlock(locked)
		}
	}
	return err
}

func (s *Store) settleAll() error {
	return s.eachAbandoned(func(_ int, work dir) error {
		e, changes, err := readWhole(work.path + "/" + sealedName)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return s.settle(work, e, changes)
	})
}

// Recover finishes what a kill or a full disk has left. It waits for another process
// only if a restore is under way. atOnce tells that the kill has only just happened.
func (s *Store) Recover(atOnce bool) (notices []string, untidy bool, err error) {
	ids := s.ids(workDir)
	if len(ids) == 0 {
		return nil, false, nil
	}
	restoring := slices.ContainsFunc(ids, func(id int) bool { return exists(s.numbered(workDir, id) + "/" + restoringName) })
	if whole, busy := lockDir(s.path, restoring); busy == nil {
		defer datafile.Unlock(whole)
		notices, err = s.recover(atOnce)
		_ = s.eachAbandoned(func(int, dir) error { untidy = true; return nil })
	}
	return notices, untidy && err == nil, err
}

func (s *Store) recover(atOnce bool) (notices []string, err error) {
	err = s.eachAbandoned(func(id int, work dir) error {
		switch {
		case exists(s.numbered(callDir, id)):
			return os.RemoveAll(work.path)
		case exists(work.path + "/" + sealedName):
			return nil
		case exists(work.path + "/" + restoringName):
			e, changes, err := readWhole(work.path + "/" + restoringName)
			if err != nil {
				return err
			}
			conflicts, err := s.commit(work, changes)
			if err == nil {
				notices = append(notices, fmt.Sprintf("finished the %s that was interrupted", e.Kind))
			}
			for _, c := range conflicts {
				notices = append(notices, fmt.Sprintf("left %s as it is: %s", c.Path, c.Why))
			}
			return err
		}
		e, changes, lost, err := readLog(work.path)
		if errors.Is(err, fs.ErrNotExist) { // nothing was changed yet
			return os.RemoveAll(work.path)
		} else if err != nil {
			return err
		}
		var trusted time.Time
		if info, err := os.Stat(work.path + "/" + logName); err == nil && !atOnce {
			trusted = info.ModTime().Add(2 * quiet)
		}
		if changes = s.conclude(work, &e, changes, lost, nil, trusted); len(changes) == 0 {
			return os.RemoveAll(work.path)
		}
		return s.withReserve(func() error { return write(work.path+"/"+sealedName, e, changes) })
	})
	return notices, err
}

func exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }
