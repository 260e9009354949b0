package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

const (
	ctrlC, ctrlZ = "\x03", "\x1a"
	// echoes is a program that answers each line in capitals, once it has said 42.
	echoes = `as-read sh -c 'echo $((6*7)); exec sed -u "s/.*/\U&/"'`
)

func (p *person) says(line, answer string) {
	p.t.Helper()
	p.Type(line + "\r")
	p.Expect(answer)
}

// suspend types Ctrl-Z at echoes. The prompt can come before a program that the
// shell does not wait for has stopped, and that one could still take a key.
func (p *person) suspend() (output string) {
	p.t.Helper()
	p.Type(ctrlZ)
	output = p.prompt()
	p.Until("sed to stop", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", descendant(p.cmd.Process.Pid, "sed")))
		return strings.Contains(string(status), "State:\tT")
	})
	return output
}

func TestSuspendAndResume(t *testing.T) {
	for name, line := range map[string]string{
		"a program":         echoes + "; as-build touch not",
		"a pipeline":        echoes + " | cat | cat",
		"a script for bash": "declare -i n; " + echoes,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			p := m.atPrompt()
			p.start(line)
			p.Expect("42")
			for range 2 {
				p.says("one", "ONE")
				contains(t, p.suspend(), "[1]+  Stopped")
				p.gets("echo $?", "148")
				contains(t, p.enter("jobs"), "[1]+  Stopped")
				p.start("fg")
				p.Expect("sed -u")
			}
			p.says("two", "TWO")
			p.Type("\x04")
			p.prompt()
			p.gets("echo $?; jobs", "0")
			equal(t, "files", m.files(), "")
		})
	}
}

func TestBackgroundJobs(t *testing.T) {
	m := newMachine(t)
	p := m.atPrompt()
	contains(t, p.enter("sleep 100 &"), "[1] ")
	contains(t, p.enter("{ sleep 200; echo not; } &"), "[2]")
	p.gets("jobs", "[1]-  Running                 sleep 100 &\n[2]+  Running                 { sleep 200; echo not; } &")

	// Ctrl-C reaches only the foreground.
	p.start(echoes)
	p.Expect("42")
	p.Type(ctrlC)
	p.prompt()
	p.gets("echo $?; jobs -r | wc -l", "130\n2")

	p.gets("kill %2; wait %2; echo $?", "143")
	p.start("fg %sleep")
	p.Expect("sleep 100")
	p.Type(ctrlC)
	p.prompt()
	p.gets("echo $?; jobs", "130")

	// A job that reads the terminal stops until it is in the foreground.
	p.enter(echoes + ` & until jobs -s | grep -q .; do sleep 0.01; done`)
	p.start("fg")
	p.Expect("sed -u")
	p.says("one", "ONE")
	p.Type(ctrlZ)
	p.prompt()
	contains(t, p.enter("exit"), "There are stopped jobs.")
	p.start("exit 3")
	equal(t, "status", m.wait(p.cmd), 3)
}

func TestBgContinuesAndTheEndIsReported(t *testing.T) {
	m := newMachine(t)
	p := m.atPrompt()
	p.start(`as-read sh -c 'echo $((6*7)); until [ -e go ]; do sleep 0.01 & wait; done; exit 3'`)
	p.Expect("42")
	p.Type(ctrlZ)
	p.prompt()
	contains(t, p.enter("bg"), "[1]+ as-read")
	contains(t, p.enter("as-build touch go; while jobs -r | grep -q .; do sleep 0.01; done"), "[1]+  Exit 3")
	p.gets("jobs", "")
}

func TestWhatCannotBeSuspendedGoesOn(t *testing.T) {
	p := newMachine(t).atPrompt()
	p.start(echoes + ` | while read -r line; do echo "<$line>"; done`)
	p.Expect("<42>")
	p.Type(ctrlZ)
	p.says("one", "<ONE>")
}

