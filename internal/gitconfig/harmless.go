package gitconfig

import (
	"fmt"
	"slices"
	"strings"
)

// harmlessNames are, for the sections in which some setting makes git run a
// program or read other settings, the names that do not. A later git may add either kind.
var harmlessNames = map[string]string{
	"core": `repositoryformatversion filemode bare logallrefupdates symlinks ignorecase precomposeunicode autocrlf safecrlf eol
		quotepath abbrev whitespace commentchar commentstring longpaths sparsecheckout sparsecheckoutcone untrackedcache splitindex
		preloadindex commitgraph multipackindex compression sharedrepository trustctime checkstat excludesfile attributesfile
		bigfilethreshold loosecompression deltabasecachelimit packedgitlimit packedgitwindowsize fsync fsyncmethod notesref usereplacerefs warnambiguousrefs`,
	"remote": `url pushurl fetch push tagopt prune prunetags mirror promisor partialclonefilter skipdefaultupdate skipfetchall
		followremotehead pushdefault gh-resolved glab-resolved`,
	"submodule": "url active branch update ignore shallow recurse fetchjobs fetchrecursesubmodules",
	"diff":      "renames renamelimit algorithm context noprefix mnemonicprefix colormoved colormovedws submodule ignoresubmodules xfuncname wordregex binary orderfile relative indentheuristic interhunkcontext",
	"merge":     "ff log conflictstyle renames renamelimit renormalize autostash stat name verbosity directoryrenames branchdesc defaulttoupstream",
	"pull":      "ff rebase autostash",
	"gpg":       "format",
	"http":      "postbuffer version lowspeedlimit lowspeedtime",
	"lfs":       "repositoryformatversion access locksverify fetchinclude fetchexclude",
	"help":      "autocorrect",

	"alias": "", "browser": "", "credential": "", "difftool": "", "filter": "", "guitool": "", "hook": "", "imap": "", "include": "",
	"includeif": "", "instaweb": "", "man": "", "mergetool": "", "pager": "", "protocol": "", "sendemail": "", "web": "",
}

// programWords mark a setting of any other section, git's or another tool's, that may name a program.
const programWords = `cmd command program helper hook tool editor pager exec script driver shell filter template
	mergeoptions strategy fsmonitor textconv external clean smudge process`

// plainVerbs have no option that names a program, and none but --output that names a file to write.
const plainVerbs = "status log show diff branch checkout switch restore reset commit add stash tag remote shortlog blame"

// lfsFilter is what `git lfs install --local` sets.
var lfsFilter = []string{"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}

func namesProgram(name string) bool {
	return slices.ContainsFunc(strings.Fields(programWords), func(word string) bool { return strings.Contains(name, word) })
}

// Harmless tells that a setting cannot make git run a program that the user has not chosen.
func (s Setting) Harmless() bool {
	switch key := s.Section + "." + s.Name; {
	case s.Section == "alias":
		words := append(strings.Fields(s.Value), "")
		return slices.Contains(strings.Fields(plainVerbs), words[0]) && !strings.ContainsAny(s.Value, `"'\`) && !strings.Contains(s.Value, "--ou")
	case s.Section == "filter":
		return s.Name == "required" || slices.Contains(lfsFilter, s.Value)
	case key == "core.fsmonitor" || s.Section == "pager" || key == "merge.driver":
		return s.Value == "true" || s.Value == "false"
	case key == "core.pager" || key == "core.editor":
		return s.Value == "cat" || s.Value == "true"
	case key == "submodule.update":
		return !strings.HasPrefix(s.Value, "!")
	case s.Section == "url":
		return !isHelperURL(s.Subsection)
	case strings.HasSuffix(s.Name, "url") || strings.HasSuffix(s.Name, "remote") || s.Name == "pushdefault":
		if isHelperURL(s.Value) {
			return false
		}
	case key == "commit.template" || key == "commit.cleanup" || key == "branch.description" || s.Section == "clean" || s.Section == "advice":
		return true
	}
	if names, listed := harmlessNames[s.Section]; listed {
		return slices.Contains(strings.Fields(names), s.Name)
	}
	return !namesProgram(s.Name)
}

// isHelperURL tells one such as ext::COMMAND.
func isHelperURL(url string) bool {
	helper, _, found := strings.Cut(url, "::")
	return found && !strings.ContainsAny(helper, "/[")
}

// String writes settings as a file.
func (c Config) String() string {
	var b strings.Builder
	for i, s := range c {
		switch {
		case i > 0 && s.Section == c[i-1].Section && s.Subsection == c[i-1].Subsection:
		case s.Subsection == "":
			fmt.Fprintf(&b, "[%s]\n", s.Section)
		default:
			fmt.Fprintf(&b, "[%s \"%s\"]\n", s.Section, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s.Subsection))
		}
		value := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`).Replace(s.Value)
		if strings.ContainsAny(value, " #;") {
			value = `"` + value + `"`
		}
		fmt.Fprintf(&b, "\t%s = %s\n", s.Name, value)
	}
	return b.String()
}
