package gitconfig

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// hooksByVerb are the hooks that a user would miss, for each subcommand.
var hooksByVerb = map[string][]string{
	"commit": {"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"},
	"merge":  {"pre-merge-commit", "commit-msg", "post-merge"},
	"pull":   {"pre-merge-commit", "pre-rebase", "post-merge"},
	"rebase": {"pre-rebase", "post-rewrite"},
	"am":     {"applypatch-msg", "pre-applypatch", "post-applypatch"},
	"push":   {"pre-push"},
}

// HooksOf returns the repository's hooks that a subcommand would run.
func (r Repository) HooksOf(verb string) []string {
	return slices.DeleteFunc(slices.Clone(hooksByVerb[verb]), func(hook string) bool { return !slices.Contains(r.hooks, hook) })
}

func (in *reader) hooks(top, gitDir string, own Config) (found []string) {
	common, _ := in.text(gitDir + "/commondir")
	dir := fspath.Join(gitDir, strings.TrimRight(common, "\r\n")) + "/hooks"
	if path := own.Get("core.hookspath"); path != "" {
		dir = fspath.Join(top, path)
	}
	for _, hooks := range hooksByVerb {
		for _, hook := range hooks {
			if _, mode, exists := in.files.Stat(dir + "/" + hook); exists && mode&0o100 != 0 {
				found = append(found, hook)
			}
		}
	}
	return found
}
