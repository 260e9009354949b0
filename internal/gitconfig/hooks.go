package gitconfig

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
func (r Repository) HooksOf(verb string) (found []string) {
	if r.hooksDir == "" {
		return nil
	}
	for _, hook := range hooksByVerb[verb] {
		if _, mode, exists := r.files.Stat(r.hooksDir + "/" + hook); exists && mode&0o100 != 0 {
			found = append(found, hook)
		}
	}
	return found
}
