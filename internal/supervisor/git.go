package supervisor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
)

// gitDir returns the git directory that a worktree or a submodule needs shown, or else what the user must know.
func (s *Session) gitDir() (dir, notice string) {
	if s.grounds.survey == nil {
		return "", ""
	}
	switch repository := gitconfig.Locate(s.grounds.host, s.workspace); {
	case repository.Own == "" || fspath.Within(repository.Common, s.workspace):
	case repository.Vouched(s.grounds.host):
		return repository.Common, ""
	case !fspath.WithinAny(repository.Common, slices.Concat(s.allowedPaths().Write, s.Write, s.expand(s.Config.Sandbox.WritablePaths))):
		notice = "the jail does not show the git directory " + repository.Common + ", which does not name this work tree as its own. If it is the right one, run `" + join([]string{"ua", "allow", "write", repository.Common}) + "`."
	}
	return "", notice
}

// hooks returns those of the workspace's repository, unless nothing could run them.
func (s *Session) hooks() []string {
	g := &s.grounds
	if g.survey == nil || s.reader {
		return nil
	} else if repository := gitconfig.Locate(g.host, s.workspace); repository.Own != "" {
		return repository.Hooks(g.host, g.userGit(), s.Config.Home)
	}
	return nil
}

// protectWhatGitObeys runs once for a script that may write.
func (s *Session) protectWhatGitObeys() {
	g := &s.grounds
	if g.survey == nil {
		return
	}
	g.mu.Lock()
	repositories := append([]string{s.workspace + "/.git"}, g.survey.Repositories()...)
	g.mu.Unlock()
	const enough = 200
	if len(repositories) > enough+1 {
		g.tooMany.Do(func() {
			say(s.remarks, fmt.Sprintf("the workspace has over %d repositories; of the deeper ones, hooks and settings are checked, but not the files in the work tree that they name", enough))
		})
	}
	var paths []string
	for i, git := range repositories[:min(len(repositories), enough+1)] {
		top, isWorkTree := strings.CutSuffix(git, "/.git")
		if repository := gitconfig.Locate(g.host, top); isWorkTree && repository.Own != "" && (i == 0 || top != s.workspace) {
			// A nested one's own directory is put back and not guarded, so that it can be removed.
			paths = append(paths, slices.DeleteFunc(repository.Obeyed(g.host, g.userGit(), s.Config.Home), func(path string) bool {
				return i > 0 && fspath.Within(path, repository.Common)
			})...)
		}
	}
	s.jail().Protect(paths)
}

// needsNaming tells a protected path that `ua allow write` has not named already.
func (s *Session) needsNaming(path string) bool {
	return s.jail().Protected(path) && !fspath.WithinAny(path, s.openedFiles())
}

// openedFiles are the protected paths that the user has allowed for good.
func (s *Session) openedFiles() []string {
	return slices.DeleteFunc(s.allowances().Of(allowance.Write), func(path string) bool { return !s.jail().Protected(path) })
}

// gitlinks are the submodules in an index, as of its ctime.
type gitlinks struct {
	changed int64
	paths   []string
}

// repositories adds to those of the survey the ones that `git status` would
// enter, wherever they lie. The caller holds the grounds.
func (g *grounds) repositories(roots []string) []string {
	paths := append(topsOf(roots), g.survey.Repositories()...)
	const enough = 10000
	for i := 0; i < min(len(paths), enough); i++ {
		top, isWorkTree := strings.CutSuffix(paths[i], "/.git")
		if !isWorkTree || slices.Index(paths, paths[i]) < i {
			continue
		}
		var index unix.Stat_t
		repository := gitconfig.Locate(g.host, top)
		if repository.Own == "" || unix.Stat(repository.Own+"/index", &index) != nil {
			continue
		}
		links := g.gitlinks[top]
		if links.changed != index.Ctim.Nano() {
			links = gitlinks{changed: index.Ctim.Nano()}
			for e := range repository.Tracked(g.host) {
				if e.Submodule {
					dir, _, _ := g.host.Stat(filepath.Join(top, string(e.Path)))
					links.paths = append(links.paths, dir+"/.git")
				}
			}
			g.gitlinks[top] = links
		}
		paths = append(paths, links.paths...)
	}
	return paths
}

// topsOf returns where the repository of each writable directory would be.
func topsOf(roots []string) (paths []string) {
	for _, root := range roots {
		if paths = append(paths, root+"/.git"); unix.Access(root+"/HEAD", unix.F_OK) == nil && unix.Access(root+"/objects", unix.F_OK) == nil {
			paths = append(paths, root)
		}
	}
	return paths
}
