package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/testenv"
)

func TestApproveAnswersFromAnotherTerminal(t *testing.T) {
	m := newMachine(t)
	user, approve := m.atTerminal("ua", "approve")
	for _, c := range []struct {
		script, keys string
		status       int
		files        string
	}{
		{"touch no", "n", 126, ""},
		{"touch once", "y", 0, "once"},
		{"touch always", "a", 0, "always once"},
		{"touch run", "r", 0, "always once run"},
		{"touch edit", "e", 0, "always edited once run"},
	} {
		user.Expect("waiting for questions")
		call := m.start("ua", "sh", "-c", c.script)
		user.Expect(c.script)
		user.Expect("[y] once  [r] for this run  [a] always, in this workspace")
		user.Expect("quit: ")
		if user.Type(c.keys); c.keys == "e" {
			user.Expect(c.script)
			user.Type("ed\r")
			user.Expect("quit: ")
			user.Type("y")
		}
		equal(t, c.script, m.wait(call), c.status)
		equal(t, "files", m.files(), c.files)
	}

	// A question goes with its call, and a call does not wait for a listener that has gone.
	call := m.start("ua", "sh", "-c", "touch killed")
	user.Expect("touch killed")
	m.kill(call.Process.Pid)
	m.wait(call)
	call = m.start("ua", "sh", "-c", "touch left")
	user.Expect("touch left")
	m.kill(approve.Process.Pid)
	equal(t, "with no listener", m.wait(call), 126)

	for script, status := range map[string]int{"touch once": 126, "touch always": 0, "touch run": 0} {
		equal(t, script+" again", m.run(m.command("ua", "sh", "-c", script)).status, status)
	}
}

func TestApproveShowsWhatWasRefused(t *testing.T) {
	m := newMachine(t)
	const script = "touch 'a\x1b]52;c;aGk=\a'"
	refusal := m.run(m.command("ua", "sh", "-c", script)).stderr
	_, id, _ := strings.Cut(refusal, "`ua approve ")
	user, approve := m.atTerminal("ua", "approve", id[:12])
	if shown := user.Expect("a yes lets a retry run"); strings.Contains(shown, "\x1b]52") {
		t.Errorf("shown: %q", shown)
	}
	user.Expect("quit: ")
	user.Type("y")
	equal(t, "ua approve", m.wait(approve), 0)
	equal(t, "the retry", m.run(m.command("ua", "sh", "-c", script)).status, 0)
}

func TestRunAsksOnceAtLaunch(t *testing.T) {
	m := newMachine(t)
	const tool = `$SHELL -c "touch made"; echo "write $?"; $SHELL -c "rm made"; echo "destructive $?"`
	user, run := m.atTerminal("ua", "run", "--", "sh", "-c", tool)
	user.Expect("[q] quit: ")
	user.Type("q")
	equal(t, "after a quit", m.wait(run), 125)
	for _, asks := range []bool{true, false} {
		user, run = m.atTerminal("ua", "run", "--", "sh", "-c", tool)
		if asks {
			user.Expect("[q] quit: ")
			user.Type("2")
		}
		user.Expect("unasked in this workspace: read_only, build_test, write;")
		user.Expect("write 0")
		user.Expect("destructive 126")
		m.wait(run)
	}
	other := m.command("ua", "run", "--", "sh", "-c", tool)
	m.write("../other/file", "")
	other.Dir = filepath.Join(m.ws, "../other")
	equal(t, "in another workspace", strings.HasPrefix(m.run(other).stdout, "write 126"), true)
}

func TestAQuestionRingsAndNotifies(t *testing.T) {
	m := newMachine(t)
	m.write("../bin/notify-send", "#!/bin/sh\nprintf '%s\\n' \"$@\" > ~/new && mv ~/new ~/notified\n")
	m.write("notify-send", "#!/bin/sh\ntouch ~/planted\n")
	path := environ.Get(m.env, "PATH")
	for _, dir := range []string{m.ws, filepath.Join(m.ws, "../bin")} {
		m.env = environ.Set(m.env, "PATH", dir+":"+path)
		user, run := m.atTerminal("ua", "run", "--allow", "write", "--", "sh", "-c", `$SHELL -c "rm '<b>'"`)
		user.Expect("\a")
		user.Expect("ua: refused")
		m.wait(run)
	}
	var text []byte
	m.until("it notifies", func() bool { text, _ = os.ReadFile(m.home + "/notified"); return text != nil })
	equal(t, "the notification", string(text), "--app-name=ua\n--\nsh needs an approval: run ua approve\nrm &#39;&lt;b&gt;&#39;\n")
	if _, err := os.Stat(m.home + "/planted"); err == nil {
		t.Error("a program from the workspace ran on the host")
	}
}

func TestUnderTmuxAQuestionOpensAPopup(t *testing.T) {
	testenv.Need(t, "tmux")
	m := newMachine(t, "TERM=xterm", "LANG=C.UTF-8", "SHELL=/bin/sh")
	m.write("file", "")
	socket := filepath.Join(m.home, "tmux")
	user, _ := m.atTerminal("tmux", "-S", socket, "-f", "/dev/null", "new-session", `ua run --allow write -- sh -c '$SHELL -c "rm file"; echo "status:$?"; sleep 60'`)
	defer func() { m.run(m.command("tmux", "-S", socket, "kill-server")) }()
	user.Expect("quit:")
	user.Type("y")
	user.Expect("status:0")
	equal(t, "files", m.files(), "")
}

func TestTheToolKeepsItsTerminal(t *testing.T) {
	testenv.Need(t, "bash")
	m := newMachine(t, "PS1=host$ ", "UA_ALLOW=write")
	m.write("tool", `#!/bin/sh
trap 'echo caught' INT
stty size < /dev/tty; $SHELL -c 'echo command'; echo ready
while :; do read line && { [ "$line" = end ] && exit 5; echo "<$line>"; }; done
`)
	user, _ := m.atTerminal("bash", "--norc", "--noprofile", "-i")
	user.Expect("host$ ")
	user.Type("ua run -- ./tool\r")
	user.Expect("24 80")
	user.Expect("command")
	user.Expect("ready") // until then the keys are the command's
	user.Type("one\r")
	user.Expect("<one>")
	user.Type("\x03")
	user.Expect("caught")
	user.Type("\x1a")
	user.Expect("Stopped")
	user.Expect("host$ ")
	user.Type("fg; echo status $?\r")
	user.Expect("./tool")
	user.Type("two\r")
	user.Expect("<two>")
	user.Type("end\r")
	user.Expect("status 5")
}
