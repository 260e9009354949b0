package undo

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
)

// GitDirOf returns the git directory that is or holds a path, or "".
func GitDirOf(name Name, roots []Name) Name {
	if len(roots) > 1 && fspath.Within(string(name), string(roots[1])) && !fspath.Within(string(name), string(roots[0])) {
		return roots[1]
	}
	top := min(len(roots[0]), len(name))
	if i := strings.Index(string(name[top:])+"/", "/.git/"); i >= 0 {
		return name[:top+i+len("/.git")]
	}
	return ""
}

func isIndex(name Name, roots []Name) bool {
	return path.Base(string(name)) == "index" && GitDirOf(name, roots) != ""
}

func gistOf(t *tree, name Name, roots []Name, s State) string {
	if !s.IsFile() || !isIndex(name, roots) {
		return ""
	}
	return gistIn(t.open(name))
}

// gistIn takes the results of an open.
func gistIn(f *os.File, err error) string {
	if err != nil {
		return ""
	}
	defer f.Close()
	const maxIndex = 64 << 20
	data, _ := io.ReadAll(io.LimitReader(f, maxIndex))
	return gitconfig.IndexGist(data)
}

// isScrap tells a file that git or an editor's fetch rewrites, and that holds no work.
func isScrap(name Name) bool {
	return slices.Contains([]string{"FETCH_HEAD", "COMMIT_EDITMSG", "gc.log"}, path.Base(string(name)))
}

// keepGitWhole takes back all of a repository's changes or none, and removes
// no object that something made since could need.
func (p *planner) keepGitWhole(from time.Time) {
	torn, loses := map[Name]bool{}, map[Name]bool{}
	for name := range p.blocked {
		if git := GitDirOf(name, p.roots); git != "" && isScrap(name) {
			delete(p.blocked, name)
		} else if git != "" {
			torn[git] = true
		}
	}
	for name, s := range p.wanted {
		if git := GitDirOf(name, p.roots); !s.Exists() && git != "" && strings.Contains(string(name[len(git):]), "/objects/") {
			loses[git] = true
		}
	}
	for git := range loses {
		if s, goes := p.wanted[git]; !p.hasMovedOn(git, from) {
			delete(loses, git)
		} else if goes && !s.Exists() {
			torn[git] = true
		}
	}
	for git := range torn {
		p.blocked[git] = "the repository has moved on, and git's state is taken back whole or not at all"
	}
	for name, s := range p.wanted {
		if git := GitDirOf(name, p.roots); torn[git] && name == git+"/HEAD" && s.Hash != "" && !p.holds(p.real(name), s) {
			p.blocked[git] += ", and the files of another branch only with it"
			maps.DeleteFunc(p.wanted, func(name Name, _ State) bool { return fspath.Within(string(name), path.Dir(string(git))) })
		}
	}
	for name, s := range p.wanted {
		if git := GitDirOf(name, p.roots); torn[git] || loses[git] && !s.Exists() && strings.Contains(string(name[len(git):]), "/objects/") {
			delete(p.wanted, name)
		}
	}
}

// spareWorktrees leaves a repository out of a rollback if a work tree that is not rolled back has used it.
func (p *planner) spareWorktrees() {
	for name, s := range p.wanted {
		git := GitDirOf(name, p.roots)
		record, isWorktrees := strings.CutPrefix(string(name), string(git)+"/worktrees/")
		if git == "" || !isWorktrees || isIndex(name, p.roots) || isScrap(name) || p.matches(p.real(name), s) {
			continue
		}
		record, _, _ = strings.Cut(record, "/")
		if f, err := p.open(git + Name("/worktrees/"+record+"/gitdir")); err == nil {
			tree, _ := io.ReadAll(io.LimitReader(f, unix.PathMax))
			if f.Close(); !fspath.Within(string(tree), p.store.Workspace) {
				p.blocked[git] = "the work tree " + path.Dir(string(tree)) + " has used it since; --force takes that back too"
				maps.DeleteFunc(p.wanted, func(name Name, _ State) bool { return fspath.Within(string(name), string(git)) })
			}
		}
	}
}

// hasMovedOn tells whether anything but the plan's own changes was written in a git directory.
func (p *planner) hasMovedOn(git Name, from time.Time) (moved bool) {
	err := walk(string(git), func(d dir, base string, s State) error {
		name := Name(d.path + "/" + base)
		if _, planned := p.wanted[name]; s.IsDir() && base == "objects" {
			return fs.SkipDir
		} else if moved = s.IsFile() && !planned && !isScrap(name) && s.Time >= from.UnixNano()-tick; moved {
			return fs.SkipAll
		}
		return nil
	}, nil)
	return moved || err != nil
}
