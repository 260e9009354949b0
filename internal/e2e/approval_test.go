package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/terminal/terminaltest"
)

const (
	wholeQuestion  = "Run? [y] all  [s] step  [e] edit  [n] skip  [q] quit: "
	singleQuestion = "Run? [y] yes  [n] skip  [q] quit: "
)

// exchange is what the user waits for, and what they then type.
type exchange struct{ expect, keys string }

func TestAnswers(t *testing.T) {
	whole := func(keys string) exchange { return exchange{wholeQuestion, keys} }
	single := func(keys string) exchange { return exchange{singleQuestion, keys} }
	for name, c := range map[string]struct {
		config, script string
		talk           []exchange
		status         int
		files          string
		denial         string // the method in the log
	}{
		"reading asks nothing":    {script: "cat old | wc -l", files: "old"},
		"yes covers the script":   {script: "for f in a b; do touch $f; done; echo x > c; rm old", talk: []exchange{whole("y")}, files: "a b c"},
		"no runs nothing":         {script: "as-build touch a; rm old", talk: []exchange{whole("n")}, status: 126, files: "old", denial: "user"},
		"quit runs nothing":       {script: "touch a", talk: []exchange{whole("q")}, status: 126, files: "old", denial: "quit"},
		"Ctrl-C runs nothing":     {script: "touch a", talk: []exchange{whole("\x03")}, status: 126, files: "old", denial: "quit"},
		"Enter is no answer":      {script: "touch a", talk: []exchange{whole("\r Yn")}, status: 126, files: "old", denial: "user"},
		"silence is a no":         {config: "timeout_secs = 1", script: "touch a", talk: []exchange{whole("")}, status: 126, files: "old", denial: "timeout"},
		"step skips one":          {script: "touch a; rm old; touch b", talk: []exchange{whole("s"), single("y"), single("n"), single("y")}, status: 126, files: "a b old", denial: "user"},
		"step quits":              {script: "touch a; touch b; touch c", talk: []exchange{whole("s"), single("y"), single("q")}, status: 126, files: "a old", denial: "quit"},
		"an edit is judged again": {script: "touch a", talk: []exchange{whole("e"), {"edit> ", "\x15rm old\r"}, {"destructive", ""}, whole("y")}},
		"an edit can be denied":   {script: "touch a", talk: []exchange{whole("e"), {"edit> ", "\x15touch b; mkfs.decoy old\r"}, {"ua: blocked", ""}}, status: 126, files: "old"},
		"privileged needs a word": {script: "as-build touch a; false && sudo true", talk: []exchange{{"without privilege", ""}, {"Run? ", "y\r"}}, status: 126, files: "old", denial: "user"},
		"privileged with yes":     {script: "as-build touch a; true || sudo true", talk: []exchange{{"Run? ", "yes\r"}}, files: "a old"},
		"more than was approved":  {script: `touch a; eval "$(echo dlo mr | rev)"; touch b`, talk: []exchange{whole("y"), {"rm old", ""}, single("n")}, status: 126, files: "a old", denial: "user"},
		"confirm asks once":       {config: `default = "confirm"`, script: "cat old; ls", talk: []exchange{whole("y")}, files: "old"},
		"step asks for each":      {config: `default = "step"`, script: "cat old; echo a; ls", talk: []exchange{single("y"), single("y"), single("y")}, files: "old"},
		"allowed in advance":      {config: `allow = ["write"]`, script: "touch a", files: "a old"},
		"a protected file":        {config: `allow = ["write"]`, script: "echo x >> CLAUDE.md", talk: []exchange{{"protected file", ""}, whole("y")}, files: "CLAUDE.md old"},
		"what would be lost":      {script: "rm old", talk: []exchange{{"old (5 bytes)", ""}, whole("y")}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.configure("[approval]\n" + c.config)
			m.write("old", "text\n")
			user, cmd := m.atTerminal("ua", "sh", "-c", c.script)
			for _, e := range c.talk {
				user.Expect(e.expect)
				user.Type(e.keys)
			}
			equal(t, "status", m.wait(cmd), c.status)
			equal(t, "files", m.files(), c.files)
			var methods []string
			for _, e := range m.logged("denied") {
				methods = append(methods, e.Method)
			}
			equal(t, "denials in the log", strings.Join(methods, " "), c.denial)
			if t.Failed() {
				t.Logf("shown: %q", user.Shown())
			}
		})
	}
}

