package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/jail"
)

// preview adds to each git command the protected files that it would rewrite.
// Git would else fail on them in the middle of a checkout.
func (r *run) preview(c *command, parts []approval.Part, args []string) *refusal {
	at := slices.IndexFunc(args, func(arg string) bool { return filepath.Base(arg) == "git" })
	i := slices.IndexFunc(parts, func(p approval.Part) bool { return p.Program == "git" && p.Class >= guard.Write })
	if at < 0 || i < 0 || r.w.caller != nil {
		return nil
	}
	protected, x := r.foresee(gitconfig.Invoked(c.dir, args[at+1:]), c.grant)
	if x != nil {
		e := c.event(audit.Blocked)
		e.Rule, e.Reason, e.Remedy = x.rule, x.reason, x.remedy
		_ = r.w.s.record(e) // nothing runs either way
		return r.refuse("refused", c.text, fmt.Sprintf("%s (rule %s). %s", x.reason, x.rule, x.remedy))
	}
	for _, path := range protected {
		if !slices.Contains(parts[i].Protected, path) {
			parts[i].Protected = append(parts[i].Protected, path)
		}
	}
	return nil
}

// stopsGit refuses a git that another program starts, as `git pull` does once
// it has fetched, before it begins what it could not finish.
func (c *command) stopsGit(e jail.Exec) bool {
	if filepath.Base(e.Path) != "git" || len(e.Args) < 2 || c.grant.Access < jail.Write {
		return false
	}
	in := gitconfig.Invoked(e.Dir, e.Args[1:])
	if in.MayRewrite() || in.Patches() {
		e.MayWait()
	}
	protected, x := c.run.foresee(in, c.grant)
	if x == nil && len(protected) == 0 {
		return false
	} else if x == nil {
		again := join(append([]string{"git"}, e.Args[1:]...))
		if c.name == "git" && strings.Contains(c.text, "pull") {
			again = c.text
		}
		x = &explanation{"write", string(jail.ProtectedFile), "it would rewrite the protected file " + protected[0], "Run " + quote(again) + " now as a command of its own, so that the question names the file."}
	}
	if x.reason = "stopped " + quote("git "+in.Verb) + " before it changed anything: " + x.reason; c.run.isNews(x.reason, "") {
		c.obstructed(*x)
	}
	return true
}

// foresee returns the protected files that git would rewrite beyond a grant, or what no answer could allow.
func (r *run) foresee(in gitconfig.Invocation, grant jail.Grant) (protected []string, _ *explanation) {
	s := r.w.s
	expiry, prunes := in.Prunes()
	if s.grounds.survey == nil || !prunes && !in.MayRewrite() && !in.Patches() {
		return nil, nil
	}
	repository := gitconfig.Around(s.jail().Files(), in.Dir)
	if repository.Own == "" {
		return nil, nil
	} else if prunes {
		return nil, s.wouldPrune(repository, expiry)
	}
	secrets := s.jail().Secrets()
	present, absent := s.jail().ProtectedPaths()
	guarded := slices.Concat(present, absent, secrets)
	var paths []string
	if in.Patches() {
		paths = in.Patched(s.jail().Files(), repository.Top, r.script)
	} else {
		paths = s.rewrites(in, repository, guarded)
	}
	for _, path := range paths {
		switch {
		case !fspath.WithinAny(path, guarded):
		case slices.Contains(secrets, path) && in.Verb == "stash": // it ignores them
		case slices.Contains(secrets, path):
			return nil, &explanation{"write", string(jail.WorkspaceSecret), "it would overwrite the untracked secret " + path, stop + "ask the user to move that file away, or to run the command themselves."}
		case len(protected) < maxArgsSeen && !slices.Contains(protected, path) && !fspath.WithinAny(path, grant.Files) && s.needsNaming(path):
			protected = append(protected, path)
		}
	}
	return protected, nil
}

// rewrites asks git itself, in the jail. A false answer can only add to the
// question, and with none the kernel still guards the files.
func (s *Session) rewrites(in gitconfig.Invocation, repository gitconfig.Dirs, among []string) []string {
	files := s.jail().Files()
	var specs []string
	for _, path := range among {
		if name, inside := strings.CutPrefix(path, repository.Top+"/"); inside && !strings.HasPrefix(name, ".git/") {
			specs = append(specs, ":(top,literal)"+name)
		}
	}
	if len(specs) == 0 || in.Verb == "commit" && !repository.HasHook(files, s.grounds.userGit(), s.Config.Home, "pre-commit") {
		return nil
	}
	git := jail.Command{Path: files.LookPath("git", environ.Get(s.env, "PATH"), in.Dir), Dir: in.Dir, Env: append(slices.Clip(s.env), "GIT_OPTIONAL_LOCKS=0")}
	paths := in.Rewrites(specs, func(args ...string) string {
		git.Args = append([]string{"git"}, args...)
		output, _ := s.jail().Probe(git)
		return string(output)
	})
	for i, name := range paths {
		paths[i] = filepath.Join(repository.Top, name)
	}
	return paths
}

// wouldPrune keeps the record of a worktree that git takes for gone because the jail hides it.
func (s *Session) wouldPrune(repository gitconfig.Dirs, expiry string) *explanation {
	const byDefault, nearlyThat = "3.months.ago", 85 * 24 * time.Hour
	if !s.jail().Shows(repository.Common) {
		return nil
	}
	for _, record := range repository.OtherWorktrees(s.grounds.host, s.jail().Shows) {
		if index, err := os.Stat(record + "/index"); expiry == byDefault && err == nil && time.Since(index.ModTime()) < nearlyThat {
			continue
		}
		return &explanation{"write", string(jail.NotShown), "it would forget the worktree " + filepath.Base(record) + ", which exists outside the jail", stop + "ask the user to run it themselves, or `git worktree lock` on that worktree."}
	}
	return nil
}
