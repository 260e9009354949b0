package terminal

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/terminal/terminaltest"
	"github.com/unixagent/ua/internal/testenv"
)

const done = "<done interrupted=false>"

func expectExactly(t *testing.T, u *terminaltest.User, want, end string) {
	t.Helper()
	if got := u.Expect(end); got != want {
		t.Errorf("before %q came %d bytes, %.300q; want %d bytes, %.300q", end, len(got), got, len(want), want)
	}
}

func expectModes(t *testing.T, u *terminaltest.User, want unix.Termios) {
	t.Helper()
	if got := u.Modes(); got != want {
		t.Errorf("the modes are %+v, want %+v", got, want)
	}
}

func TestKeysPassRaw(t *testing.T) {
	u := terminaltest.New(t)
	cooked := u.Modes()
	u.Start(relayed(`echo ready; read x; printf '\033]52;c;aGk=\a\033[1m%s\n' "$x"`))
	expectExactly(t, u, "", "ready\r\n")
	expectModes(t, u, raw(cooked))
	u.Type("ab\x7fc\r")
	expectExactly(t, u, "ab\b \bc\r\n\x1b[1mac\r\n\x1b[0m", done)
	expectModes(t, u, cooked)
	if flags, _ := unix.FcntlInt(u.TTY.Fd(), unix.F_GETFL, 0); flags&unix.O_NONBLOCK != 0 {
		t.Error("the inherited descriptor no longer blocks")
	}
}

func TestBareLineFeedStaysBare(t *testing.T) {
	u := terminaltest.New(t)
	u.Start(relayed(`stty -opost; printf 'a\nb\r\n'; stty opost; echo c`))
	expectExactly(t, u, "a\nb\r\nc\r\n", done)
}

func TestInterrupt(t *testing.T) {
	u := terminaltest.New(t)
	u.Start(relayed(`echo ready; read x`))
	u.Expect("ready")
	u.Type("\x03")
	u.Expect("<done interrupted=true>")
}

// inBothModes runs a test with an active relay and with a passive one.
func inBothModes(t *testing.T, test func(t *testing.T, u *terminaltest.User, start func(script string))) {
	for name, stdout := range map[string]io.Writer{"active": nil, "passive": io.Discard} {
		t.Run(name, func(t *testing.T) {
			u := terminaltest.New(t)
			test(t, u, func(script string) {
				cmd := relayed("exec >&2; " + script)
				cmd.Stdout = stdout
				u.Start(cmd)
			})
		})
	}
}

func TestTypeAheadIsKeptAndEchoedOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, u *terminaltest.User, start func(string)) {
		u.Type("one\rtwo\r\x04thr")
		u.Expect("thr")
		start(`x=$(cat); echo "[$x]"; read y; echo "[$y]"`)
		expectExactly(t, u, "", "[one\r\ntwo]\r\n")
		u.Type("ee\r")
		expectExactly(t, u, "ee\r\n[three]\r\n", done)
	})
}

func TestAllOutputArrives(t *testing.T) {
	var want strings.Builder
	for i := range 50000 {
		fmt.Fprintf(&want, "%d\r\n", i+1)
	}
	inBothModes(t, func(t *testing.T, u *terminaltest.User, start func(string)) {
		start("seq 50000")
		expectExactly(t, u, want.String(), done)
	})
}

func TestCloseDoesNotWaitForOtherHolders(t *testing.T) {
	u := terminaltest.New(t)
	u.Start(relayed(`trap '' HUP; yes & echo last`))
	u.Expect("last")
	u.Expect(done)
}

func TestLongInputArrives(t *testing.T) {
	u := terminaltest.New(t)
	u.Start(relayed(`stty raw -echo; echo ready; head -c 600000 | wc -c`))
	u.Expect("ready")
	u.Type(strings.Repeat("x", 600000))
	u.Expect("600000")
}

func TestResize(t *testing.T) {
	inBothModes(t, func(t *testing.T, u *terminaltest.User, start func(string)) {
		start(`trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.05; done`)
		u.Expect("24 80")
		u.Resize(100, 30)
		u.Expect("30 100")
	})
}

func TestHangUp(t *testing.T) {
	inBothModes(t, func(t *testing.T, u *terminaltest.User, start func(string)) {
		mark := filepath.Join(t.TempDir(), "hup")
		start(`trap ': >` + mark + `; exit' HUP; echo ready; while :; do sleep 0.05; done`)
		u.Expect("ready")
		u.HangUp()
		u.Until("SIGHUP", func() bool { _, err := os.Stat(mark); return err == nil })
	})
}

