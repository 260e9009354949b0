package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unixagent/ua/internal/testenv"
	"github.com/unixagent/ua/jail"
)

func TestTheOtherProcessesStartBeforeThePackagesThatTheyDoNotNeed(t *testing.T) {
	m := newMachine(t, "GODEBUG=inittrace=1")
	const sdk = "init github.com/anthropics/anthropic-sdk-go/v2 @"
	whole := m.ua("--version", 0, sdk, "init unicode @").stderr
	if before, _, _ := strings.Cut(whole, "init unicode @"); !strings.Contains(before, "/headstart/atinit @") {
		t.Errorf("the keeper starts late:\n%s", whole)
	}
	worker := m.command("ua")
	worker.Args[0] = jail.WorkerName
	m.expect("a worker", m.run(worker), 125, "only ua itself starts a worker", "!"+sdk)
}

// checkLoneWorker tries the interpreter's own reach, which no command's grant narrows.
func (m *machine) checkLoneWorker(ua string) {
	m.t.Helper()
	m.write("../home/private/note", "decoy\n")
	m.write("shown", "text\n")
	const script = `read -r a < shown; echo "$a" ~/private/* /; read -r b < ~/private/note; echo "[$b]"`
	m.expect("outside", m.run(m.command("bash", "-c", script)), 0, "text", "private/note /", "[decoy]")
	m.expect("inside", m.run(m.command(ua, "sh", "-c", script)), 0, "text", "private/* /", "[]", "!decoy")
	m.expect("a grant", m.run(m.command(ua, "sh", "--allow", "write", "-c", "as-read touch no; touch yes; ls")), 0, "Read-only", "yes", "!no\n")
	m.expect("its name", m.run(m.command(ua, "sh", "-c", `echo "$BASH"; cat /proc/$$/comm`)), 0, ua+"\n"+jail.WorkerName)
}

func TestAWorkerThatStartsAheadEndsUpInTheJail(t *testing.T) {
	newMachine(t).checkLoneWorker(filepath.Join(binDir, "ua"))
}

func TestAWorkerThatNeedsALoaderStartsInTheFinishedJail(t *testing.T) {
	if os.Getenv(binVariable)+os.Getenv("UA_TEST_BUILT") != "" {
		return // this run has no source
	}
	testenv.Need(t, "gcc", "ldd")
	m := newMachine(t)
	ua := filepath.Join(m.home, "../bin/ua")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", ua, "../..")
	build.Env = append(build.Environ(), "CGO_ENABLED=1")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m.expect("the build", m.run(m.command("ldd", ua)), 0, "libc.so")
	m.checkLoneWorker(ua)
}

func TestADeniedPathThatBecomesALinkHidesItsTarget(t *testing.T) {
	m := newMachine(t)
	m.outside("echo decoy > shown; mkdir ~/many; cd ~/many; touch a b c d")
	m.configure(`sandbox.denied_paths = ["~/many/a", "~/many/b", "~/many/c", "~/many/d", "~/many/e"]`)
	m.until("the directory is known to hold no link", func() bool {
		m.sh("", "cat shown", 0, "decoy")
		time.Sleep(200 * time.Millisecond)
		stamps, _ := filepath.Glob(m.state() + "/linkless")
		return len(stamps) == 1
	})
	m.outside(`ln -s "$PWD/shown" ~/many/e`)
	m.sh("", "cat shown", failure, "!decoy")
}
