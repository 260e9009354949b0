package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/getopt"
)

// Git's subcommands that need no look at their operands.
const (
	gitReads = `status log diff show blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree cat-file
		show-ref show-branch for-each-ref name-rev merge-base whatchanged diff-tree diff-files diff-index range-diff
		cherry count-objects check-ignore check-attr check-mailmap check-ref-format verify-commit verify-tag verify-pack
		var version help patch-id stripspace fast-export show-index get-tar-commit-id`
	gitDestroys = "reset clean rm prune prune-packed filter-branch filter-repo"
	gitReaches  = "push pull fetch clone ls-remote send-email send-pack fetch-pack imap-send svn p4 request-pull daemon"
)

// gitSafeKeys begin the settings that name no program and no other file.
const gitSafeKeys = `color. user. author. committer. advice. log. status. grep. blame. column. format.pretty pretty. i18n.
	core.quotepath core.abbrev core.autocrlf core.safecrlf core.eol core.filemode core.ignorecase core.whitespace
	core.longpaths diff.renames diff.renamelimit diff.algorithm diff.context diff.noprefix diff.mnemonicprefix
	diff.colormoved diff.relative init.defaultbranch safe.directory commit.gpgsign tag.gpgsign gc.auto merge.conflictstyle`

// gitCommandKeys end the settings whose value is a command.
const gitCommandKeys = "pager editor sshcommand fsmonitor external textconv askpass command cmd clean smudge process driver program"

func (c *call) git() {
	o := getopt.Parse(getopt.InOrder|getopt.Exact, c.args, "C= c= config-env= git-dir= work-tree= namespace= exec-path? attr-source=")
	for _, option := range o.Options {
		switch option.Name {
		case "C":
			c.dir = clean(absolute(c.dir, option.Value))
		case "c":
			c.gitSetting(option.Value)
		case "config-env", "exec-path":
			if option.Value != "" {
				c.is(Write, "runs-program", dashed(option.Name)+" can make git run another program")
			}
		}
	}
	verb, args := o.Operand(0), o.After(1)
	c.gitReach(o, verb, args)
	switch {
	case verb == "" || len(args) == 1 && in("--help -h", args[0]):
	case in(gitReads, verb):
		c.gitReader(verb, args)
	case in(gitReaches, verb):
		c.gitRemote(verb, args)
	default:
		c.gitChange(verb, args)
	}
}

func (c *call) gitSetting(setting string) {
	key, value, _ := strings.Cut(setting, "=")
	lower := strings.ToLower(key)
	switch last := lower[strings.LastIndexByte(lower, '.')+1:]; {
	case hasPrefixIn(gitSafeKeys, lower), lower == "core.hookspath" && value == "/dev/null":
	case in(gitCommandKeys, last) || strings.HasPrefix(lower, "pager."):
		if !c.isHarmless(value) {
			c.runsOption("-c "+key, value)
		}
	case strings.HasPrefix(value, "!"):
		c.runsOption("-c "+key, value[1:])
	case strings.HasPrefix(lower, "alias."):
		c.runsOption("-c "+key, "git "+value)
	default:
		c.is(Write, "runs-program", "-c "+shown(key)+" can make git run another program")
	}
}

func (c *call) gitReader(verb string, args []string) {
	options := "output= output-indicator-new= ext-diff e= S= G= grep= author= format? L= w|web"
	if verb == "grep" {
		options = "O|open-files-in-pager? e= f= A= B= C= m= or only-matching"
	}
	o := getopt.Parse(getopt.GNU, args, options)
	for _, file := range o.Values("output") {
		c.writes(file)
	}
	switch {
	case verb == "grep" && o.Has("O"):
		c.runsOption("-O", o.Value("O"))
	case o.Has("ext-diff") && verb != "grep", verb == "help" && o.Has("w"):
		c.is(Write, "runs-program", "an option makes git run another program")
	case verb == "rev-parse" && slices.Equal(args, []string{"--show-toplevel"}) && c.j.Workspace != "" && c.dir == c.j.startDir:
		c.output = c.j.Workspace + "\n"
	}
}

func (c *call) gitRemote(verb string, args []string) {
	options := "upload-pack|receive-pack|exec= depth= j|jobs= o|origin|push-option= repo= X= s= filter="
	if verb == "clone" {
		options = "upload-pack|u= c|config= depth= j|jobs= o|origin= b|branch= reference= template= filter="
	}
	o := getopt.Parse(getopt.GNU, args, options)
	remote := cmp.Or(o.Operand(0), o.Value("repo"))
	if known(remote) {
		c.Reach.Remote = remote
	} else {
		c.Reach.Dir = ""
	}
	if command, ok := strings.CutPrefix(remote, "ext::"); ok {
		c.runsOption("ext::", command)
	} else if host, ok := remoteHost(remote); ok {
		remote = host
	}
	c.reaches(remote)
	for _, command := range o.Values("upload-pack") {
		c.runsOption("--upload-pack", command)
	}
	for _, setting := range o.Values("c") {
		c.gitSetting(setting)
	}
	if verb == "push" && o.Has("f", "force", "force-with-lease", "d", "delete", "mirror") && c.Class == Network {
		c.Reason = "overwrites or deletes history on a remote"
	}
}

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
		if reads, discards = in("list show", sub), in("drop clear", sub); reads {
			c.gitReader(verb, args)
		}
	case "reflog":
		if reads, discards = true, in("expire delete drop", sub); !discards {
			c.gitReader(verb, args)
		}
	case "remote":
		reads, discards = sub == "" || sub == "get-url" || sub == "show" && (o.Has("n") || len(o.Operands) == 1), in("remove rm", sub)
		if !reads && (in("show update prune", sub) || o.Has("f")) {
			c.reaches(o.Operand(1))
		}
	case "worktree", "notes", "sparse-checkout", "rerere":
		reads, discards = sub == "" || in("list show status diff", sub), in("remove prune clear forget", sub)
	case "submodule", "lfs", "subtree":
		reads, discards = sub == "" || in("status summary ls-files env version", sub), in("deinit prune", sub)
		if in("add update fetch pull push clone", sub) {
			c.reaches()
		} else if i := slices.Index(args, "foreach"); sub == "foreach" && i >= 0 {
			c.runsOption("foreach", strings.Join(getopt.Parse(getopt.InOrder, args[i+1:]).Operands, " "))
		}
	case "bisect":
		if reads = in("log view visualize", sub); sub == "run" {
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
	case "clean", "rm":
		reads = parse("n|dry-run e|exclude= cached").Has("n") && !slices.Contains(args, "--no-dry-run")
		if discards = !reads; discards && !o.Has("cached") {
			paths = o.Operands
		}
	case "mv":
		paths = o.Operands
	case "apply":
		reads = parse("check stat numstat summary", "apply").From(0) && !o.From(1)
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
	case "fsck":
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
	} else if !reads {
		c.is(Write, "git-write", "changes the repository")
	}
}

// isPathspec tells `git checkout FILE` from `git checkout BRANCH`.
func (c *call) isPathspec(name string) bool {
	extension := name[strings.LastIndexByte(name, '.')+1:]
	return name == "." || hasPrefixIn("./ ../ / :", name) || strings.HasSuffix(name, "/") || strings.ContainsAny(name, "*"+wildcard) ||
		extension != name && in("go py js jsx ts tsx json md txt rs c h cc cpp java rb toml yaml yml lock sum mod sh html css", extension) ||
		c.target(name).exists
}
