package supervisor

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/jail"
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

// protectWhatGitObeys runs once for a script that may write.
func (s *Session) protectWhatGitObeys() {
	g := &s.grounds
	if g.survey == nil {
		return
	}
	var paths []string
	if repository := gitconfig.Locate(g.host, s.workspace); repository.Own != "" {
		paths = append(repository.Obeyed(g.host, g.userGit(), s.Config.Home), repository.OtherWorktrees(g.host, s.jail().Shows)...)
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

// preview adds to each git command the protected files that it would rewrite. Git
// would else fail on them in the middle of a checkout. It is git that knows,
// so git is asked, in the jail; a false answer can only add to the question.
func (r *run) preview(parts []approval.Part, args []string) {
	for i, p := range parts {
		if p.Program == "git" && p.Class >= guard.Write && p.Reach.Dir != "" {
			for _, path := range r.w.s.rewrites(p.Reach.Dir, p.Reach.Verb, args) {
				if !slices.Contains(parts[i].Protected, path) {
					parts[i].Protected = append(parts[i].Protected, path)
				}
			}
		}
	}
}

func (s *Session) rewrites(dir, verb string, args []string) (paths []string) {
	at := slices.Index(args, verb)
	if at < 0 || s.grounds.survey == nil {
		return nil
	}
	git := func(args ...string) string {
		// With no answer the command runs, and the kernel still guards the files.
		output, _ := s.jail().Probe(jail.Command{
			Path: s.jail().Files().LookPath("git", environ.Get(s.env, "PATH"), dir), Args: append([]string{"git"}, args...),
			Dir: dir, Env: append(slices.Clip(s.env), "GIT_OPTIONAL_LOCKS=0"),
		})
		return string(output)
	}
	previews := gitconfig.Previews(verb, args[at+1:], git)
	if len(previews) == 0 {
		return nil
	}
	repository := gitconfig.Around(s.jail().Files(), dir)
	present, absent := s.jail().ProtectedPaths()
	specs := []string{"--"}
	for _, path := range slices.Concat(present, absent) {
		if name, inside := strings.CutPrefix(path, repository.Top+"/"); inside && !strings.HasPrefix(name, ".git/") {
			specs = append(specs, ":(top,literal)"+name)
		}
	}
	if repository.Own == "" || len(specs) == 1 {
		return nil
	}
	for _, preview := range previews {
		for name := range strings.SplitSeq(git(append(preview, specs...)...), "\x00") {
			if path := filepath.Join(repository.Top, strings.TrimLeft(name, "\n")); name != "" && !slices.Contains(paths, path) && len(paths) < maxArgsSeen && s.needsNaming(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// refusesCheckout stops a git that another program starts, as `git pull` does
// once it has fetched, before it begins what it could not finish.
func (c *command) refusesCheckout(e jail.Exec) bool {
	if filepath.Base(e.Path) != "git" || len(e.Args) < 2 || c.grant.Access < jail.Write || !slices.Contains([]string{"merge", "rebase", "checkout", "switch"}, e.Args[1]) {
		return false
	}
	e.MayWait()
	paths := slices.DeleteFunc(c.run.w.s.rewrites(e.Dir, e.Args[1], e.Args), func(path string) bool { return slices.Contains(c.grant.Files, path) })
	again := join(append([]string{"git"}, e.Args[1:]...))
	if c.name == "git" {
		again = c.text
	}
	if len(paths) > 0 {
		c.obstructed(explanation{
			kind: "write", rule: string(jail.ProtectedFile),
			reason: "stopped " + quote("git "+e.Args[1]) + " before it changed anything, as it would rewrite the protected file " + paths[0],
			remedy: "Run " + quote(again) + " again, as a command of its own, so that the question names the file.",
		})
	}
	return len(paths) > 0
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
