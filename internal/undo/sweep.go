package undo

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/unixagent/ua/internal/datafile"
)

// sweepEvery is how many small entries may go by between two sweeps.
const sweepEvery = 64

const day = 24 * time.Hour

func (s *Store) sweptStamp() string { return filepath.Dir(s.path) + "/swept" }

// sweepIsDue starts the clock if it has never run.
func (s *Store) sweepIsDue(id int) bool {
	info, err := os.Stat(s.sweptStamp())
	if err != nil {
		_ = os.WriteFile(s.sweptStamp(), nil, 0o600) // the count still brings sweeps
	}
	return id%min(sweepEvery, s.Calls) == 0 || err == nil && time.Since(info.ModTime()) > day
}

// Tidy does the work that no call should wait for: it hashes what was saved
// and applies the limits. Once a day it also ages the other workspaces' stores.
func (s *Store) Tidy() error {
	if err := s.tidy(); err != nil {
		return err
	}
	if info, err := os.Stat(s.sweptStamp()); err != nil || time.Since(info.ModTime()) < day {
		return nil //nolint:nilerr // the first call starts the clock
	}
	err := os.Chtimes(s.sweptStamp(), time.Time{}, time.Now())
	entries, _ := os.ReadDir(filepath.Dir(s.path))
	for _, e := range entries {
		if other := *s; e.IsDir() {
			other.path = filepath.Join(filepath.Dir(s.path), e.Name())
			err = errors.Join(err, other.tidy())
		}
	}
	return err
}

func (s *Store) tidy() error {
	whole, err := lockDir(s.path, true)
	if err != nil {
		return err
	}
	defer datafile.Unlock(whole)
	return errors.Join(s.settleAll(), s.Sweep())
}

// cut is how far the journal has been removed.
type cut struct {
	Version int `json:"v"`
	// Automatic checkpoints up to this one are gone.
	Entry int `json:"entry"`
	Mark  int `json:"mark"`
	// Session is that of the last call to go.
	Session string `json:"session"`
}

func (s *Store) readCut() (c cut) {
	text, _ := os.ReadFile(s.file("cut"))
	_ = json.Unmarshal(text, &c) // without it nothing is hidden
	return c
}

// LostPartOf tells whether a run's first calls have been removed.
func (s *Store) LostPartOf(session string) bool { return s.readCut().Session == session }

// Sweep removes what is past the limits. The latest call and checkpoint may be of any size. It needs the store locked.
func (s *Store) Sweep() error {
	h, err := s.History()
	if err != nil {
		return err
	}
	sizes, used, size := s.objectSizes(), map[string]bool{}, int64(0)
	// weigh adds a file's objects to those in use, unless they do not fit.
	weigh := func(path string, mayExceed bool) (fits bool) {
		fresh, more := map[string]bool{}, int64(0)
		e, err := eachHash(path, func(hash []byte) {
			if !used[string(hash)] && !fresh[string(hash)] {
				fresh[string(hash)], more = true, more+sizes[string(hash)]
			}
		})
		if info, err := os.Stat(path); err == nil {
			more += info.Size()
		}
		if fits = err != nil || time.Since(e.Time) < s.Age && (mayExceed || size+more <= s.Total); fits {
			for hash := range fresh {
				used[hash] = true
			}
			size += more
		}
		return fits
	}
	var checkpoints []int
	ids := s.ids(checkpointDir)
	for i, id := range slices.Backward(ids) {
		if newer := len(ids) - 1 - i; newer >= s.Limits.Checkpoints || !weigh(s.numbered(checkpointDir, id), newer == 0) {
			checkpoints = append(checkpoints, id)
		}
	}
	calls, session, last := h.Calls(), "", 0
	if len(calls) > 0 {
		session, last = calls[len(calls)-1].Session, calls[len(calls)-1].ID
	}
	gone := 0
	for i, e := range slices.Backward(h) {
		if !e.running && (len(h)-i > s.Calls && e.Session != session || !weigh(s.numbered(callDir, e.ID), e.ID >= last)) {
			gone = i + 1
			break
		}
	}
	return s.remove(h[:gone], checkpoints, place{})
}

// Purge removes the checkpoints that are older than age and not among the latest
// keep, and the calls of that age that no remaining checkpoint needs. It returns
// the former. It needs the store locked.
func (s *Store) Purge(age time.Duration, keep int) (purged []Checkpoint, err error) {
	h, err := s.History()
	if err != nil {
		return nil, err
	}
	unlimited := *s
	unlimited.Limits.Checkpoints = 1 << 30
	all, err := unlimited.Checkpoints(h)
	if err != nil {
		return nil, err
	}
	var manual []int
	var hidden place
	for _, c := range all[:max(0, len(all)-keep)] {
		if time.Since(c.Time) < age {
			break
		} else if purged = append(purged, c); c.Automatic {
			hidden = c.place
		} else {
			manual = append(manual, c.entry)
		}
	}
	if stays := slices.IndexFunc(h, func(e Entry) bool {
		return time.Since(e.Time) < age || len(purged) < len(all) && e.ID >= all[len(purged)].entry
	}); stays >= 0 {
		h = h[:stays]
	}
	if age == 0 && keep > 0 && len(purged) == 0 {
		h = nil
	} else if age == 0 && keep == 0 { // also what a full disk has kept from being completed
		err = s.eachAbandoned(func(_ int, work dir) error {
			if exists(work.path + "/" + restoringName) {
				return nil
			}
			return os.RemoveAll(work.path)
		})
	}
	return purged, errors.Join(err, s.remove(h, manual, hidden))
}

// remove goes from the oldest on, so that a kill leaves no gap, and then takes the objects that nothing needs.
func (s *Store) remove(entries History, checkpoints []int, hidden place) (err error) {
	before := s.readCut()
	next := before
	if hidden.compare(place{before.Entry, before.Mark}) > 0 {
		next.Entry, next.Mark = hidden.entry, hidden.mark
	}
	for _, e := range entries {
		if !e.running {
			err, next.Session = errors.Join(err, os.Remove(s.numbered(callDir, e.ID))), cmp.Or(e.Session, next.Session)
		}
	}
	for _, id := range checkpoints {
		err = errors.Join(err, os.Remove(s.numbered(checkpointDir, id)))
	}
	if err = errors.Join(err, s.collect()); next != before {
		next.Version = formatVersion
		text, _ := json.Marshal(next)
		err = errors.Join(err, datafile.Replace(s.file("cut"), text))
	}
	return err
}
