package undo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/fspath"
)

// Checkpoint is a picture of the whole workspace, or if Automatic a place in the journal.
type Checkpoint struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"ts"`
	Automatic bool      `json:"automatic"`
	// Name is the user's, or the command that it came before.
	Name    string `json:"name"`
	Paths   int    `json:"paths,omitzero"`
	Unsaved int    `json:"unsaved,omitzero"`

	place
}

// place orders checkpoints. A manual one has no mark.
type place struct{ entry, mark int }

func (p place) compare(other place) int { return cmp.Or(p.entry-other.entry, p.mark-other.mark) }

// Checkpoints returns those that are kept, oldest first.
func (s *Store) Checkpoints(h History) (all []Checkpoint, err error) {
	for _, id := range s.ids(checkpointDir) {
		e, err := read(s.numbered(checkpointDir, id), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, checkpointOf(e))
	}
	cut := s.readCut()
	for _, e := range slices.Backward(h) {
		for i, m := range slices.Backward(e.Marks) {
			if at := (place{e.ID, i + 1}); len(all) < s.Limits.Checkpoints && !e.running && at.compare(place{cut.Entry, cut.Mark}) > 0 {
				all = append(all, Checkpoint{ID: fmt.Sprint(at.entry, ".", at.mark), Time: m.Time, Automatic: true, Name: m.Command, place: at})
			}
		}
	}
	slices.SortFunc(all, func(a, b Checkpoint) int { return a.compare(b.place) })
	return all, nil
}

func checkpointOf(e Entry) Checkpoint {
	return Checkpoint{ID: strconv.Itoa(e.ID), Time: e.Time, Name: e.Command, Paths: e.Tally.Deleted + e.Tally.Git, Unsaved: e.Tally.Unsaved, place: place{entry: e.ID}}
}

// survey lists the workspace, each path with how it is as its Before.
func (s *Store) survey() (all []Change, err error) {
	unlisted := map[Name]bool{}
	err = walk(s.Workspace, func(d dir, base string, state State) error {
		name := d.path + "/" + base
		if fspath.Within(name, s.dataDir) {
			return fs.SkipDir
		} else if state.restorable() {
			all = append(all, Change{Path: Name(name), Before: state})
		}
		return nil
	}, func(name string) { unlisted[Name(name)] = true })
	for i, c := range all {
		if unlisted[c.Path] {
			all[i].Before.Lost = "it cannot be listed"
		}
	}
	return all, err
}

// isAsRead tells that a file has not changed since a checkpoint read it, without reading it again.
func isAsRead(now, then State, readAt time.Time) bool {
	return then.Hash != "" && now.looksLike(then) && now.identity == then.identity && now.Changed == then.Changed && then.Changed < readAt.UnixNano()-tick
}

// Create makes a checkpoint, and names what it lacks. It reads only the files that have changed since the last one.
func (s *Store) Create(name string) (_ Checkpoint, unsaved []Conflict, err error) {
	e := Entry{Version: formatVersion, Kind: KindCheckpoint, Time: time.Now(), Command: name, Roots: []Name{Name(s.Workspace)}}
	all, err := s.survey()
	if err != nil {
		return Checkpoint{}, nil, err
	}
	index, size := make(map[Name]*State, len(all)), int64(0)
	for i := range all {
		state := &all[i].Before
		if index[all[i].Path] = state; state.Size > s.File {
			state.Lost = s.tooLarge()
		} else {
			size += state.Size
		}
	}
	if size > s.Total {
		return Checkpoint{}, nil, fmt.Errorf("refusing to make a checkpoint: the workspace holds %s, which is more than undo.max_total_mb = %d; raise that in the config", Size(size), s.Total/1e6)
	}
	if earlier := s.ids(checkpointDir); len(earlier) > 0 {
		path := s.numbered(checkpointDir, slices.Max(earlier))
		last, _ := read(path, nil)
		_, _ = read(path, func(c Change) { // without it, all is read
			if now := index[c.Path]; now != nil && now.Lost == "" && isAsRead(*now, c.Before, last.Time) && s.has(c.Before) {
				now.Hash = c.Before.Hash
			}
		})
	}
	id, locked, err := s.newWork()
	if err != nil {
		return Checkpoint{}, nil, err
	}
	defer datafile.Unlock(locked)
	work := dir{fd: int(locked.Fd()), path: s.numbered(workDir, id)}
	defer os.RemoveAll(work.path)
	if all, unsaved, err = s.readAll(all, work); err == nil {
		e.ID, e.Call, e.Tally = id, id, Count(all, e.Roots)
		err = write(s.numbered(checkpointDir, id), e, all)
	}
	if err != nil {
		return Checkpoint{}, nil, errors.Join(fmt.Errorf("no checkpoint was made: %w", err), s.Sweep())
	}
	return checkpointOf(e), unsaved, s.Sweep()
}

func (s *Store) readAll(all []Change, work dir) (kept []Change, unsaved []Conflict, _ error) {
	var t tree
	defer t.close()
	kept = all[:0]
	for i, c := range all {
		if s.progress("saving", i+1, len(all)); c.Before.IsFile() && c.Before.Hash == "" && c.Before.Lost == "" {
			f, err := t.open(c.Path)
			if isGone(err) {
				continue
			} else if err != nil {
				c.Before.Lost = errors.Unwrap(err).Error()
			} else if err = cmp.Or(s.ingest(f, work, &c.Before), f.Close()); err != nil {
				return nil, nil, err
			}
		}
		if kept = append(kept, c); c.Before.Lost != "" {
			unsaved = append(unsaved, Conflict{c.Path, c.Before.Lost})
		}
	}
	return kept, unsaved, nil
}

// PlanRollback plans the way back to a checkpoint. For a manual one that covers
// every path, whoever has changed it. For an automatic one it is an undo of all that came after.
func (s *Store) PlanRollback(h History, to Checkpoint, force bool) (*Plan, error) {
	as := Entry{Kind: KindRollback, Command: "ua checkpoint rollback " + to.ID}
	if to.Automatic {
		return s.planReversal(as, slices.DeleteFunc(slices.Clone(h), func(e Entry) bool { return e.ID < to.entry }), to.mark, force)
	}
	p := s.newPlanner(true)
	defer p.close()
	all, err := s.survey()
	if err != nil {
		return nil, err
	}
	where := map[identity]Name{}
	for _, c := range all {
		if p.wanted[c.Path] = (State{}); c.Before.IsFile() {
			c.Before.At, where[c.Before.identity] = c.Path, c.Path
		}
		c.Before.Lost, p.live[c.Path] = "", c.Before
	}
	var unlisted []string
	_, err = read(s.numbered(checkpointDir, to.entry), func(c Change) {
		now, why := p.real(c.Path), p.missing(c.Before)
		switch delete(p.wanted, c.Path); {
		case !fspath.Within(string(c.Path), s.Workspace), isAsRead(now, c.Before, to.Time):
		case why == "":
			p.wanted[c.Path] = c.Before
		case c.Before.IsDir():
			unlisted = append(unlisted, string(c.Path))
		case now.looksLike(c.Before):
		case where[c.Before.identity] != "" && p.real(where[c.Before.identity]).looksLike(c.Before): // it has only moved
			p.wanted[c.Path] = p.real(where[c.Before.identity])
		default:
			p.blocked[c.Path] = why
		}
	})
	if err != nil {
		return nil, err
	}
	for name := range p.wanted {
		if fspath.WithinAny(string(name), unlisted) {
			delete(p.wanted, name)
		}
	}
	if !force {
		p.spareWorktrees()
	}
	return p.conclude(as)
}
