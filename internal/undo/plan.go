package undo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
)

// Plan is what a restore would do.
type Plan struct {
	Entry
	// Changes lead from how each path is to how it shall be, in the order of their paths.
	Changes   []Change
	Conflicts []Conflict
}

// Conflict is a path that is left as it is.
type Conflict struct {
	Path Name
	Why  string
}

// ChangedSince is the Why of a conflict that force overrides.
const ChangedSince = "it has changed since"

// planner works out a Plan on a picture of the tree. In that, a file's contents are in the store or At a path of the real one.
type planner struct {
	store *Store
	tree
	roots   []Name
	force   bool
	live    map[Name]State
	wanted  map[Name]State
	blocked map[Name]string
}

func (s *Store) newPlanner(force bool) *planner {
	return &planner{store: s, force: force, roots: []Name{Name(s.Workspace)}, live: map[Name]State{}, wanted: map[Name]State{}, blocked: map[Name]string{}}
}

// real returns how a path is.
func (p *planner) real(name Name) State {
	s, known := p.live[name]
	if !known {
		var err error
		if s, err = p.stat(name); err != nil {
			p.blocked[name] = err.Error()
		} else if s.IsFile() {
			s.At = name
		}
		p.live[name] = s
	}
	return s
}

// planned returns how it is in the picture.
func (p *planner) planned(name Name) State {
	if s, known := p.wanted[name]; known {
		return s
	}
	return p.real(name)
}

func (p *planner) contents(s State) (*os.File, error) { return p.store.contents(&p.tree, s) }

func (s *Store) contents(t *tree, state State) (*os.File, error) {
	if state.At != "" {
		return t.open(state.At)
	}
	return os.Open(s.object(state.Hash))
}

// Contents opens a file of a Plan.
func (s *Store) Contents(state State) (*os.File, error) {
	var t tree
	defer t.close()
	return s.contents(&t, state)
}

// holds tells whether a file of the picture has the contents that were recorded.
func (p *planner) holds(now, recorded State) bool {
	switch {
	case !now.IsFile() || !recorded.IsFile():
		return false
	case recorded.Gist != "":
		return gistIn(p.contents(now)) == recorded.Gist
	case now.Size != recorded.Size:
		return false
	case recorded.Hash == "":
		return now.Time == recorded.Time
	case now.At == "":
		return now.Hash == recorded.Hash
	}
	return hashOf(p.open(now.At)) == recorded.Hash
}

func (p *planner) matches(now, recorded State) bool {
	return now.Mode == recorded.Mode && now.Target == recorded.Target && (!now.IsFile() || p.holds(now, recorded))
}

// reverse takes one entry's changes back in the picture.
func (p *planner) reverse(e Entry, changes []Change) error {
	if len(e.Roots) > len(p.roots) {
		p.roots = e.Roots
	}
	after := make(map[Name]*State, len(changes))
	for i, c := range changes {
		after[c.Path] = &changes[i].After
		if string(c.Path) != path.Clean(string(c.Path)) || !slices.ContainsFunc(p.roots, func(root Name) bool { return fspath.Within(string(c.Path), string(root)) }) {
			return fmt.Errorf("entry %d of %s %w: it names %s", e.ID, p.store.path, errDamaged, c.Path)
		}
	}
	earlier := make(map[Name]State, len(changes))
	for i, c := range changes {
		p.store.progress("comparing", i+1, len(changes))
		now, target := p.planned(c.Path), c.Before
		switch {
		case p.blocked[c.Path] != "":
			continue
		case p.matches(now, c.After):
		case now != p.real(c.Path) && p.matches(p.real(c.Path), c.After): // a later entry has come and gone while this one was open
		case p.matches(now, c.Before):
			continue
		case !p.force:
			p.blocked[c.Path] = ChangedSince
			continue
		}
		if target.At != "" {
			source := p.planned(target.At)
			if left := after[target.At]; !source.IsFile() || !p.force && left != nil && !p.holds(source, *left) {
				p.blocked[c.Path] = fmt.Sprintf("it was moved to %s, which has changed since", target.At)
				continue
			}
			target.Hash, target.At, target.Size = source.Hash, source.At, source.Size
		}
		if why := p.missing(target); why != "" {
			p.blocked[c.Path] = why
		} else {
			earlier[c.Path] = target
		}
	}
	// A file that cannot go back stays where it was moved to.
	for again := true; again; {
		again = false
		for _, c := range changes {
			if _, goes := earlier[c.Before.At]; goes && p.blocked[c.Path] != "" {
				delete(earlier, c.Before.At)
				p.blocked[c.Before.At], again = fmt.Sprintf("it cannot go back to %s", c.Path), true
			}
		}
	}
	maps.Copy(p.wanted, earlier)
	return nil
}