func TestPassiveGoesRawOnlyForAPassword(t *testing.T) {
	u := terminaltest.New(t)
	cooked := u.Modes()
	cmd := relayed(`exec >&2; echo name; read n; stty -echo; echo password; read p; stty echo; echo "[$n $p]"; cat`)
	cmd.Stdout = io.Discard
	u.Start(cmd)
	u.Expect("name\r\n")
	expectModes(t, u, cooked)
	u.Type("me\r")
	expectExactly(t, u, "me\r\n", "password\r\n")
	expectModes(t, u, raw(cooked))
	u.Type("secret\r")
	expectExactly(t, u, "", "[me secret]\r\n")
	expectModes(t, u, cooked)
	u.Type("\x04")
	u.Expect(done)
}

func TestPassiveLeavesOthersTheirInput(t *testing.T) {
	for name, c := range map[string]struct {
		stdin io.Reader
		off   unix.Termios
	}{
		"stdin is a pipe":    {stdin: strings.NewReader("")},
		"a pager":            {off: unix.Termios{Lflag: unix.ICANON}},
		"another's password": {off: unix.Termios{Lflag: unix.ECHO}},
	} {
		t.Run(name, func(t *testing.T) {
			u := terminaltest.New(t)
			cmd := relayed(`exec >&2; trap 'exit' WINCH; echo ready; while :; do sleep 0.05; echo tick; done`)
			cmd.Stdin, cmd.Stdout = c.stdin, io.Discard
			modes := u.Modes()
			u.Start(cmd)
			u.Expect("ready")
			modes.Lflag &^= c.off.Lflag
			u.SetModes(modes)
			u.Type("q\n")
			for range 4 {
				u.Expect("tick")
			}
			u.Resize(81, 24)
			u.Expect(done)
			expectModes(t, u, modes)
			if n, err := unix.IoctlGetInt(int(u.TTY.Fd()), kernel.Unread); n != 2 {
				t.Errorf("%d bytes of input are left (%v), want 2", n, err)
			}
		})
	}
}

func TestBackgroundJobIsNotStopped(t *testing.T) {
	testenv.Need(t, "bash")
	u := terminaltest.New(t)
	modes := u.Modes()
	modes.Lflag |= unix.TOSTOP
	u.SetModes(modes)
	u.Type("mine\r")
	u.Start(underShell(`"$UA" & wait; read x; echo "[$x]"`, `stty raw; echo from behind; sleep 0.2`))
	u.Expect("from behind")
	u.Expect("[mine]")
	expectModes(t, u, modes)
}

func TestJobBroughtToTheForegroundGetsKeys(t *testing.T) {
	testenv.Need(t, "bash")
	u := terminaltest.New(t)
	u.Start(underShell(`"$UA" & read x; fg`, `echo ready; read x; echo "[$x]"`))
	u.Expect("ready")
	u.Type("shell\rjob\r")
	u.Expect("[job]")
}

func TestSuspend(t *testing.T) {
	testenv.Need(t, "bash")
	u := terminaltest.New(t)
	cooked := u.Modes()
	u.Start(underShell(`"$UA"; echo "status $?"; read x; fg`, `echo before; kill -STOP $$; stty size; read x`))
	u.Expect("before")
	u.Expect(fmt.Sprint("status ", 128+int(unix.SIGTSTP)))
	expectModes(t, u, cooked)
	u.Resize(90, 20)
	u.Type("\r")
	u.Expect("20 90")
	expectModes(t, u, raw(cooked))
	u.Type("\r")
	u.Expect(done)
	expectModes(t, u, cooked)
}

func TestSuspendReturnsInAnOrphanedGroup(t *testing.T) {
	u := terminaltest.New(t)
	u.Start(relayed(`kill -STOP $$; echo after`))
	expectExactly(t, u, "after\r\n", done)
}

func TestOpenWithoutAControllingTerminal(t *testing.T) {
	u := terminaltest.New(t)
	cmd := relayed(`echo hello`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = u.TTY, u.TTY, u.TTY
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	expectExactly(t, u, "hello\r\n", done)

	cmd = relayed(`echo hello`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), ErrLost.Error()) {
		t.Errorf("with no terminal at all: %q", out)
	}
}

func TestLess(t *testing.T) {
	testenv.Need(t, "less")
	u := terminaltest.New(t)
	u.Start(relayed(`seq 500 | TERM=xterm LESS= less`))
	u.Expect("\x1b[?1049h")
	u.Expect("23\r\n")
	u.Type("G")
	u.Expect("(END)")
	u.Type("q")
	u.Expect("\x1b[?1049l")
	u.Expect(done)
}
