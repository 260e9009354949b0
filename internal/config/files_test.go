package config

import (
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/filerule"
)

func TestWhereAFileRuleStarts(t *testing.T) {
	for text, want := range map[string]filerule.Pattern{
		".env":         {Base: "/ws/.env"},
		"secrets/":     {Base: "/ws/secrets"},
		"*.pem":        {Base: "/ws", Glob: "**/*.pem"},
		"./*.pem":      {Base: "/ws", Glob: "*.pem"},
		"$CWD/*.pem":   {Base: "/ws", Glob: "*.pem"},
		"src/**/*.go":  {Base: "/ws/src", Glob: "**/*.go"},
		"~":            {Base: "/home/me"},
		"${HOME}/a/**": {Base: "/home/me/a"},
		"/etc/*":       {Base: "/etc", Glob: "*"},
	} {
		c := mustLoad(t, files{"policy.toml": "[[file]]\naction = 'deny'\npath = '" + text + "'"})
		equal(t, c.FilePolicy("/ws"), filerule.Policy{{{Patterns: []filerule.Pattern{want}, Ops: filerule.All, Action: filerule.Deny, Source: c.ConfigDir + "/policy.toml:1"}}})
		equal(t, len(c.FilePolicy("")[0][0].Patterns) == 0, strings.HasPrefix(want.Base, "/ws"))
	}
}

func TestFileRuleErrors(t *testing.T) {
	for text, want := range map[string]string{
		"[[file]]\naction = 'deny'":              ":1: the rule needs a path",
		"[[file]]\npath = 'a'":                   ":1: the rule needs an action",
		"[file]\npath = 'a'":                     ":1: a rule begins with [[file]]",
		"[[file]]\npath = 'a'\npaths = ['b']":    ":3: the rule has both",
		"[[file]]\npaths = []":                   ":2: file.paths is empty: name a path",
		"[[file]]\npaths = [\n'a',\n'[b']":       ":4: an entry of file.paths: \"[b\" is not a glob",
		"[[file]]\npath = '{a/b,c}'":             "must close before the next /",
		"[[file]]\npath = '**.pem'":              "inside a name",
		"[[file]]\npath = '*/../a'":              ".. after a wildcard",
		"[[file]]\npath = '!a'":                  "cannot be negated",
		"[[file]]\npath = '$PWD/a'":              "cannot be expanded",
		"[[file]]\noperations = ['red']":         `:2: an entry of file.operations: unknown value "red": the nearest is "read"`,
		"[[file]]\noperations = []":              "leave it out to match all",
		"[[file]]\npath = 'a'\naction = 'block'": ":3: file.action: unknown value",
		"[fuse]\nenabled = true":                 "belongs in config.toml",
	} {
		if _, err := load("", install(t, files{"policy.toml": text})+"/system.toml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"fuse.enable_command = 'modprobe fuse'": "must be a list of a program",
		"fuse.enable_command = ['modprobe']":    "give a full path",
		"fuse.marker_file = '$CWD/ready'":       "give a full path",
		"[[file]]\npath = 'a'":                  "belongs in policy.toml",
	} {
		if _, err := load("", install(t, files{"config.toml": text})+"/system.toml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestNoFileLiftsAnothersFileRule(t *testing.T) {
	rules := func(denied string) string {
		return "file = [{ path = '" + denied + "', action = 'deny' }, { path = '.', action = 'allow' }]"
	}
	c, workspace := project(t, files{"system.toml": rules("a"), "policy.toml": rules("b")}, rules("c"))
	policy := laid(t, c, workspace).FilePolicy(workspace)
	for name, want := range map[string]filerule.Action{"a": filerule.Deny, "b": filerule.Deny, "c": filerule.Deny, "d": filerule.Allow} {
		equal(t, policy.Decide(filerule.Read, workspace+"/"+name).Action, want)
	}
}

func TestAProjectNeverSetsTheEnablingCommand(t *testing.T) {
	c, workspace := project(t, files{"config.toml": "fuse.enable_command = ['~/enable', 'now']"},
		"[fuse]\nenabled = true\nenable_command = ['/bin/true']\nmarker_file = '/'")
	d, err := readProject(workspace)
	must(t, err)
	for _, trusted := range []bool{false, true} {
		got, _, err := c.lay(d, trusted)
		must(t, err)
		equal(t, got.FUSE, FUSE{Enabled: trusted, EnableCommand: []string{"/home/me/enable", "now"}})
		equal(t, len(got.Warnings), 2)
	}
}