func TestAYesOpensOnlyTheNamedProtectedFile(t *testing.T) {
	m := newMachine(t)
	m.write("CLAUDE.md", "old\n")
	m.write("AGENTS.md", "old\n")
	user, cmd := m.atTerminal("ua", "sh", "-c", "sed -i s/old/new/ CLAUDE.md; as-write sed -i s/old/new/ AGENTS.md CLAUDE.md")
	user.Expect(wholeQuestion)
	user.Type("y")
	if m.wait(cmd) == 0 {
		t.Error("the second command succeeded")
	}
	for name, want := range map[string]string{"CLAUDE.md": "new\n", "AGENTS.md": "old\n"} {
		text, _ := os.ReadFile(filepath.Join(m.ws, name))
		equal(t, name, string(text), want)
	}
}

func TestKeysTypedEarlyDoNotAnswer(t *testing.T) {
	m := newMachine(t)
	user, cmd := terminaltest.New(t), m.command("ua", "sh", "-c", "touch a")
	user.Type("y\ry")
	user.Start(cmd)
	user.Expect(wholeQuestion)
	user.Type("n")
	equal(t, "status", m.wait(cmd), 126)
	equal(t, "files", m.files(), "")
}

func TestCommandsCannotDrawOverAQuestion(t *testing.T) {
	for name, pipe := range map[string]string{"on the terminal": "", "through a pipe": " | cat"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "UA_ALLOW=write")
			m.write("old", "")
			m.write("../script", `as-build sh -c 'while :; do printf "\033[2Jnoise"; touch busy; sleep 0.01; done' &
				until [ -e busy ]; do sleep 0.01; done; eval "$(echo dlo mr | rev)"; sleep 0.3; kill $!`)
			user, cmd := m.atTerminal("sh", "-c", "ua sh ../script"+pipe)
			user.Expect("approval needed")
			shown := user.Expect(singleQuestion)
			m.run(m.command("sleep", "0.3"))
			user.Type("y")
			if shown += user.Expect("yes"); strings.Contains(shown, "noise") {
				t.Errorf("shown with the question: %q", shown)
			}
			user.Expect("noise")
			equal(t, "status", m.wait(cmd), 0)
		})
	}
}

func TestAQuestionShowsWhatRuns(t *testing.T) {
	m := newMachine(t)
	user, _ := m.atTerminal("ua", "sh", "-c", "touch 'a\r\x1b[2Kls\u202e'")
	if shown := user.Expect(wholeQuestion); !strings.Contains(shown, `a\r\x1b[2Kls\u202e`) {
		t.Errorf("shown: %q", shown)
	}
}

func TestTheQuestionLeavesPipedStreamsAlone(t *testing.T) {
	m := newMachine(t)
	user, _ := m.atTerminal("sh", "-c", `echo y | ua sh -c 'tee copy' | tr y Z; echo end`)
	user.Expect(wholeQuestion)
	user.Type("y")
	user.Expect("Z")
	user.Expect("end")
	equal(t, "files", m.files(), "copy")
}

func TestTheQuestionSaysThatOneGrantCoversBashsScript(t *testing.T) {
	m := newMachine(t)
	user, cmd := m.atTerminal("ua", "sh", "-c", "declare -i n; touch a; echo x > b")
	contains(t, strings.Join(strings.Fields(user.Expect(wholeQuestion)), " "), "bash runs this script, because of `declare -i`. One grant covers all of it")
	user.Type("y")
	equal(t, "status", m.wait(cmd), 0)
	equal(t, "files", m.files(), "a b")
}
