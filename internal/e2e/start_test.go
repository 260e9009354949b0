package e2e

import (
	"fmt"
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
	if weaker() {
		return // there it starts afterwards
	}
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

func TestACallThatJoinsAJailStartsNoKeeper(t *testing.T) {
	testenv.Need(t, "strace")
	m := newMachine(t)
	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	traced := func() result {
		return m.run(m.command("strace", "-f", "-b", "execve", "-qq", "-e", "signal=none", "-e", "trace=clone,clone3", filepath.Join(binDir, "ua"), "-c", "true"))
	}
	m.expect("alone", traced(), 0, "CLONE_NEWUSER")
	m.expect("a job", m.run(m.command("ua", "-c", "sleep 50 >/dev/null 2>&1 &")), 0)
	defer m.ua("jobs stop --all", 0)
	m.expect("joined", traced(), 0, "!CLONE_NEWUSER")
}

func TestAJailThatIsGivenUpSaysOnlyWhy(t *testing.T) {
	m := newMachine(t)
	m.write("../home/.ssh/key", "")
	for range 40 {
		cmd := m.command("ua", "sh", "-c", "true")
		cmd.Dir = m.home + "/.ssh"
		m.expect("a hidden workspace", m.run(cmd), 125, "refusing to work in", "!has gone")
	}
}

func TestAQuotaOfOneJailIsEnough(t *testing.T) {
	m := newMachine(t)
	// The quota is that of a namespace of the test's own, which the second one counts against.
	m.expect("a call", m.run(m.command("unshare", "-Ur", "sh", "-ec", `echo 2 > /proc/sys/user/max_user_namespaces
		exec unshare -U --map-user=1000 --map-group=1000 "$0" --allow write -c 'touch x; cat /proc/1/cmdline'`, filepath.Join(binDir, "ua"))), 0, jail.KeeperName)
}

func TestTooFewDescriptorsGiveAnError(t *testing.T) {
	m := newMachine(t)
	for limit := 12; limit < 36; limit++ {
		got := m.run(m.command("sh", "-c", fmt.Sprintf(`ulimit -n %d; exec "$0" -c 'echo ran'`, limit), filepath.Join(binDir, "ua")))
		if strings.Contains(got.stderr, "goroutine") || got.stdout != "ran\n" && !strings.HasPrefix(got.stderr, "ua: ") {
			t.Errorf("with %d: %+v", limit, got)
		}
	}
}
