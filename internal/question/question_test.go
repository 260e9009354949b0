package question

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/terminal/terminaltest"
	"github.com/unixagent/ua/internal/testenv"
)

// With QUESTIONS set, the test binary asks them all at once and prints the answers.
func TestMain(m *testing.M) {
	encoded, ok := os.LookupEnv("QUESTIONS")
	if !ok {
		os.Exit(m.Run())
	}
	var questions []Question
	if err := json.Unmarshal([]byte(encoded), &questions); err != nil {
		panic(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	t := terminal.Open()
	results := make([]string, len(questions))
	var asking sync.WaitGroup
	for i, q := range questions {
		asking.Go(func() {
			a, edited, err := Ask(ctx, t, q)
			results[i] = a.String()
			if edited != nil {
				results[i] += fmt.Sprintf(" %q", edited)
			}
			if err != nil {
				results[i] = err.Error()
			}
		})
	}
	asking.Wait()
	fmt.Printf("<<%s>>\n", strings.Join(results, ", "))
}

func asker(t *testing.T, questions ...Question) *exec.Cmd {
	t.Helper()
	encoded, err := json.Marshal(questions)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "QUESTIONS="+string(encoded), "TERM=xterm", "NO_COLOR=")
	return cmd
}

func expectResult(t *testing.T, u *terminaltest.User, want string) {
	t.Helper()
	u.Expect("<<")
	if got := u.Expect(">>"); got != want {
		t.Errorf("the result is %.200s, want %.200s", got, want)
	}
}

func command(class guard.Class, text string) guard.Command {
	c := guard.Command{Text: text, Class: class, Action: guard.Ask, Reason: "a reason"}
	if class <= guard.BuildTest {
		c.Action = guard.Run
	}
	return c
}

func item(script string, commands ...guard.Command) Item {
	it := Item{Script: script, Verdict: guard.Verdict{Commands: commands}}
	for _, c := range commands {
		it.Verdict.Class = max(it.Verdict.Class, c.Class)
	}
	return it
}

func about(class guard.Class, scripts ...string) (q Question) {
	for _, script := range scripts {
		q.Items = append(q.Items, item(script, command(class, script)))
	}
	return q
}

func TestAnswers(t *testing.T) {
	plain, sudo := about(guard.Destructive, "rm x"), about(guard.Privileged, "sudo id")
	single, singleSudo := plain, sudo
	single.Single, singleSudo.Single = true, true
	outranked := Question{Items: []Item{item("curl x; sudo id", command(guard.Network, "curl x"), command(guard.Privileged, "sudo id"))}}
	nearlyFull := strings.Repeat("x", editorLimit-1)
	const keys, word, editor = "[q] quit: ", "Run? ", "> "

	for _, c := range []struct {
		name string
		q    Question
		talk []string // what to wait for, what to type, and so on
		want string
	}{
		{"yes", plain, []string{keys, "y"}, "yes"},
		{"step", plain, []string{keys, "s"}, "step"},
		{"skip", plain, []string{keys, "n"}, "skip"},
		{"quit", plain, []string{keys, "q"}, "quit"},
		{"Ctrl-C", plain, []string{keys, "\x03"}, "quit"},
		{"Ctrl-D", plain, []string{keys, "\x04"}, "quit"},
		{"the word is not an edit", plain, []string{keys, "yes\r"}, "yes"},
		{"other keys", plain, []string{keys, "\r x\x1an"}, "skip"},
		{"reports and pastes", plain, []string{keys, "\x1b[?1;2$y\x1b[M yy\x1b[200~y\x1b[201~n"}, "skip"},
		{"single", single, []string{keys, "sen"}, "skip"},

		{"privileged", sudo, []string{"without privilege", "", word, "yes\r"}, "yes"},
		{"privileged, corrected", sudo, []string{word, "yez\x7fs\n"}, "yes"},
		{"privileged, y", sudo, []string{word, "y\r", "only the word yes", ""}, "skip"},
		{"privileged, pasted", sudo, []string{word, "\x1b[200~yes\r\x1b[201~\r"}, "skip"},
		{"privileged, step", sudo, []string{word, "s\r"}, "step"},
		{"privileged, quit", sudo, []string{word, "q\r"}, "quit"},
		{"privileged, Ctrl-C", sudo, []string{word, "yes\x03"}, "quit"},
		{"privileged, single", singleSudo, []string{word, "s\r"}, "skip"},
		{"privileged, outranked", outranked, []string{word, "y\r"}, "skip"},
		{"privileged, edit", sudo, []string{word, "e\r\n", editor, "\x15id\r"}, `edit ["id"]`},

		{"edit", plain, []string{keys, "e", "rm x", "\x7fé\x1bOH#\r"}, `edit ["#rm é"]`},
		{"edit nothing", about(guard.Write, "a\\n\n\tb \n"), []string{keys, "e", editor, "\r"}, `edit ["a\\n\n\tb \n"]`},
		{"edit in lines", plain, []string{keys, "e", editor, "\x0fls\x1b[200~\r\na\x1b[201~\r"}, `edit ["rm x\nls\na"]`},
		{"edit, Ctrl-C", plain, []string{keys, "e", editor, "\x03"}, "quit"},
		{"edit some", about(guard.Write, "a", "b\r", "c"),
			[]string{keys, "e", "1> ", "1\r", "script 2 cannot", "", "3> ", "3\r"}, `edit ["a1" "b\r" "c3"]`},
		{"edit a mark", about(guard.Write, "echo ↵"), []string{keys, "e", "cannot be edited", "", keys, "n"}, "skip"},
		{"edit too much", about(guard.Write, nearlyFull+"x"), []string{keys, "e", "too long", "", keys, "n"}, "skip"},
		{"edit until too much", about(guard.Write, nearlyFull),
			[]string{keys, "e", editor, "abc\r", "unchanged", ""}, `edit ["` + nearlyFull + `"]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u := terminaltest.New(t)
			modes := u.Modes()
			u.Start(asker(t, c.q))
			for i := 0; i < len(c.talk); i += 2 {
				u.Expect(c.talk[i])
				u.Type(c.talk[i+1])
			}
			expectResult(t, u, c.want)
			if u.Modes() != modes {
				t.Error("the modes were not restored")
			}
		})
	}
}

func TestEarlierKeysDoNotAnswer(t *testing.T) {
	for _, c := range []struct{ before, after string }{
		{"y\ry", "n"},
		{"\x1b[200~pasted", "y\x1b[201~n"},
		{"\x1b", "n"},
	} {
		u := terminaltest.New(t)
		u.Type(c.before)
		u.Start(asker(t, about(guard.Write, "touch x")))
		u.Expect("quit: ")
		u.Type(c.after)
		expectResult(t, u, "skip")
	}
}

func TestSilence(t *testing.T) {
	q := about(guard.Write, "touch x")
	q.Timeout = 300 * time.Millisecond
	u := terminaltest.New(t)
	modes := u.Modes()
	u.Start(asker(t, q))
	expectResult(t, u, "silence")
	if u.Modes() != modes {
		t.Error("the modes were not restored")
	}
}

func TestCancel(t *testing.T) {
	u := terminaltest.New(t)
	modes := u.Modes()
	q := about(guard.Write, "touch x")
	cmd := asker(t, q, q)
	u.Start(cmd)
	u.Expect("quit: ")
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	expectResult(t, u, "context canceled, context canceled")
	if u.Modes() != modes {
		t.Error("the modes were not restored")
	}
}

func TestBackground(t *testing.T) {
	testenv.Need(t, "bash")
	cmd := exec.Command("bash", "-mc", `"$0" & wait`, os.Args[0])
	cmd.Env = asker(t, about(guard.Write, "touch x")).Env
	u := terminaltest.New(t)
	u.Start(cmd)
	expectResult(t, u, ErrBackground.Error())
}

func TestQuestionsQueue(t *testing.T) {
	u := terminaltest.New(t)
	u.Start(asker(t, about(guard.Write, "first"), about(guard.Write, "second")))
	for range 2 {
		if strings.Contains(u.Expect("quit: "), "first") {
			u.Type("yy")
		} else {
			u.Type("nn")
		}
	}
	expectResult(t, u, "yes, skip")
}

func TestNoColor(t *testing.T) {
	for value, want := range map[string]bool{"": true, "1": false} {
		u := terminaltest.New(t)
		cmd := asker(t, about(guard.Write, "touch x"))
		cmd.Env = append(cmd.Env, "NO_COLOR="+value)
		u.Start(cmd)
		if shown := u.Expect("quit: "); strings.Contains(shown, "\x1b["+yellow+"m") != want {
			t.Errorf("with NO_COLOR=%s: %q", value, shown)
		}
	}
}

func TestQuestionIsLegibleAfterAGarbledScreen(t *testing.T) {
	testenv.Need(t, "tmux")
	socket := t.TempDir() + "/s"
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-S", socket, "-f", os.DevNull}, args...)...)
		cmd.Env = append(asker(t, about(guard.Write, "touch x")).Env, "NO_COLOR=1", "SHELL=/bin/sh")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %q: %v: %s", args, err, out)
		}
		return string(out)
	}
	const garble = `earlier\n\n\n\nfake\033[2;3r\033[?6h\033[?7l\033[8m\033(0\033Pq`
	tmux("new-session", "-d", "-x", "80", "-y", "24", "printf '"+garble+"'; "+os.Args[0])
	defer tmux("kill-server")

	var screen string
	terminaltest.New(t).Until("the question", func() bool {
		screen = tmux("capture-pane", "-pe")
		return strings.Contains(screen, "quit:")
	})
	const want = `earlier

ua: approval needed
        write | touch x
                a reason
Run? [y] all  [s] step  [e] edit  [n] skip  [q] quit:`
	if got := strings.TrimSpace(screen); got != want {
		t.Errorf("the screen is\n%q\nwant\n%q", got, want)
	}
}
