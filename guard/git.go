package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// Git's subcommands that need no look at their operands.
const (
	gitReads = `status log diff show blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree cat-file
		show-ref show-branch for-each-ref name-rev merge-base whatchanged diff-tree diff-files diff-index range-diff
		cherry count-objects check-ignore check-attr check-mailmap check-ref-format verify-commit verify-tag verify-pack
		var version help patch-id stripspace fast-export show-index get-tar-commit-id column fmt-merge-msg pack-redundant`
	gitDestroys = "reset filter-repo"
	gitReaches  = `push pull fetch clone ls-remote send-email send-pack fetch-pack imap-send svn p4 request-pull daemon backfill
		http-fetch http-push remote-http remote-https remote-ftp remote-ftps cvsimport instaweb`
)

// gitSafeKeys begin the settings that name no program and no other file.
const gitSafeKeys = `color. user. author. committer. advice. log. status. grep. blame. column. format.pretty pretty. i18n.
	core.quotepath core.abbrev core.autocrlf core.safecrlf core.eol core.filemode core.ignorecase core.whitespace
	core.longpaths diff.renames diff.renamelimit diff.algorithm diff.context diff.noprefix diff.mnemonicprefix
	diff.colormoved diff.relative init.defaultbranch safe.directory commit.gpgsign tag.gpgsign gc.auto merge.conflictstyle
	diff.ignoresubmodules diff.indentheuristic diff.interhunkcontext branch.sort tag.sort versionsort. core.commentchar
	protocol.version core.untrackedcache core.preloadindex core.symlinks diff.submodule diff.wserrorhighlight`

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
		case "git-dir": // any directory can pass for one, with a config of its own
			if t := c.target(option.Value); t.place == scratch || path.Base(t.resolved) != ".git" && c.j.isLocal(t.resolved) {
				c.is(Write, "runs-program", "--git-dir can make git run another program")
			}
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
	options := "output|export-marks= output-indicator-new= ext-diff e= S= G= grep= author= format? L= w|web"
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
	options := "upload-pack|receive-pack|exec= depth= j|jobs= o|origin|push-option= repo= X|strategy-option= s|strategy= filter="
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