// missing says why a state cannot be restored, if that is so.
func (p *planner) missing(s State) string {
	if s.Lost != "" {
		return "it was not saved: " + s.Lost
	} else if s.IsFile() && s.At == "" && !p.store.has(s) {
		return "its saved copy is damaged or gone"
	}
	return ""
}

// provide makes sure of the directory for a path, and tells whether it could.
func (p *planner) provide(name Name) bool {
	parent := Name(path.Dir(string(name)))
	switch s := p.planned(parent); {
	case s.IsDir():
		_, planned := p.wanted[parent]
		return !planned || slices.Contains(p.roots, parent) || p.provide(parent)
	case s.Exists() || slices.Contains(p.roots, parent) || !p.provide(parent):
		return false
	}
	if p.wanted[parent] = p.real(parent); !p.real(parent).IsDir() {
		p.wanted[parent] = State{Mode: unix.S_IFDIR | 0o755, UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}
	}
	return true
}

// isEmptied tells whether all that a directory holds is to go.
func (p *planner) isEmptied(name Name) bool {
	p.close()
	d, err := enter(string(name), toList)
	if err != nil {
		return false
	}
	names, err := d.list()
	d.leave()
	return err == nil && !slices.ContainsFunc(names, func(base string) bool { return p.planned(name + "/" + Name(base)).Exists() })
}

// conclude turns the picture into changes.
func (p *planner) conclude(e Entry) (*Plan, error) {
	defer p.close()
	if !p.real(p.roots[0]).IsDir() {
		return nil, errors.New("the workspace " + string(p.roots[0]) + " is gone")
	}
	names := slices.Sorted(maps.Keys(p.wanted))
	for _, name := range names {
		if p.wanted[name].Exists() && !slices.Contains(p.roots, name) && !p.provide(name) {
			delete(p.wanted, name)
			p.blocked[name] = "a file or a link is in the place of its directory"
		}
	}
	for _, name := range slices.Backward(names) {
		if target, planned := p.wanted[name]; planned && p.real(name).IsDir() && !target.IsDir() && !p.isEmptied(name) {
			if delete(p.wanted, name); target.Exists() {
				p.blocked[name] = "it is now a directory that holds other files"
			}
		}
	}
	plan := &Plan{Entry: e}
	plan.Roots = p.roots
	closed := map[Name]bool{}
	for _, name := range slices.Sorted(maps.Keys(p.wanted)) {
		c := Change{Path: name, Before: p.real(name), After: p.wanted[name]}
		// A file that something outside may share is replaced, and never changed.
		if c.After.At == "" && (c.Before.Links == 1 || c.Before.identity == c.After.identity) && p.holds(c.Before, State{Mode: c.After.Mode, Size: c.After.Size, Hash: c.After.Hash}) {
			c.After.At = name
		}
		if c.Before.looksLike(c.After) && (!c.After.IsFile() || c.After.At == name) {
			continue
		} else if c.After.IsFile() && isIndex(name, p.roots) {
			c.After.Gist = gistIn(p.contents(c.After))
		}
		plan.Changes = append(plan.Changes, c)
		if parent := Name(path.Dir(string(name))); p.real(parent).IsDir() && p.real(parent).Mode&toChange != toChange && !slices.Contains(p.roots, name) {
			closed[parent] = true
		}
	}
	// So that a directory which was opened for the work is closed again after a kill.
	for name := range closed {
		if s := p.real(name); p.planned(name).Mode == s.Mode {
			plan.Changes = append(plan.Changes, Change{Path: name, Before: s, After: s})
		}
	}
	slices.SortFunc(plan.Changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	for _, name := range slices.Sorted(maps.Keys(p.blocked)) {
		if last := len(plan.Conflicts) - 1; last < 0 || !strings.HasPrefix(string(name), string(plan.Conflicts[last].Path)+"/") || GitDirOf(name, p.roots) == "" {
			plan.Conflicts = append(plan.Conflicts, Conflict{name, p.blocked[name]})
		}
	}
	return plan, nil
}
