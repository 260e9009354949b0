package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/internal/terminal/terminaltest"
	"github.com/unixagent/ua/internal/testenv"
)

// atTerminal starts a program on a new terminal.
func (m *machine) atTerminal(name string, args ...string) (*terminaltest.User, *exec.Cmd) {
	user, cmd := terminaltest.New(m.t), m.command(name, args...)
	user.Start(cmd)
	return user, cmd
}

func TestTheJailHasItsOwnTerminal(t *testing.T) {
	m := newMachine(t)
	const script = `test -t 0 && test -t 1 && stty size && stat -L -c 'device %t:%T.' /dev/stdin /dev/stdout /dev/stderr`
	user, cmd := terminaltest.New(t), m.command("ua", "sh", "-c", "as-read sh -c \""+script+"\"")
	control := m.command("stat", "-L", "-c", "device %t:%T.", "/dev/stdin")
	control.Stdin = user.TTY
	users := strings.TrimSpace(m.run(control).stdout)

	user.Start(cmd)
	user.Expect("24 80")
	for range 3 {
		user.Expect("device ")
		user.Expect(".")
	}
	equal(t, "status", m.wait(cmd), 0)
	if !strings.HasPrefix(users, "device ") || strings.Contains(user.Shown(), users) {
		t.Errorf("the user's terminal is %q, and the jail showed %q", users, user.Shown())
	}
}

func TestSequencesThatActAreDropped(t *testing.T) {
	m := newMachine(t)
	const clipboard, red = "\x1b]52;c;aGk=\a", "\x1b[31m"
	m.write("file", "a"+clipboard+"b"+red+"end")
	user, _ := m.atTerminal("ua", "sh", "-c", "cat file; cat file > /dev/tty")
	equal(t, "standard output", user.Expect("end"), "ab"+red)
	equal(t, "/dev/tty", user.Expect("end"), "ab"+red)
	control, _ := m.atTerminal("cat", "file")
	control.Expect(clipboard)
}

func TestOnlyTheJailsTerminalIsInReach(t *testing.T) {
	m := newMachine(t)
	user, _ := m.atTerminal("sh", "-c", `ua sh -c "as-read sh -c 'echo drawn > /dev/tty'" </dev/null >/dev/null 2>&1; echo status $?; echo control > /dev/tty`)
	if shown := user.Expect("control"); strings.Contains(shown, "drawn") || strings.Contains(shown, "status 0") {
		t.Errorf("shown: %q", shown)
	}
}

func TestKeysAndResizing(t *testing.T) {
	m := newMachine(t)
	user, cmd := m.atTerminal("ua", "sh", "-c", `echo ready; read a; echo "<$a>"; head -n 1 | tr a-z A-Z; until [ "$(as-read stty size)" = "30 100" ]; do sleep 0.02; done; echo resized; sleep 100; echo not`)
	before := terminaltest.New(t).Modes()
	user.Expect("ready")
	user.Type("one\r")
	user.Expect("<one>")
	user.Type("two\r")
	user.Expect("TWO")
	user.Resize(100, 30)
	user.Expect("resized")
	user.Type("\x03")
	equal(t, "status", m.wait(cmd), 128+int(syscall.SIGINT))
	equal(t, "modes afterwards", user.Modes(), before)
}

func TestCtrlZSuspendsUAWithItsJail(t *testing.T) {
	testenv.Need(t, "bash")
	m := newMachine(t, "PS1=host$ ")
	user, _ := m.atTerminal("bash", "--norc", "--noprofile", "-i")
	user.Expect("host$ ")
	user.Type("ua sh -c \"as-read sh -c 'echo rea''dy; exec head -n 1'; echo fini''shed\"\r")
	user.Expect("ready")
	user.Type("\x1a")
	user.Expect("Stopped")
	user.Expect("host$ ")
	user.Type("fg\r")
	user.Expect("shed\"\r\n")
	user.Type("line\r")
	user.Expect("finished")
}

func TestHangUpEndsTheJail(t *testing.T) {
	m := newMachine(t)
	user, cmd := m.atTerminal("ua", "sh", "-c", "echo ready; sleep 100")
	user.Expect("ready")
	user.HangUp()
	equal(t, "status", m.wait(cmd), 128+int(syscall.SIGHUP))
}

func TestAnotherTerminalGetsItsOwnOutputFiltered(t *testing.T) {
	m := newMachine(t)
	other, user := terminaltest.New(t), terminaltest.New(t)
	cmd := m.command("ua", "sh", "-c", `printf 'a\033]52;c;aGk=\ab.'; echo mine >&2`)
	cmd.Stdout = other.TTY
	user.Start(cmd)
	equal(t, "the other terminal", other.Expect("."), "ab")
	equal(t, "the user's", user.Expect("mine"), "")
}
