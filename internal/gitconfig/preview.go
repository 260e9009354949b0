package gitconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// Invocation is git's command line, from its subcommand on.
type Invocation struct {
	Dir, Verb string
	Args      []string
}

// Invoked reads the arguments of a git that starts in dir.
func Invoked(dir string, args []string) Invocation {
	o := getopt.Parse(getopt.InOrder|getopt.Exact, args, "C= c= config-env= git-dir= work-tree= namespace= exec-path? attr-source=")
	for _, next := range o.Values("C") {
		dir = InHome(next, "~", dir)
	}
	return Invocation{dir, o.Operand(0), o.After(1)}
}

// Prunes returns the age from which `git worktree prune` would forget a worktree that it cannot see, or "" for any.
func (in Invocation) Prunes() (expiry string, prunes bool) {
	o := getopt.Parse(getopt.GNU, in.Args, "expire= n|dry-run")
	return o.Value("expire"), in.Verb == "worktree" && o.Operand(0) == "prune" && !o.Has("n")
}

// previewOptions are those that bear on a preview, or take a value that is no revision.
var previewOptions = map[string]string{
	"checkout":    "b= B= orphan= conflict= f|force",
	"switch":      "c|create= C|force-create= orphan= conflict= f|force|discard-changes",
	"restore":     "s|source= S|staged W|worktree conflict=",
	"reset":       "hard|merge|keep",
	"merge":       "m|message= F|file= s|strategy= X|strategy-option= autostash",
	"pull":        "s|strategy= X|strategy-option= depth= j|jobs= r|rebase? autostash",
	"rebase":      "onto= s|strategy= X|strategy-option= x|exec= autostash",
	"cherry-pick": "m|mainline= strategy= X|strategy-option=",
	"revert":      "m|mainline= strategy= X|strategy-option=",
	"stash":       "m|message= u|include-untracked",
	"read-tree":   "u",
	"commit":      "m|message= F|file= a|all n|no-verify",
}

// previewer collects the files that git lists.
type previewer struct {
	git   func(args ...string) string
	paths []string
	names []string
}

func (p *previewer) list(args ...string) {
	for name := range strings.SplitSeq(p.git(slices.Concat(args, []string{"--"}, p.paths)...), "\x00") {
		if name = strings.TrimLeft(name, "\n"); name != "" {
			p.names = append(p.names, name)
		}
	}
}

func (p *previewer) diff(revisions ...string) {
	p.list(append(strings.Fields("diff --name-only -z --no-renames --no-relative --ignore-submodules"), revisions...)...)
}

func (p *previewer) log(revisions ...string) {
	p.list(append(strings.Fields("log --name-only -z --no-renames --no-relative --format= --no-show-signature"), revisions...)...)
}

func (p *previewer) isRevision(name string) bool {
	return name != "" && p.git("rev-parse", "--quiet", "--verify", name) != ""
}

// MayRewrite tells whether Rewrites knows the subcommand.
func (in Invocation) MayRewrite() bool { return previewOptions[in.Verb] != "" }

// Rewrites returns the files that the subcommand may rewrite, from the top of
// the work tree: those of its own pathspecs, or else those among some others.
// git runs a command that only reads, and returns its output.
func (in Invocation) Rewrites(among []string, git func(args ...string) string) []string {
	p := &previewer{git: git, paths: among}
	o := getopt.Parse(getopt.GNU, in.Args, previewOptions[in.Verb], "abort|continue|skip")
	for i, operand := range o.Operands {
		if operand == "-" {
			o.Operands[i] = "@{-1}"
		}
	}
	switch verb, first := in.Verb, o.Operand(0); {
	case o.Has("abort"):
		p.diff("HEAD")
		p.log("HEAD...ORIG_HEAD")
	case verb == "commit": // pre-commit and lint-staged set unstaged changes aside
		if !o.Has("a", "n") {
			p.diff()
		}
	case verb == "restore":
		if p.paths = o.Operands; o.Has("s") && (!o.Has("S") || o.Has("W")) {
			p.diff(o.Value("s"))
		} else if o.Has("S") && o.Has("W") {
			p.diff("HEAD")
		} else if !o.Has("S") {
			p.diff()
		}
	case verb == "checkout" || verb == "switch":
		p.checkout(o)
	case verb == "reset" && o.Has("hard"), verb == "read-tree" && o.Has("u"):
		p.diff(cmp.Or(o.Operand(max(0, len(o.Operands)-1)), "HEAD"))
	case verb == "merge" || verb == "rebase" || verb == "pull":
		p.merge(verb, o)
	case (verb == "cherry-pick" || verb == "revert") && first != "":
		p.log(append([]string{"--no-walk", "-m"}, o.Operands...)...)
	case verb == "stash":
		p.stash(o)
	}
	return p.names
}

func (p *previewer) checkout(o getopt.Parsed) {
	revision, paths := o.Operand(0), o.After(1)
	if o.Dashes == 0 {
		revision, paths = "", o.Operands
	} else if revision != "" && !p.isRevision(revision) {
		// Git makes a branch for a remote's.
		if revision = strings.TrimSpace(p.git("for-each-ref", "--count=1", "--format=%(refname)", "refs/remotes/*/"+revision)); revision == "" {
			paths = o.Operands
		}
	}
	if len(paths) > 0 {
		p.paths = paths
		p.diff(strings.Fields(revision)...)
		return
	} else if revision != "" {
		p.diff("HEAD", revision)
	}
	if o.Has("f") {
		p.diff("HEAD")
	}
}

func (p *previewer) merge(verb string, o getopt.Parsed) {
	others := append(o.Values("onto"), o.Operands...)
	if verb == "pull" && len(others) > 1 {
		others = []string{others[0] + "/" + others[1]}
	} else if verb == "pull" || len(others) == 0 {
		others = []string{"@{upstream}"}
	}
	for _, other := range others {
		if p.diff("HEAD..." + other); verb == "rebase" || o.Has("r") {
			p.log(other + "..HEAD")
		}
	}
	if o.Has("autostash") {
		p.diff("HEAD")
	}
}

func (p *previewer) stash(o getopt.Parsed) {
	switch action := o.Operand(0); {
	case o.Dashes != 0 && (action == "pop" || action == "apply"):
		stash := cmp.Or(o.Operand(1), "0")
		if strings.Trim(stash, "0123456789") == "" {
			stash = "stash@{" + stash + "}"
		}
		p.diff(stash+"^", stash)
		p.log("--root", stash+"^3") // its untracked files
	case o.Dashes == 0 || action == "" || action == "save" || action == "push":
		if o.Dashes == 0 && len(o.Operands) > 0 {
			p.paths = o.Operands
		} else if action == "push" && len(o.Operands) > 1 {
			p.paths = o.After(1)
		}
		if p.diff("HEAD"); o.Has("u") {
			p.list("ls-files", "-z", "--others", "--exclude-standard", "--full-name")
		}
	}
}
