package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

// confineVariable names the container that a test run imitates. On an island it counts once that is built.
const confineVariable = "UA_TEST_CONFINE"

// runConfined is a probe: KIND PROGRAM ARG...
func runConfined(args []string) error {
	if err := testenv.Confine(args[0]); err != nil {
		return err
	}
	return syscall.Exec("/usr/bin/env", append([]string{"env"}, args[1:]...), os.Environ())
}

// inContainer runs tests again without user namespaces. Those that signal all, or write to /tmp,
// then have only ua between them and the machine, so they get processes and a /tmp of their own.
func inContainer(t *testing.T, kind, pattern string, env ...string) {
	if weaker() {
		return
	}
	t.Parallel()
	testenv.Need(t, "unshare", "setpriv", "mount", "ip")
	const setUp = `exec 3<"$UA_TEST_BIN" && mount -t tmpfs tmp /tmp && mount -t tmpfs shm /dev/shm && mkdir -p "$UA_TEST_BIN" &&
		mount --no-canonicalize --bind /proc/self/fd/3 "$UA_TEST_BIN" && exec 3<&- && ip link set lo up &&
		setpriv --inh-caps=-all --ambient-caps=-all bash -c 'exec -a e2e.test "$@"' - "$@"; exit $?`
	cmd := rerun(t, "unshare", pattern, append(env, confineVariable+"="+kind)...)
	cmd.Args = slices.Concat(strings.Fields("unshare --user --map-current-user --keep-caps --pid --mount --ipc --net --fork --kill-child --mount-proc sh -c"), []string{setUp, "-", cmd.Path}, cmd.Args[1:])
	cmd.Path, _ = exec.LookPath("unshare")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// outsideTmp puts the tests' homes where a jail without namespaces shares nothing.
const outsideTmp = "TMPDIR=/var/tmp"

func TestInDocker(t *testing.T) {
	inContainer(t, "docker", "^(TestJail|TestWork|TestUndo|TestWeaker|"+weakerTests+")$", outsideTmp)
}

func TestToolchainsInDocker(t *testing.T) {
	inContainer(t, "docker", "^(TestToolchainsInTheHome|TestTheHostsDownloadsNeverChange|TestRuntimesThatReserveMuchRunUnderTheDefaults)$", outsideTmp)
}

func TestInDockerUnderTmp(t *testing.T) { inContainer(t, "docker", "^TestCLI$", "TMPDIR=/tmp") }

func TestOnUbuntuWithLandlock2(t *testing.T) {
	inContainer(t, "ubuntu", "^TestJailOnLandlock2$", outsideTmp)
}

// Docker's filter has the supervisor make a tool's sockets, below Landlock ABI 9.
func TestRunInDocker(t *testing.T) {
	inContainer(t, "docker", "^(TestRun|TestWeakerRun|TestWeakerRunOnLandlock2|"+weakerRunTests+")$", outsideTmp)
}

func TestRunOnUbuntu(t *testing.T) {
	inContainer(t, "ubuntu", "^(TestRunOnLandlock2|TestWeakerRunOnLandlock2|TestTheToolKeepsItsTerminal|TestAToolThatSuspendsItsGroupResumes)$", outsideTmp)
}

const weakerRunTests = "TestAHundredParallelCallsUnderRun|TestKillingACallUnderRunEndsItsProcessesAndNoOthers|TestTheToolKeepsItsTerminal|TestTheEndOfARunSparesTheUsersJobs|" +
	"TestTheToolHoldsAStandIn|TestNoSecretPassesTheGateway|TestABudgetStopsARun|TestLimitsHoldUnderEveryFrontEnd|" +
	"TestServerFilesystemIsHeldByItsJail|TestAServerGetsOnlyItsOwnGrants|TestAServerUnderRunGetsAJailOfItsOwn|TestAServerThatCannotStartSaysWhy"

func TestNetworkInDocker(t *testing.T) {
	if os.Getenv(binVariable) == "" { // on an island it runs as an ordinary user anyway
		t.Parallel()
		runOnIsland(t, "TestNetwork", confineVariable+"=docker")
	}
}

const weakerTests = "TestAHundredParallelBareCalls|TestKillingABareCallEndsItsProcessesAndNoOthers|TestACrashedSupervisorBlocksNoBareCall|" +
	"TestATimeoutEndsAllOfACallAndNoOthers|TestALimitEndsItsCommandAndNotTheShell|" +
	"TestProcessesTalkToEachOther|TestTheHostsSocketsAreClosedUnlessGranted|TestTheJailHasItsOwnTerminal|TestKeysAndResizing|TestHangUpEndsTheJail|" +
	"TestBinaryDataPassesThrough|TestAQuestionShowsWhatRuns|TestSuspendAndResume|TestAModelFixesAFailingTestWithOneQuestion"

func TestWeaker(t *testing.T) {
	if weaker() {
		runScripts(t, "weaker")
	}
}

func TestWeakerRun(t *testing.T) {
	if weaker() {
		runScripts(t, "weakerrun")
	}
}

func TestWeakerRunOnLandlock2(t *testing.T) {
	if weaker() {
		runScripts(t, "weakerrun", "UA_LANDLOCK_ABI=2")
	}
}

// On a terminal a tool is in the user's session, where it can join any process group.
func TestTheEndOfARunSparesTheUsersJobs(t *testing.T) {
	testenv.Need(t, "bash", "/usr/bin/python3")
	m := newMachine(t, "PS1=host$ ", "UA_ALLOW=write")
	m.write("tool", `#!/usr/bin/python3
import subprocess, sys
subprocess.Popen(["sleep", "621"])
try:
    subprocess.Popen(["sleep", "622"], process_group=int(sys.argv[1]))
except OSError:
    pass
`)
	user, _ := m.atTerminal("bash", "--norc", "--noprofile", "-i")
	user.Expect("host$ ")
	user.Type("sleep 620 & ua run -- ./tool $! | { cat; sleep 0.1; echo piped$?; }\r")
	user.Expect("piped0")
	m.awaitCount("sleep 621", 0)
	m.awaitCount("sleep 622", 0)
	equal(t, "the user's jobs", len(m.processes("sleep 620")), 1)
	user.Type("kill %1\r")
	m.awaitCount("sleep 620", 0)
}

// Below Landlock ABI 6 the supervisor sends a tool's signals, and must not stop half way.
func TestAToolThatSuspendsItsGroupResumes(t *testing.T) {
	if !weaker() {
		return
	}
	testenv.Need(t, "bash", "perl")
	m := newMachine(t, "PS1=host$ ", "UA_ALLOW=write", "UA_LANDLOCK_ABI=2")
	m.write("tool", "#!/bin/sh\nfor i in $(seq 20); do sleep 630 & done\nperl -e 'kill TSTP => 0; print qq(resumed\\n)'\n")
	user, _ := m.atTerminal("bash", "--norc", "--noprofile", "-i")
	user.Expect("host$ ")
	user.Type("ua run -- ./tool\r")
	user.Expect("Stopped")
	user.Type("fg\r")
	user.Expect("resumed")
	m.awaitCount("sleep 630", 0)
}

func TestBesideAnotherListener(t *testing.T) {
	if !weaker() {
		runScripts(t, "listener")
	}
}

func weaker() bool { return os.Getenv(confineVariable) != "" }
