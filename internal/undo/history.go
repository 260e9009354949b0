package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
)

// History is a store's entries, oldest first.
type History []Entry

// History needs the store locked.
func (s *Store) History() (h History, err error) {
	// In this order, since a call that ends meanwhile goes from one to the other.
	for _, id := range s.ids(workDir) {
		if e, err := read(s.numbered(workDir, id)+"/"+logName, nil); err == nil {
			e.running = true
			h = append(h, e)
		}
	}
	for _, id := range s.ids(callDir) {
		e, err := read(s.numbered(callDir, id), nil)
		if err != nil {
			return nil, err
		}
		h = append(slices.DeleteFunc(h, func(other Entry) bool { return other.running && other.ID == id }), e)
	}
	slices.SortFunc(h, func(a, b Entry) int { return a.ID - b.ID })
	for _, e := range h {
		for _, id := range e.Of {
			h.setUndone(id, true)
			if undo := h.find(id); undo != nil && e.Kind == KindRedo {
				for _, id := range undo.Of {
					h.setUndone(id, false)
				}
			}
		}
	}
	return h, nil
}

func (h History) find(id int) *Entry {
	if i, found := slices.BinarySearchFunc(h, id, func(e Entry, id int) int { return e.ID - id }); found {
		return &h[i]
	}
	return nil
}

func (h History) setUndone(id int, undone bool) {
	if e := h.find(id); e != nil {
		e.undone = undone
	}
}

// Running tells whether any entry is still being recorded.
func (h History) Running() bool {
	return slices.ContainsFunc(h, func(e Entry) bool { return e.running })
}

// Call is what `ua undo` takes back as one.
type Call struct {
	ID      int       `json:"id"`
	Kind    string    `json:"kind"`
	Time    time.Time `json:"ts"`
	Session string    `json:"session,omitzero"`
	Command string    `json:"command"`
	Tally
	Undone  bool `json:"undone"`
	Running bool `json:"running"`

	entries History
}

// Calls returns them oldest first. A rollback and a restore from the trash count as one each.
func (h History) Calls() (calls []Call) {
	index := map[int]int{}
	for _, e := range h {
		if e.Kind == KindUndo || e.Kind == KindRedo || e.Tally == (Tally{}) && !e.running { // the last is kept for its checkpoints
			continue
		}
		i, known := index[e.Call]
		if !known {
			i, index[e.Call] = len(calls), len(calls)
			calls = append(calls, Call{ID: e.Call, Kind: e.Kind, Time: e.Time, Session: e.Session, Command: e.Command, Undone: true})
		}
		c, t := &calls[i], e.Tally
		c.Tally = Tally{c.Created + t.Created, c.Modified + t.Modified, c.Deleted + t.Deleted, c.Touched + t.Touched, c.Git + t.Git, c.Unsaved + t.Unsaved}
		c.Undone, c.Running, c.entries = c.Undone && e.undone, c.Running || e.running, append(c.entries, e)
	}
	return calls
}

// ErrRunning tells that a call is still changing files.
var ErrRunning = errors.New("is still changing files")

// PlanUndo plans to take some calls back. With force it also overwrites what has changed since.
func (s *Store) PlanUndo(calls []Call, force bool) (*Plan, error) {
	var entries History
	e := Entry{Kind: KindUndo}
	for _, c := range calls {
		for _, part := range c.entries {
			if !part.undone || c.Undone {
				entries, e.Of = append(entries, part), append(e.Of, part.ID)
			}
		}
	}
	return s.planReversal(e, entries, 0, force)
}

// PlanRedo plans to reverse the last undo that stands, and returns the calls that it was of.
func (s *Store) PlanRedo(h History, force bool) (*Plan, []Call, error) {
	for _, e := range slices.Backward(h) {
		if e.Kind == KindUndo && !e.undone {
			plan, err := s.planReversal(Entry{Kind: KindRedo, Of: []int{e.ID}}, History{e}, 0, force)
			return plan, slices.DeleteFunc(h.Calls(), func(c Call) bool {
				return !slices.ContainsFunc(c.entries, func(part Entry) bool { return slices.Contains(e.Of, part.ID) })
			}), err
		}
	}
	return nil, nil, errors.New("there is nothing to redo in " + s.Workspace)
}

// planReversal goes back through entries, and through the oldest only as far as a mark.
func (s *Store) planReversal(as Entry, entries History, mark int, force bool) (*Plan, error) {
	p := s.newPlanner(force)
	defer p.close()
	slices.SortFunc(entries, func(a, b Entry) int { return a.ID - b.ID })
	for i, e := range slices.Backward(entries) {
		_, changes, err := readWhole(s.numbered(callDir, e.ID))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("call %d %w: wait for it, or end it; `ua jobs` lists the jobs", e.Call, ErrRunning)
		} else if err != nil {
			return nil, err
		}
		from := 0
		if i == 0 {
			from = mark
		}
		if err := p.reverse(e, since(from, changes)); err != nil {
			return nil, err
		}
	}
	p.keepGitWhole(entries[0].Time)
	return p.conclude(as)
}
