package jail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/kernel"
)

// Protect adds absolute paths to the protected ones, in the place of those that it added before.
func (j *Jail) Protect(paths []string) { j.obeyed.Store(&paths) }

// takeProtected notes what a new plan has to keep protected, and in which projects.
func (j *Jail) takeProtected(p *planner) {
	j.projects, j.protected = slices.Clone(p.projects), slices.Concat(p.spec.Protected, p.exposedStartUpFiles())
	if path := companion.Beside(p.self); p.exposes(path) { // or a command could plant one
		j.protected = append(j.protected, path)
	}
	for _, dir := range p.spec.Projects {
		j.projects = append(j.projects, p.resolve(dir).path)
	}
}

// protectedPaths returns them all, as they are spelled.
func (j *Jail) protectedPaths() (paths []string) {
	for _, project := range slices.Concat(j.projects, j.planned().spec.Allowed.Write) {
		for _, name := range protectedPaths {
			paths = append(paths, filepath.Join(project, name))
		}
	}
	if obeyed := j.obeyed.Load(); obeyed != nil {
		paths = append(paths, *obeyed...)
	}
	return append(paths, j.protected...)
}

// exposedStartUpFiles returns those that lie, or lead, where commands write, as
// in a repository of dot files. One that holds the workspace is the user's choice.
func (p *planner) exposedStartUpFiles() (paths []string) {
	for _, name := range startUpFiles {
		path := filepath.Join(p.home, name)
		if target := p.resolve(path).path; p.exposes(target) && !fspath.Within(p.spec.Workspace, target) && !slices.Contains(p.added, target) {
			paths = append(paths, path)
		}
	}
	return paths
}

// protections returns the mounts that guard the protected paths under a grant.
// They only narrow it, so following a link here is harmless.
func (j *Jail) protections(g Grant) []entry {
	var entries []entry
	add := func(e entry) {
		covered := slices.ContainsFunc(entries, func(other entry) bool {
			return other.Path == e.Path || other.Writer == never && fspath.Within(e.Path, other.Path)
		})
		if !covered {
			entries = append(entries, e)
		}
	}
	l, host := j.planned().layout, resolver{}
	var fixed []string
	// Without its .git, the next call would take an enclosing repository for
	// the workspace. So even a grant that may write in it cannot remove it.
	for _, project := range j.projects {
		if git := filepath.Join(project, ".git"); g.Access >= Write && host.lstat(git).dir && l.exposes(git) {
			add(entry{Kind: pin, Path: git, Writer: Write})
		} else if f := host.resolve(git); g.Access >= Write && f.dir && len(f.links) > 0 {
			fixed = append(fixed, git)
		} else {
			fixed = append(fixed, host.guarded(git)...)
		}
	}
	for _, path := range j.protectedPaths() {
		paths := host.guarded(path)
		if !slices.ContainsFunc(g.Files, func(file string) bool { return fspath.WithinAny(file, paths) }) {
			fixed = append(fixed, paths...)
		} else if f := host.resolve(path); f.dir {
			fixed = append(fixed, besides(f.path, g.Files)...)
		}
	}
	slices.Sort(fixed) // a directory before what it holds
	for _, path := range fixed {
		if l.exposes(path) {
			for _, e := range l.pins(path) {
				add(e)
			}
			add(entry{Kind: pin, Path: path, Writer: never})
		}
	}
	sortEntries(entries)
	return entries
}

// besides returns all that is in a directory but some files and the way to them.
func besides(dir string, files []string) (paths []string) {
	if fspath.WithinAny(dir, files) {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if path := filepath.Join(dir, e.Name()); !slices.ContainsFunc(files, func(file string) bool { return fspath.Within(file, path) }) {
			paths = append(paths, path)
		} else if e.IsDir() {
			paths = append(paths, besides(path, files)...)
		}
	}
	return paths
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

// ProtectedPaths returns, with their links resolved, the protected paths that
// lie where commands write, and the links. No mount can guard the absent ones.
func (j *Jail) ProtectedPaths() (present, absent []string) {
	l, host := j.planned().layout, resolver{}
	for _, path := range j.protectedPaths() {
		f := host.resolve(path)
		for _, link := range f.links {
			if l.exposes(link.path) {
				present = append(present, link.path)
			}
		}
		if j.mode != Off && !l.exposes(f.path) {
			continue
		} else if f.exists {
			present = append(present, f.path)
		} else {
			absent = append(absent, f.path)
		}
	}
	return present, absent
}

// Protected tells whether writing path, which has its links resolved, takes an
// approval that names it.
func (j *Jail) Protected(path string) bool {
	present, absent := j.ProtectedPaths()
	return fspath.WithinAny(path, present) || fspath.WithinAny(path, absent)
}

// ObeyedIn returns the directory for which a path is, or lies in, one of the built-in protected paths, or "".
func ObeyedIn(path string) string {
	folded := kernel.FoldCase(path)
	for _, name := range protectedPaths {
		if i := strings.Index(folded, kernel.FoldCase(name)); i > 0 && path[i-1] == '/' && fspath.Within(path, path[:i+len(name)]) {
			return path[:i-1]
		}
	}
	return ""
}

// Shows tells whether the jail has the host's own file at a path.
func (j *Jail) Shows(path string) bool {
	return j.planned().shows(filepath.Join(resolver{}.resolve(filepath.Dir(path)).path, filepath.Base(path)))
}

// Writable tells whether some grant can write at a path of the jail's, which has its links resolved.
func (j *Jail) Writable(path string) bool { return j.planned().holder(path).Writer != never }

// Exposes tells whether a command could have chosen where a host path leads.
func (j *Jail) Exposes(path string) bool {
	return slices.ContainsFunc(resolver{}.guarded(path), func(step string) bool { return j.mode != Off && j.planned().exposes(step) })
}

// WritableRoots returns the host's directories that only a grant can write.
func (j *Jail) WritableRoots() (roots []string) {
	for _, e := range j.planned().layout {
		if e.Kind == bind && e.Source == e.Path && e.Writer != Read && e.Writer != never && e.Path != j.Locate(cacheDir) {
			roots = append(roots, e.Path)
		}
	}
	slices.Sort(roots)
	return roots
}
