package jail

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/fspath"
)

// level is as much as a mount can say of a path.
type level uint8

const (
	unruled level = iota
	unchangeable
	unreadable
)

// point is a path from which on a level holds, down to the next point.
type point struct {
	path   string
	level  level
	source string
	guard  entry // to mount again if the host replaces the file
}

// at returns what the rules say of a path, and whether a level says just that.
func (r *ruled) at(path string) (_ point, exact bool) {
	at, objections := point{path: path}, r.policy.Objections(filerule.All, path)
	var denied filerule.Op
	for _, ruling := range slices.Backward(objections) {
		if ruling.Action == filerule.Deny {
			denied, at.source = denied|ruling.Op, ruling.Source
		}
	}
	switch denied {
	case filerule.All:
		at.level = unreadable
	case filerule.Changes:
		at.level = unchangeable
	default:
		return at, len(objections) == 0
	}
	return at, !slices.ContainsFunc(objections, func(r filerule.Ruling) bool { return r.Action != filerule.Deny })
}

// pointAt returns the innermost point at or above a path.
func (r *ruled) pointAt(path string) point {
	for _, at := range slices.Backward(r.points) {
		if fspath.Within(path, at.path) {
			return at
		}
	}
	return point{}
}

// findPoints lists, parents first, where the level changes.
func (p *planner) findPoints() {
	r := &p.ruled
	var paths []string
	for _, rule := range slices.Concat(r.policy...) {
		for _, pattern := range rule.Patterns {
			if pattern.Glob == "" && (r.served == nil || !fspath.Within(pattern.Base, p.spec.Workspace)) {
				paths = append(paths, pattern.Base)
			}
		}
	}
	if r.served != nil {
		paths = append(paths, p.spec.Workspace)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		at, _ := r.at(path)
		if r.served != nil && path == p.spec.Workspace {
			at.level = unruled // for the mounts
		}
		if at.level != r.pointAt(path).level {
			r.points = append(r.points, at)
		}
	}
}

// addRuleMounts only narrows: an exception gets what it had without the rules.
func (p *planner) addRuleMounts() {
	if p.findPoints(); len(p.ruled.points) == 0 {
		return
	}
	r, before := &p.ruled, maps.Clone(p.layout)
	for path, e := range before {
		hosts := e.Source == e.Path || e.Kind == text || e.Kind == pin || e.Kind == mask
		if level := r.pointAt(path).level; e.Kind == mask && p.hasException(point{path: path}) {
			continue // or the exception would show what was hidden
		} else if hosts && level == unreadable {
			delete(p.layout, path)
		} else if hosts && level == unchangeable {
			e.Writer = never
			p.add(e)
		}
	}
	maps.DeleteFunc(p.secrets, func(path string, _ identity) bool { return r.pointAt(path).level == unreadable })
	p.watched = slices.DeleteFunc(p.watched, func(path string) bool { return r.pointAt(path).level == unreadable })
	for i := range r.points {
		p.addPoint(&r.points[i], before)
	}
}

func (p *planner) addPoint(at *point, before layout) {
	f := p.resolve(at.path)
	_, placed := p.layout[at.path]
	if mirror, shown := p.inHostTmp(at.path); shown && at.level == unreadable {
		p.add(entry{Kind: mask, Path: mirror, Writer: never})
	}
	if at.level == unreadable && !p.hasException(*at) && f.exists {
		p.hidden = append(p.hidden, at.path)
	}
	if was := before.base(at.path); !before.shows(at.path) && was.Kind != device && (was.Kind != mask || was.Path != at.path) {
		return
	}
	e := entry{Kind: bind, Path: at.path, Source: at.path, Writer: never}
	switch {
	case at.level == unreadable && !p.shows(at.path) && !p.hasException(*at):
		return // nothing is left to cover
	case at.level == unreadable:
		at.guard = entry{Kind: mask, Path: at.path, Writer: never}
		if e = at.guard; p.hasException(*at) && before.shows(at.path) {
			e.Kind = memory // a mask would cover those too
		}
	case !before.shows(at.path):
		return
	case at.level == unchangeable:
		if before.exposes(at.path) {
			at.guard = entry{Kind: pin, Path: at.path, Writer: never}
		}
	default:
		e.Writer = before.holder(at.path).Writer
	}
	if !f.exists || len(f.links) > 0 || placed && p.layout[at.path].Kind != pin && at.level != unreadable {
		return
	}
	p.add(e)
	var st unix.Stat_t
	if at.level != unruled && !f.dir && unix.Lstat(at.path, &st) == nil && st.Nlink > 1 {
		p.notices = append(p.notices, fmt.Sprintf("%s has other hard links, and the file rule at %s holds only under this name", at.path, at.source))
	}
}

func (p *planner) hasException(at point) bool {
	return slices.ContainsFunc(p.ruled.points, func(other point) bool { return other.path != at.path && fspath.Within(other.path, at.path) })
}
