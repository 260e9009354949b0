package guard

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// gitChange judges the subcommands that may list, change or discard.
func (c *call) gitChange(verb string, args []string) {
	var o getopt.Parsed
	parse := func(lists ...string) getopt.Parsed {
		o = getopt.Parse(getopt.GNU, args, lists...)
		return o
	}
	const listing = "l|list contains no-contains merged no-merged points-at"
	var reads, discards bool
	var paths []string
	switch sub := parse("m|message= ref=").Operand(0); verb {
	case "branch":
		parse("sort= format= color? column? abbrev?", listing+" a|all r|remotes show-current",
			"m|move c|copy u|set-upstream-to= unset-upstream edit-description t|track", "d|delete D M C f|force")
		reads, discards = !o.From(2) && (o.From(1) || len(o.Operands) == 0), o.From(3)
	case "tag":
		parse("sort= format= m|message= F|file=", listing+" n? v|verify", "d|delete f|force")
		reads, discards = o.From(1) || len(o.Operands) == 0, o.From(2)
	case "config":
		parse("f|file= type= default= blob=", "get get-all get-regexp get-urlmatch get-color l|list",
			"add unset unset-all replace-all rename-section remove-section e|edit")
		reads = !o.From(2) && (o.From(1) || in("get list", o.Operand(0)) || len(o.Operands) == 1 && strings.Contains(o.Operand(0), "."))
	case "stash":
		if reads, discards = in("list show", sub) && args[0] == sub, in("drop clear", sub); reads {
			c.gitReader(verb, args)
		}
	case "reflog":
		if reads, discards = sub != "write", in("expire delete drop", sub); !discards {
			c.gitReader(verb, args)
		}
	case "remote":
		reads, discards = sub == "" || sub == "get-url" || sub == "show" && (o.Has("n") || len(o.Operands) == 1), in("remove rm", sub)
		if !reads && (in("show update prune", sub) || o.Has("f")) {
			c.reaches(o.Operand(1))
		}
	case "worktree", "notes", "sparse-checkout", "rerere":
		reads = sub == "" && verb != "rerere" || in("list show status diff remaining get-ref check-rules", sub) ||
			sub == "prune" && o.Has("n", "dry-run") && !o.Has("no-dry-run")
		discards = !reads && in("remove prune clear forget", sub)
	case "bundle", "commit-graph", "multi-pack-index", "refs":
		reads = in("verify list-heads list", sub)
	case "interpret-trailers":
		reads = !parse("in-place trailer=").From(0)
	case "merge-file":
		reads = parse("L= p|stdout").Has("p")
	case "merge-tree":
		reads = len(o.Operands) == 3 && len(o.Options) == 0 // the newer form writes objects
	case "replace":
		reads, discards = len(args) == 0 || parse("l|list d|delete").Has("l"), o.Has("d")
	case "filter-branch":
		discards = true
		for _, command := range parse("setup|env-filter|tree-filter|index-filter|parent-filter|msg-filter|commit-filter|tag-name-filter=").Values("setup") {
			c.runsOption("a filter", command)
		}
	case "for-each-repo":
		c.runs(append([]string{"git"}, getopt.Parse(getopt.InOrder, args, "config=").Operands...))
	case "submodule", "lfs", "subtree":
		reads, discards = sub == "" || in("status summary ls-files env version", sub) || sub == "track" && len(args) == 1, in("deinit prune", sub)
		if in("add update fetch pull push clone lock locks unlock", sub) {
			c.reaches()
		} else if i := slices.Index(args, "foreach"); sub == "foreach" && i >= 0 {
			reads, c.dir = true, unknown
			c.runsShell(strings.Join(getopt.Parse(getopt.InOrder, args[i+1:]).Operands, " "))
		}
	case "bisect":
		if reads = in("log terms", sub) || in("view visualize", sub) && len(o.Operands) == 1; sub == "run" {
			c.runs(args[slices.Index(args, sub)+1:])
		}
	case "rebase", "difftool":
		for _, command := range parse("x|exec|extcmd= onto= s= X= abort skip").Values("x") {
			c.runsOption("--exec", command)
		}
	case "checkout":
		parse("b= B= orphan= conflict= t|track", "f|force p|patch ours theirs pathspec-from-file=")
		switch paths = o.After(1); {
		case o.Dashes >= 0:
			paths = o.After(o.Dashes)
		case len(o.Operands) == 1 && !o.Has("b", "B", "orphan", "t") && c.isPathspec(o.Operand(0)):
			paths = o.Operands
		}
		discards = o.From(1) || o.Has("B") || len(paths) > 0
	case "switch":
		discards = parse("c|create=", "f|force discard-changes C|force-create=").From(1)
	case "restore":
		parse("s|source= S|staged W|worktree")
		if discards = !o.Has("S") || o.Has("W"); discards {
			paths = o.Operands
		}
	case "clean", "rm", "prune", "prune-packed":
		reads = parse("n|dry-run e|exclude= cached no-dry-run").Has("n") && !o.Has("no-dry-run")
		if discards = !reads; discards && !o.Has("cached") && in("clean rm", verb) {
			paths = o.Operands
		}
	case "mv":
		paths, discards = o.Operands, o.Has("f", "force")
	case "apply":
		reads = parse("check stat numstat summary", "apply build-fake-ancestor=").From(0) && !o.From(1)
	case "archive", "format-patch":
		parse("o|output|output-directory= remote= exec= format= prefix= stdout")
		if reads = verb == "archive" || o.Has("stdout", "o"); o.Has("o") {
			c.writes(o.Value("o"))
		}
		if o.Has("remote", "exec") {
			c.reaches(hostOf(o.Value("remote")))
		}
	case "symbolic-ref":
		reads = len(o.Operands) == 1 && !parse("d|delete").Has("d")
	case "hash-object":
		reads = !o.Has("w")
	case "fsck", "fsck-objects":
		reads = !parse("lost-found").From(0)
	case "update-ref", "gc", "read-tree", "checkout-index":
		discards = parse("d prune? reset f|force").From(0)
	default:
		discards = in(gitDestroys, verb)
	}
	for _, name := range paths {
		c.affects(name)
	}
	if discards {
		c.is(Destructive, "git-discard", "discards changes or history")
	} else if !reads || negates(args) {
		c.is(Write, "git-write", "changes the repository")
	}
}

// negates reports whether an option that makes git only read is taken back, as in --list --no-list.
func negates(args []string) bool {
	const modes = "l|list a|all r|remotes show-current v|verify get get-all get-regexp get-urlmatch get-color check stat numstat summary p|stdout"
	o := getopt.Parse(getopt.GNU, args, modes)
	return slices.ContainsFunc(o.Options, func(option getopt.Option) bool {
		name, ok := strings.CutPrefix(option.Name, "no-")
		if !ok || name == "" {
			return false
		}
		mode := getopt.Parse(getopt.GNU, []string{"--" + name}, modes).Options[0]
		return mode.List == 0 && o.Has(mode.Name)
	})
}

// isPathspec tells `git checkout FILE` from `git checkout BRANCH`.
func (c *call) isPathspec(name string) bool {
	extension := name[strings.LastIndexByte(name, '.')+1:]
	return name == "." || hasPrefixIn("./ ../ / :", name) || strings.HasSuffix(name, "/") || strings.ContainsAny(name, "*"+wildcard) ||
		extension != name && in(sourceExtensions+" js json txt yaml yml lock html css", extension) ||
		c.target(name).exists
}
