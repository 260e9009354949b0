package terminal

import (
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/internal/terminal/terminaltest"
)

func TestUndoTakesBackOnlyWhatIsLeftSet(t *testing.T) {
	for output, want := range map[string]string{
		"plain \x1b[31mred\x1b[0m":           "",
		"\x1b[?1049h\x1b[?1049l":             "",
		"\x1b[?1049h\x1b[?47l":               "",
		"\x1b[?1049h\x1b[?25l\x1bc":          "",
		"\x1b[?1049h\x1b[?25l\x1b[?1000;6h":  "\x1b[?6l\x1b[999B\x1b[?1000l\x1b[?25h\x1b[?1049l",
		"\x1b[?2004h\x1b[?2004h\x1b=\x1b[1m": "\x1b[?2004l\x1b>\x1b[0m",
		"\x1b[2;9r\x1b(0\x0e\x1b[4h\x1b[5 q": "\x1b7\x1b[r\x1b8\x1b(B\x0f\x1b[4l\x1b[0 q",
	} {
		var screen screenModes
		(&filter{screen: &screen}).append(nil, []byte(output))
		if got := string(screen.undo()); got != want {
			t.Errorf("after %q: got %q, want %q", output, got, want)
		}
	}
}

func TestTheRestorerOutlivesUs(t *testing.T) {
	// SIGABRT ends a Go program as a panic does, with no deferred call run.
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT} {
		t.Run(sig.String(), func(t *testing.T) {
			u, cmd := terminaltest.New(t), relayed(`printf '\033[?1049h\033[?25lready'; read line`)
			before := u.Modes()
			cmd.Env = append(cmd.Env, "RESTORER=1")
			u.Start(cmd)
			u.Expect("ready")
			if u.Modes() == before {
				t.Fatal("the terminal was never raw")
			}
			if err := cmd.Process.Signal(sig); err != nil {
				t.Fatal(err)
			}
			u.Expect("\x1b[?25h\x1b[?1049l")
			if after := u.Modes(); after != before {
				t.Errorf("modes: got %+v, want %+v", after, before)
			}
		})
	}
}

func TestCloseLeavesTheRestorerNothing(t *testing.T) {
	u, cmd := terminaltest.New(t), relayed(`printf '\033[?1049h'`)
	cmd.Env = append(cmd.Env, "RESTORER=1")
	u.Start(cmd)
	u.Expect("\x1b[?1049l<done")
	if err := cmd.Wait(); err != nil || strings.Count(u.Shown(), "\x1b[?1049l") != 1 {
		t.Errorf("%v; shown: %q", err, u.Shown())
	}
}