func TestASuspendedEditorGetsItsModesBack(t *testing.T) {
	testenv.Need(t, "vim")
	m := newMachine(t, "UA_ALLOW=write")
	m.write("file", "first words\n")
	p := m.atPrompt()
	p.start("vim -u NONE -N -n file")
	p.Expect("first words")
	p.Type(ctrlZ)
	p.Expect("Stopped")
	p.prompt()
	p.start("head -n 1 | tr a-z A-Z")
	p.says("cooked", "COOKED")
	p.prompt()
	p.start("fg")
	p.Expect("first words")
	p.Type("dw:wq\r")
	p.prompt()
	p.gets("cat file", "words")
}

func TestAliases(t *testing.T) {
	m := newMachine(t)
	m.write("../home/.config/unixagent/shellrc", "alias count='seq 3 | wc'\nalias ls='ls -a'\nalias gone='rm'\n")
	p := m.atPrompt()
	p.gets("count -l", "3")
	p.gets("ls | count -l; echo count", "3\ncount")
	p.gets("ls -1", ".\n..")
	p.gets("history 2 | cut -c 8-", "ls -1\nhistory 2 | cut -c 8-")
	// The question shows what runs.
	p.start("gone file")
	contains(t, p.Expect(anyAnswer), "destructive", "rm file")
}

func TestAlwaysHoldsForThatProgramAndClass(t *testing.T) {
	m := newMachine(t)
	p := m.atPrompt()
	p.start("touch a")
	contains(t, p.Expect(anyAnswer), "[a] always")
	p.Type("a")
	p.prompt()
	p.gets("touch b c", "")
	p.start("mkdir d")
	p.Expect(anyAnswer)
	p.Type("n")
	p.prompt()
	equal(t, "files", m.files(), "a b c")
}

func TestStateTravelsThroughBash(t *testing.T) {
	m := newMachine(t)
	m.write("sub/file", "")
	p := m.atPrompt()
	p.enter(`plain="it's" list=(a 'b c'); export gone=1; declare -A map=(["k-1"]=v); f() { echo "f$1"; }; alias hi='echo hello'; shopt -s nullglob`)
	p.gets(`false`, "")
	p.gets(`echo "$? $plain ${list[1]} ${map["k-1"]} $(f 1)" none* 3>&1; cd sub; unset gone; list+=(d); new=$'x\ny'; g() { echo g; }; h() { echo $SECONDS >/dev/null; echo h; }; umask 077`, "1 it's b c v f1")
	p.gets(`echo "${PWD##*/} ${gone-unset} ${#list[@]} ${map["k-1"]} ${#new} $(f 2) $(g)" none*; umask; hi`, "sub unset 3 v 3 f2 g\n0077\nhello")
	equal(t, "hand-overs", len(m.logged("handover")), 1)

	// What only bash can keep sends to bash the lines that depend on it.
	p.gets("h", "h")
	p.gets("declare -i total=1", "")
	p.gets("total+=2; echo $total", "3")
	p.gets("set -x", "")
	p.gets("echo traced", "++ echo traced\ntraced")
	p.start(echoes)
	p.Expect("\n42")
	p.says("one", "ONE")
	p.suspend()
	contains(t, p.enter("jobs"), "Stopped")
	p.gets("wait %1", "")
	p.enter("kill -KILL %1; wait")
	p.enter("set +x")
	before := len(m.logged("handover"))
	p.gets("echo plain", "plain")
	p.gets("echo subtotal totals", "subtotal totals")
	p.gets("echo $_", "totals")
	p.gets("pushd .. | wc -w; pushd .. > /dev/null; dirs | wc -w", "2\n2")
	p.gets("popd > /dev/null; echo ${PWD##*/}", "sub")
	equal(t, "further hand-overs", len(m.logged("handover")), before)

	p.enter("set -u")
	contains(t, p.enter("echo $total $nope exit_code"), "unbound")
	p.start("echo $total; exit 4")
	equal(t, "status", m.wait(p.cmd), 4)
}
