package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
	"github.com/unixagent/ua/internal/testmodel"
)

// script points the machine at a model that proposes one batch for each entry,
// and then says that it is done.
func (m *machine) script(provider string, batches ...[]string) *testmodel.Server {
	var turns []testmodel.Turn
	for _, commands := range batches {
		turns = append(turns, testmodel.Turn{Commands: commands})
	}
	server := testmodel.New(append(turns, testmodel.Turn{Text: "All done."})...)
	m.env = append(m.env, server.Env(provider)...)
	m.t.Cleanup(func() {
		server.Close()
		if rejections := server.Rejections(); len(rejections) > 0 {
			m.t.Errorf("the model rejected: %q", rejections)
		}
	})
	return server
}

// holds checks that each result holds its text.
func holds(t *testing.T, results []string, want ...string) {
	t.Helper()
	if len(results) != len(want) {
		t.Fatalf("got %d results, want %d: %q", len(results), len(want), results)
	}
	for i, result := range results {
		if !strings.Contains(result, want[i]) {
			t.Errorf("result %d lacks %q: %q", i, want[i], result)
		}
	}
}

func TestAModelFixesAFailingTestWithOneQuestion(t *testing.T) {
	testenv.Need(t, "make")
	for _, provider := range []string{"anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			m := newMachine(t)
			m.write("Makefile", "test:\n\t@grep -q 42 answer && touch passed && echo PASS || echo FAIL\n")
			m.write("answer", "41\n")
			server := m.script(provider, []string{"make test", "cat answer"}, []string{"sed -i s/41/42/ answer"}, []string{"make test"})
			user, cmd := m.atTerminal("ua", "exec", "--", "fix the test")
			user.Expect(wholeQuestion)
			user.Type("y")
			user.Expect("All done.")
			equal(t, "status", m.wait(cmd), 0)
			equal(t, "files", m.files(), "Makefile answer passed")
			holds(t, server.ToolResults(), "FAIL", "41", "", "PASS")
		})
	}
}

func TestEveryIterationIsApprovedAfresh(t *testing.T) {
	m := newMachine(t)
	server := m.script("anthropic", []string{"touch a", "touch b"}, []string{"touch c"}, []string{"touch d"})
	user, cmd := m.atTerminal("ua", "exec", "--", "make files")
	for _, e := range []exchange{{wholeQuestion, "y"}, {wholeQuestion, "n"}, {wholeQuestion, "e"}, {"edit> ", "\x15touch edited\r"}, {wholeQuestion, "y"}} {
		user.Expect(e.expect)
		user.Type(e.keys)
	}
	m.wait(cmd)
	equal(t, "files", m.files(), "a b edited")
	holds(t, server.ToolResults(), "", "", "the user said no", "touch edited")
}

func TestCtrlCStopsTheCommandFirst(t *testing.T) {
	m := newMachine(t)
	server := m.script("anthropic", []string{"kept=yes; echo $((6*7)); sleep 100"}, []string{"echo kept=$kept"})
	user, cmd := m.atTerminal("ua", "exec", "--", "wait")
	user.Expect("42")
	user.Type("\x03")
	user.Expect("All done.")
	equal(t, "status", m.wait(cmd), 0)
	holds(t, server.ToolResults(), "42", "kept=yes")
}

func TestAQuestionStopsTheCommandsClock(t *testing.T) {
	m := newMachine(t, "UA_ALLOW=write")
	m.configure("[llm]\ncommand_timeout_secs = 2")
	m.write("old", "")
	m.script("anthropic", []string{`eval "$(echo dlo mr | rev)"`})
	user, cmd := m.atTerminal("ua", "exec", "--", "remove it")
	user.Expect(singleQuestion)
	m.run(m.command("sleep", "2.5"))
	user.Type("y")
	equal(t, "status", m.wait(cmd), 0)
	if _, err := os.Stat(m.ws + "/old"); err == nil {
		t.Error("the command did not run")
	}
}

func TestTheModelLearnsOfARefusalInAJob(t *testing.T) {
	m := newMachine(t, "UA_ALLOW=write")
	m.write("name", "rm")
	server := m.script("anthropic", []string{"{ until [ -e go ]; do sleep 0.01; done; $(cat name) name; } &"}, []string{"touch go; wait"})
	m.run(m.command("ua", "exec", "--", "wait"))
	holds(t, server.ToolResults(), "", "refused `rm name`")
}

func TestALongLineIsCutForTheModel(t *testing.T) {
	m := newMachine(t)
	m.write("min.js", strings.Repeat("f(); ", 100000))
	server := m.script("anthropic", []string{"cat min.js"})
	m.run(m.command("ua", "exec", "--", "read"))
	results := server.ToolResults()
	if holds(t, results, "cut from a line"); len(results[0]) > 64<<10 {
		t.Errorf("the model got %d bytes", len(results[0]))
	}
}
