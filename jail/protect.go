package jail

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

func (j *Jail) protections(g Grant) (entries []entry) {
	for _, project := range j.projects {
		entries = append(entries, j.layout.protections(project, j.protectedIn(project), g)...)
	}
	return entries
}

// protectedIn returns a project's protected paths, from its top.
func (j *Jail) protectedIn(project string) []string {
	names := slices.Clip(protectedPaths)
	for _, path := range j.protected {
		if name, ok := strings.CutPrefix(path, project+"/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// protections returns the mounts that guard the workspace's protected paths
// under a grant. They only narrow it, so following a link here is harmless.
func (l layout) protections(workspace string, names []string, g Grant) []entry {
	var entries []entry
	add := func(e entry) {
		covered := slices.ContainsFunc(entries, func(other entry) bool {
			return other.Path == e.Path || other.Writer == never && fspath.Within(e.Path, other.Path)
		})
		if !covered {
			entries = append(entries, e)
		}
	}
	host := resolver{}
	// Without its .git, the next call would take an enclosing repository for
	// the workspace. So even a grant that may write in it cannot remove it.
	if git := filepath.Join(workspace, ".git"); g.Access < Write || !host.lstat(git).dir {
		names = append([]string{".git"}, names...)
	} else if l.exposes(git) {
		add(entry{Kind: pin, Path: git, Writer: Write})
	}
	for _, name := range names {
		paths := host.guarded(filepath.Join(workspace, name))
		if slices.ContainsFunc(g.Files, func(file string) bool { return fspath.WithinAny(file, paths) }) {
			continue
		}
		for _, path := range paths {
			if l.exposes(path) {
				for _, e := range l.pins(path) {
					add(e)
				}
				add(entry{Kind: pin, Path: path, Writer: never})
			}
		}
	}
	sortEntries(entries)
	return entries
}

// guarded returns what must stay as it is for path to keep its contents: the
// links on the way and the file at the end.
func (r resolver) guarded(path string) (paths []string) {
	f := r.resolve(path)
	for _, l := range f.links {
		paths = append(paths, l.path)
	}
	if f.exists {
		paths = append(paths, f.path)
	}
	return paths
}

// Protected tells whether writing path, which has its links resolved, takes an
// approval that names it.
func (j *Jail) Protected(path string) bool {
	host := resolver{}
	return slices.ContainsFunc(j.projects, func(project string) bool {
		return fspath.Within(path, project) && slices.ContainsFunc(j.protectedIn(project), func(name string) bool {
			return fspath.Within(path, host.resolve(filepath.Join(project, name)).path)
		})
	})
}

// Shows tells whether the jail has the host's own file at a path.
func (j *Jail) Shows(path string) bool {
	return j.layout.shows(filepath.Join(resolver{}.resolve(filepath.Dir(path)).path, filepath.Base(path)))
}

// Writable tells whether some grant can write at a path of the jail's, which has its links resolved.
func (j *Jail) Writable(path string) bool { return j.layout.holder(path).Writer != never }

// Exposes tells whether a command could have chosen where a host path leads.
func (j *Jail) Exposes(path string) bool {
	return slices.ContainsFunc(resolver{}.guarded(path), func(step string) bool { return j.mode != Off && j.layout.exposes(step) })
}
