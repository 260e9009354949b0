package supervisor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/survey"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// How long the survey may take.
const (
	startBudget  = time.Millisecond // the keeper starts meanwhile
	scriptBudget = 2 * time.Millisecond
	writeBudget  = 30 * time.Millisecond // after a script that could write
)

// maxArgsSeen bounds the arguments of one command that are looked at as paths.
const maxArgsSeen = 64

// resurvey needs the grounds held.
func (s *Session) resurvey(budget time.Duration) {
	s.grounds.whole = s.grounds.survey.Refresh(budget)
	s.sortSecrets()
}

func (s *Session) sortSecrets() {
	g := &s.grounds
	g.secret, g.visible = g.survey.Secrets(g.host, authors{g.watches, g.othersWrite})
	g.survey.Save()
	for _, path := range g.secret {
		if len(s.readersOf(path)) == 0 && s.jail().Layers().Namespaces {
			continue // nothing can print it
		}
		s.learn(path)
	}
}

// learn has the redactor know a secret's values.
func (s *Session) learn(path string) {
	g := &s.grounds
	if text, _ := g.survey.Read(path); g.learnt[path] != string(text) {
		g.learnt[path] = string(text)
		s.redactor.AddFile(string(text))
		s.redactor.AddAssignments(string(text))
	}
}

// lookForSecrets finds one that a command names, however new and deep, and
// follows those that have moved. It tells whether it had to look.
func (s *Session) lookForSecrets(dir string, args []string) (looked bool) {
	g := &s.grounds
	for _, path := range namedPaths(dir, args) {
		if survey.MayBeSecret(filepath.Split(path)) {
			parent, _, _ := g.host.Stat(filepath.Dir(path))
			g.survey.Look(parent)
			looked = true
		}
	}
	if looked = looked || len(g.watches) > 0 && slices.ContainsFunc(g.secret, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	}); looked {
		s.sortSecrets()
	}
	return looked
}

// namedPaths reads arguments as paths, also in --option=PATH.
func namedPaths(dir string, args []string) (paths []string) {
	for _, arg := range args[:min(len(args), maxArgsSeen)] {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if arg != "" && len(arg) < 1024 && !strings.Contains(arg, "\n") {
			paths = append(paths, fspath.Join(dir, arg))
		}
	}
	return paths
}

// secretsToHide leaves out those that the user has opened to every command. It needs the grounds held.
func (s *Session) secretsToHide() (secret, visible []string) {
	visible = slices.Clip(s.grounds.visible)
	for _, path := range s.grounds.secret {
		if slices.Contains(s.readersOf(path), "") {
			s.learn(path)
			visible = append(visible, path)
		} else {
			secret = append(secret, path)
		}
	}
	return secret, visible
}

func (s *Session) hideSecrets(jails ...*jail.Jail) (err error) {
	secret, visible := s.secretsToHide()
	for _, j := range jails {
		err = cmp.Or(err, j.SetSecrets(secret, visible))
	}
	return err
}

// readersOf returns how the commands begin that may read a secret. The empty beginning is everyone's.
func (s *Session) readersOf(path string) (readers []string) {
	for _, a := range s.allowances() {
		if a.Value == path && (a.Kind == allowance.Read || a.Kind == allowance.Write) {
			readers = append(readers, a.For)
		}
	}
	for _, grant := range s.Config.Sandbox.SecretReaders {
		if slices.Contains(s.expand([]string{grant.Path}), path) {
			readers = append(readers, grant.Commands...)
		}
	}
	return readers
}

// secretsFor returns those that a command may read.
func (s *Session) secretsFor(args []string) (paths []string) {
	for _, path := range s.jail().Secrets() {
		if beginsAs(args, s.readersOf(path)) {
			s.grounds.mu.Lock()
			s.learn(path)
			s.grounds.mu.Unlock()
			paths = append(paths, path)
		}
	}
	return paths
}

// beginsAs tells whether a command, or the one in its plain wrappers, begins in one of some ways.
func beginsAs(args, beginnings []string) bool {
	return slices.ContainsFunc(beginnings, func(beginning string) bool {
		words := strings.Fields(beginning)
		begins := func(args []string) bool { return len(args) >= len(words) && slices.Equal(args[:len(words)], words) }
		return begins(args) || begins(unwrapped(args))
	})
}

// excludeSecrets has git in the jail ignore the masks, which `git add -A` would fail on.
func (c *command) excludeSecrets(outfit *wire.Outfit) {
	s := c.run.w.s
	byRepository := map[gitconfig.Dirs]string{}
	var order []gitconfig.Dirs
	for _, path := range s.jail().Secrets() {
		if repository := gitconfig.Around(s.grounds.host, filepath.Dir(path)); repository.Own != "" && !strings.Contains(path+repository.Own, "\n") {
			if byRepository[repository] == "" {
				order = append(order, repository)
			}
			byRepository[repository] += gitconfig.Literal(strings.TrimPrefix(path, repository.Top)) + "\n"
		}
	}
	if len(order) == 0 {
		return
	}
	const count = "GIT_CONFIG_COUNT"
	env := outfit.Env
	if !outfit.Alone {
		env = slices.Concat(c.run.w.setup.Env, c.env, env)
	}
	var n int
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, count+"="); ok {
			n, _ = strconv.Atoi(value)
		}
	}
	for _, repository := range order {
		excludes, err := s.putNamed("exclude", s.usersExcludes(repository)+"\n"+byRepository[repository])
		config, failure := s.putNamed("gitconfig", "[core]\nexcludesFile = "+excludes+"\n")
		if err != nil || failure != nil {
			continue // as on a full disk; the secret stays hidden
		}
		outfit.Env = append(outfit.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=includeIf.gitdir:%s.path", n, gitconfig.Literal(repository.Own)), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, config))
		n++
	}
	outfit.Env = append(outfit.Env, fmt.Sprint(count, "=", n))
}

// usersExcludes returns the patterns that ours take the place of, as the jail sees them.
func (s *Session) usersExcludes(repository gitconfig.Dirs) string {
	files := s.jail().Files()
	all := slices.Concat(s.grounds.userGit(), gitconfig.ReadFiles(files, s.Config.Home, repository.Common+"/config"))
	f, err := files.Open(gitconfig.InHome(cmp.Or(all.Get("core.excludesfile"), s.userGitDir()+"/ignore"), s.Config.Home, repository.Top))
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, survey.MaxSecret))
	return string(text)
}

func (s *Session) userGitDir() string {
	return filepath.Join(cmp.Or(environ.Get(s.env, "XDG_CONFIG_HOME"), s.Config.Home+"/.config"), "git")
}

// userGitConfig reads the jail's copies, which costs no run of git.
func (s *Session) userGitConfig() gitconfig.Config {
	global := []string{s.userGitDir() + "/config", s.Config.Home + "/.gitconfig"}
	if named := environ.Get(s.env, "GIT_CONFIG_GLOBAL"); named != "" {
		global = []string{named}
	}
	return gitconfig.ReadFiles(s.jail().Files(), s.Config.Home, append([]string{"/etc/gitconfig"}, global...)...)
}

// putNamed is putSetting for a file that is named after its text.
func (s *Session) putNamed(kind, text string) (string, error) {
	return s.putSetting(fmt.Sprintf("%s-%.8x", kind, sha256.Sum256([]byte(text))), text)
}
