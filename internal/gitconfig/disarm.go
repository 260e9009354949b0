package gitconfig

import (
	"slices"
	"strings"
)

// always are the settings with a fixed name that make git run a program, and what stops each.
var always = [][2]string{
	{"core.hooksPath", "/dev/null"}, {"core.fsmonitor", "false"}, {"core.alternateRefsCommand", "true"}, {"core.askPass", ""},
	{"credential.helper", ""}, {"interactive.diffFilter", "cat"}, {"gc.recentObjectsHook", "true"},
	{"gpg.program", "false"}, {"gpg.x509.program", "false"}, {"gpg.ssh.program", "ssh-keygen"}, {"gpg.ssh.defaultKeyCommand", "false"},
	{"gc.auto", "0"}, {"maintenance.auto", "false"}, {"safe.bareRepository", "explicit"},
	// A submodule has settings of its own, and may lie anywhere.
	{"submodule.recurse", "false"}, {"fetch.recurseSubmodules", "false"}, {"push.recurseSubmodules", "no"},
	{"diff.ignoreSubmodules", "dirty"}, {"diff.submodule", "short"}, {"status.submoduleSummary", "false"},
}

// named are the settings that do so under any subsection, as section.name.
// A required filter stays required, so that git fails and does not store what it should have encrypted.
var named = map[string]string{
	"filter.clean": "", "filter.smudge": "", "filter.process": "",
	"merge.driver": "git merge-file %A %O %B", "diff.textconv": "cat", "diff.command": "true", "diff.external": "true",
	"submodule.update": "checkout", "submodule.ignore": "dirty", "submodule.fetchrecursesubmodules": "false",
	"trailer.cmd": "true", "trailer.command": "true", "hook.command": "true", "hook.enabled": "false",
	"lfs.path": "false", "lfs.clean": "false", "lfs.smudge": "false", "lfs.standalonetransferagent": "",
	"http.sslverify": "true", "gpg.program": "false",
}

// Disarm returns the settings that, given last, keep a repository from making
// git run a program of its choice. Variables see to the pager, the editor and ssh.
func (r Repository) Disarm() (settings [][2]string) {
	for _, s := range r.All {
		if value, names := named[s.Section+"."+s.Name]; names {
			settings = append(settings, [2]string{s.Key(), value})
		} else if s.Section == "submodule" && s.Subsection != "" {
			settings = append(settings, [2]string{"submodule." + s.Subsection + ".ignore", "dirty"})
		}
	}
	for _, s := range r.Own { // .gitmodules can say this too
		if s.Section == "submodule" && s.Name == "ignore" && !strings.EqualFold(s.Value, "all") {
			settings = append(settings, [2]string{s.Key(), "dirty"})
		}
	}
	return append(slices.Compact(settings), always...)
}

// RemoteProgram returns the option that keeps a repository from choosing what a
// subcommand runs on the server. No later setting can, since there git takes the
// first. It reports false for a subcommand that has no such option.
func (r Repository) RemoteProgram(verb string) (options []string, ok bool) {
	switch {
	case !slices.ContainsFunc(r.All, func(s Setting) bool {
		return s.Section == "remote" && (s.Name == "uploadpack" || s.Name == "receivepack")
	}):
		return nil, true
	case verb == "push":
		return []string{"--receive-pack=git-receive-pack"}, true
	case verb == "fetch" || verb == "pull" || verb == "ls-remote":
		return []string{"--upload-pack=git-upload-pack"}, true
	}
	return nil, false
}
