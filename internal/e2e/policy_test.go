package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/testenv"
)

// withOutsideRule installs a program, under each name, that shows what only the host has.
func withOutsideRule(t *testing.T, names ...string) *machine {
	m := newMachine(t, "UA_ALLOW=write,destructive,privileged,network", "DEPLOY_TOKEN=users-own")
	var policy string
	for _, name := range names {
		m.write("../home/bin/"+name, `#!/bin/sh
case $1 in
-v) printf 'password: ' >/dev/tty; read -r word </dev/tty; echo "$word" >"$HOME/checked" ;;
ask) printf 'password: ' >/dev/tty; read -r word </dev/tty; echo "got $word" ;;
wait) trap 'touch "$HOME/stopped"; exit' INT TERM; echo waiting; while :; do sleep 0.05; done ;;
*) echo "$(cat "$HOME/key") $DEPLOY_TOKEN ${PLANTED-none} $(basename "$PWD") $*"; exit 3 ;;
esac`)
		policy += "[[command]]\nprogram = '" + name + "'\noutside = true\n"
	}
	m.write("../home/key", "host-only")
	m.addRules(policy)
	m.env = environ.Set(m.env, "PATH", filepath.Join(m.home, "bin")+":"+environ.Get(m.env, "PATH"))
	return m
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestAnOutsideRuleAsksEveryTime(t *testing.T) {
	m := withOutsideRule(t, "deploy")
	user, cmd := m.atTerminal("ua", "sh", "-c", `for n in 1 1; do PLANTED=x deploy "$(echo step $n)" | tr a-z A-Z; done; deploy last`)
	for range 2 {
		shown := oneLine(user.Expect(singleQuestion))
		for _, want := range []string{"deploy 'step 1'", "outside the jail", "may act on files that the agent has edited", "without the script's PLANTED"} {
			contains(t, shown, want)
		}
		user.Type("y")
		user.Expect("HOST-ONLY USERS-OWN NONE WS STEP 1")
	}
	user.Expect(singleQuestion)
	user.Type("y")
	equal(t, "status", m.wait(cmd), 3)
	if ran := m.logged("failed"); len(ran) < 3 || ran[0].Kind != "outside" {
		t.Errorf("logged: %+v", ran)
	}
}

func TestWhatAnOutsideRuleDoesNotLetOut(t *testing.T) {
	m := withOutsideRule(t, "deploy")
	got := m.run(m.command("ua", "sh", "-c", "deploy"))
	equal(t, "status with nobody to ask", got.status, 126)
	contains(t, got.stderr, "policy.toml:1")
	for _, script := range []string{
		"cp $(command -v deploy) . && ./deploy", "cp $(command -v deploy) /tmp && PATH=/tmp:$PATH deploy", "ln -s $(command -v deploy) sub/ && sub/deploy",
		"env deploy", "sh -c deploy", "as-write ua -c deploy", "declare -i n; deploy",
	} {
		m.write("sub/file", "")
		got := m.run(m.command("ua", "sh", "-c", script))
		if got.status != 3 || strings.Contains(got.stdout, "host-only") || strings.Contains(got.stdout, "users-own") {
			t.Errorf("%s: %+v", script, got)
		}
	}
	got = m.run(m.command("ua", "sh", "-c", "cd /tmp && deploy"))
	contains(t, got.stderr, "the host does not have the jail's /tmp")
}

func TestAnOutsideCommandCanBeApprovedOnceFromElsewhere(t *testing.T) {
	m := withOutsideRule(t, "deploy")
	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	call := func() result { return m.run(m.command("ua", "-c", "touch a; deploy now")) }
	id := regexp.MustCompile(`ua approve (\w+)`).FindStringSubmatch(call().stderr)[1]
	equal(t, "status of --always", m.run(m.command("ua", "approve", "--always", id)).status, 125)
	equal(t, "status of --once", m.run(m.command("ua", "approve", "--once", id)).status, 0)
	equal(t, "output", call().stdout, "host-only users-own none ws now\n")
	equal(t, "status of the next", call().status, 126)
}

func TestAnOutsideCommandGetsTheTerminal(t *testing.T) {
	m := withOutsideRule(t, "deploy", "sudo")
	user, cmd := m.atTerminal("ua", "sh", "-c", `deploy ask; sudo true | cat; read -r line; echo "then $line"`)
	for _, e := range []exchange{
		{singleQuestion, "y"}, {"password: ", "one\r"}, {"got one", ""}, {"Run? ", "yes\r"}, {"password: ", "two\r"}, {"host-only", "three\r"}, {"then three", ""},
	} {
		user.Expect(e.expect)
		user.Type(e.keys)
	}
	equal(t, "status", m.wait(cmd), 0)
	checked, _ := os.ReadFile(filepath.Join(m.home, "checked"))
	equal(t, "what sudo checked", string(checked), "two\n")
}

func TestAnOutsideCommandEndsWithItsScript(t *testing.T) {
	for name, script := range map[string]string{"alone": "deploy wait", "piped": "deploy wait | cat", "as a job": "deploy wait & wait $!"} {
		t.Run(name, func(t *testing.T) {
			m := withOutsideRule(t, "deploy")
			user, cmd := m.atTerminal("ua", "sh", "-c", script+"; touch after")
			user.Expect(singleQuestion)
			user.Type("y")
			user.Expect("waiting")
			user.Type("\x03")
			equal(t, "status", m.wait(cmd), 130)
			equal(t, "files", m.files(), "")
			if _, err := os.Stat(filepath.Join(m.home, "stopped")); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestARuleAsksAboutANestedProgram(t *testing.T) {
	testenv.Need(t, "make")
	for keys, want := range map[string]string{"y": "Makefile after made", "n": "Makefile"} {
		t.Run(keys, func(t *testing.T) {
			m := newMachine(t)
			m.write("Makefile", "all:\n\t@tac /dev/null; tac /dev/null; touch made\n")
			m.addRules("[[command]]\nprogram = 'tac'\naction = 'ask'\n")
			user, cmd := m.atTerminal("ua", "sh", "-c", "make; as-build touch after")
			contains(t, oneLine(user.Expect(singleQuestion)), "`make` starts it")
			user.Type(keys)
			m.wait(cmd)
			equal(t, "files", m.files(), want)
		})
	}
}

func TestEverydayScriptsAskNoMoreThanOnce(t *testing.T) {
	testenv.Need(t, "git")
	m := newMachine(t)
	m.write("sub/file", "")
	m.run(m.command("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first"))
	got := m.run(m.command("ua", "sh", "-c", `cd sub; cd "$(git rev-parse --show-toplevel)" && git log | head`))
	equal(t, "status", got.status, 0)
	contains(t, got.stdout, "first")

	user, cmd := m.atTerminal("ua", "sh", "-c", `for n in $(seq 20); do mkdir d$n; echo x | tee d$n/a > d$n/b; sed -i s/x/y/ d$n/a; mv d$n/a d$n/c; done; ls -d d* | xargs rm -r`)
	user.Expect(wholeQuestion)
	user.Type("y")
	equal(t, "status after one answer", m.wait(cmd), 0)
	equal(t, "files", m.files(), ".git sub")
}
