package undo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/unixagent/ua/internal/fspath"
)

// Deleted is a file, link or directory that a call has removed.
type Deleted struct {
	Path    Name
	State   State
	Call    int
	Time    time.Time
	Command string
}

// Trash returns what was deleted at or under a path and can come back, by call and then by path.
func (s *Store) Trash(h History, under string) (all []Deleted, err error) {
	for _, e := range h {
		if e.running || e.Kind == KindUndo || e.Kind == KindRedo {
			continue
		}
		back, err := s.broughtBack(h, e)
		if err != nil {
			return nil, err
		}
		last, emptied := map[Name]State{}, map[Name]bool{} // true for a directory that has lost something, false for one whose files have only moved
		_, err = read(s.numbered(callDir, e.ID), func(c Change) {
			// Git's own files count if the path names them, or if their repository has gone.
			git := GitDirOf(c.Path, e.Roots)
			if back[c.Path] || c.After.Exists() || !c.Before.Exists() || !fspath.Within(string(c.Path), under) || git != "" && !fspath.Within(under, string(git)) && !s.isGone(git) {
				return
			}
			saved := !c.Before.IsFile() || c.Before.Hash != ""
			if saved {
				last[c.Path] = c.Before
			}
			for dir := c.Path; !c.Before.IsDir() && len(dir) > len(under) && !emptied[dir]; {
				if dir = Name(path.Dir(string(dir))); saved || !emptied[dir] {
					emptied[dir] = saved
				}
			}
		})
		if err != nil {
			return nil, err
		}
		first := len(all)
		for name, state := range last {
			if lostSome, held := emptied[name]; lostSome || !held {
				all = append(all, Deleted{name, state, e.Call, e.Time, e.Command})
			}
		}
		slices.SortFunc(all[first:], func(a, b Deleted) int { return cmp.Compare(a.Path, b.Path) })
	}
	return all, nil
}

// broughtBack returns what the undos of an entry have restored. A conflict may have left some of it out.
func (s *Store) broughtBack(h History, e Entry) (back map[Name]bool, err error) {
	back = map[Name]bool{}
	for _, undo := range h {
		if err == nil && e.undone && !undo.undone && slices.Contains(undo.Of, e.ID) {
			_, err = read(s.numbered(callDir, undo.ID), func(c Change) { back[c.Path] = true })
		}
	}
	return back, err
}

func (s *Store) isGone(name Name) bool {
	var t tree
	defer t.close()
	state, _ := t.stat(name)
	return !state.Exists()
}

// PlanRestore plans to bring back the latest version of each path, with from replaced by to.
// It overwrites only with force.
func (s *Store) PlanRestore(deleted []Deleted, from, to string, force bool) (*Plan, error) {
	if !fspath.Within(to, s.Workspace) || fspath.Within(to, s.dataDir) {
		return nil, fmt.Errorf("refusing to restore to %s: it lies outside the workspace %s", to, s.Workspace)
	}
	p := s.newPlanner(force)
	defer p.close()
	seen := map[Name]bool{}
	for _, d := range slices.Backward(deleted) {
		name := Name(to) + d.Path[len(from):]
		switch now := p.real(name); {
		case seen[name], now.IsDir() && d.State.IsDir(), p.matches(now, d.State):
		case now.Exists() && !force:
			p.blocked[name] = "something else is there now; --to gives it another name, and --force replaces that"
		case p.missing(d.State) != "":
			p.blocked[name] = p.missing(d.State)
		default:
			p.wanted[name] = d.State
		}
		seen[name] = true
	}
	return p.conclude(Entry{Kind: KindRestore, Command: "ua trash restore " + from})
}
