package guard

import "testing"

func TestPolicy(t *testing.T) {
	act := func(program string, action Action, args ...string) []Rule {
		return []Rule{{Program: program, Action: action, Args: args, Source: "policy:" + program}}
	}
	as := func(program string, class Class) []Rule {
		return []Rule{{Program: program, Class: &class, Source: "policy:" + program}}
	}
	for _, test := range []struct {
		name, script string
		rules, floor []Rule
		class        Class
		action       Action
		byPolicy     bool
	}{
		{"base name", "/usr/bin/ls", act("ls", Block), nil, ReadOnly, Block, true},
		{"full path", "ls", act("/usr/bin/ls", Ask), nil, ReadOnly, Ask, true},
		{"glob", "frobnicate", act("frob*", Run), nil, Write, Run, true},
		{"path glob", "./bin/a", act("/repo/bin/*", Run), nil, Write, Run, true},
		{"arguments", "git -C a push -q origin", act("git", Block, "push", "origin"), nil, Network, Block, true},
		{"their order", "git push origin", act("git", Block, "origin", "push"), nil, Network, Ask, false},
		{"class", "frobnicate", as("frobnicate", ReadOnly), nil, ReadOnly, Run, false},
		{"class denied", "ls", as("ls", Denied), nil, Denied, Block, false},
		{"first match", "ls", append(act("ls", Ask), act("*", Block)...), nil, ReadOnly, Ask, true},
		{"payload", "env sh -c ls", act("ls", Block), nil, ReadOnly, Block, true},
		{"link", "./lslink a", act("rm", Block), nil, Destructive, Block, true},
		{"variant", "python3.12 a.py", act("python", Block), nil, Write, Block, true},
		{"python module", "python3 -m pip list", act("pip", Block), nil, ReadOnly, Block, true},
		{"impostor", "./frobnicate", as("frobnicate", ReadOnly), nil, Write, Ask, false},
		{"glob spares builtins", "cd a", act("*", Block), nil, ReadOnly, Run, false},
		{"deny list, action", "rm -rf /", act("rm", Run), nil, Denied, Block, false},
		{"deny list, class", "reboot", as("*", ReadOnly), as("*", ReadOnly), Denied, Block, false},
		{"floor blocks", "ls", act("ls", Run), act("ls", Block), ReadOnly, Block, true},
		{"floor asks", "rm a", as("rm", ReadOnly), act("rm", Ask), ReadOnly, Ask, true},
		{"floor asks though allowed", "rm a", nil, act("rm", Ask), Destructive, Ask, true},
		{"floor's class", "ls", as("ls", ReadOnly), as("ls", Privileged), Privileged, Ask, false},
		{"floor's class over run", "rm a", act("rm", Run), as("rm", Destructive), Destructive, Ask, false},
		{"stricter than the floor", "ls", act("ls", Block), as("ls", Write), Write, Block, true},
		{"floor lowers nothing", "rm a", nil, append(act("rm", Run), act("*", Block)...), Destructive, Ask, false},
	} {
		f := testFacts()
		f.Rules, f.Floor = test.rules, test.floor
		v := mustJudge(t, test.script, f)
		last := v.Commands[len(v.Commands)-1]
		if v.Class != test.class || v.Action != test.action || last.ByPolicy != test.byPolicy {
			t.Errorf("%s: got %s, %s, by policy %v", test.name, v.Class, v.Action, last.ByPolicy)
		}
		if last.ByPolicy && last.Rule[:7] != "policy:" {
			t.Errorf("%s: the rule is %q", test.name, last.Rule)
		}
	}
}
