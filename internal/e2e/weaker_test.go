package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

// confineVariable names the container that a test run imitates. On an island it counts once that is built.
const confineVariable = "UA_TEST_CONFINE"

// runConfined is a probe: KIND PROGRAM ARG...
func runConfined(args []string) error {
	if err := confine(args[0]); err != nil {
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

func TestInDockerUnderTmp(t *testing.T) { inContainer(t, "docker", "^TestCLI$", "TMPDIR=/tmp") }

func TestOnUbuntuWithLandlock2(t *testing.T) {
	inContainer(t, "ubuntu", "^TestJailOnLandlock2$", outsideTmp)
}

func TestNetworkInDocker(t *testing.T) {
	if os.Getenv(binVariable) == "" { // on an island it runs as an ordinary user anyway
		t.Parallel()
		runOnIsland(t, "TestNetwork", confineVariable+"=docker")
	}
}

const weakerTests = "TestAHundredParallelBareCalls|TestKillingABareCallEndsItsProcessesAndNoOthers|TestACrashedSupervisorBlocksNoBareCall|" +
	"TestATimeoutEndsAllOfACallAndNoOthers|TestALimitEndsItsCommandAndNotTheShell|" +
	"TestProcessesTalkToEachOther|TestTheHostsSocketsAreClosedUnlessGranted|TestTheJailHasItsOwnTerminal|TestKeysAndResizing|TestHangUpEndsTheJail|" +
	"TestSuspendAndResume|TestAModelFixesAFailingTestWithOneQuestion"

func TestWeaker(t *testing.T) {
	if weaker() {
		runScripts(t, "weaker")
	}
}

func TestBesideAnotherListener(t *testing.T) {
	if !weaker() {
		runScripts(t, "listener")
	}
}

func weaker() bool { return os.Getenv(confineVariable) != "" }

// confine puts this process under a filter:
//
//	docker    as Docker's default: no namespace, no unshare at all, no pidfd_getfd
//	ubuntu    as AppArmor there: a namespace can be made, and nothing mounted in it
//	host      none, on a machine that blocks namespaces itself
//	listener  as a runtime that intercepts system calls
func confine(kind string) error {
	const load, equals, hasBits, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	refuse := unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	program := []unix.SockFilter{{Code: load}}
	for _, call := range map[string][]uint32{
		"docker": {unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_PIDFD_GETFD, unix.SYS_KCMP}, "ubuntu": {unix.SYS_MOUNT},
	}[kind] {
		program = append(program, unix.SockFilter{Code: equals, K: call, Jf: 1}, refuse)
	}
	if kind == "docker" {
		const firstArg = 16
		program = append(program, unix.SockFilter{Code: equals, K: unix.SYS_CLONE, Jf: 3}, unix.SockFilter{Code: load, K: firstArg}, unix.SockFilter{Code: hasBits, K: unix.CLONE_NEWUSER, Jf: 1}, refuse)
	}
	program = append(program, unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ALLOW})
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH)
	if kind == "listener" {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return errno
	} else if kind == "listener" { // it counts only while it is open
		_, err := unix.FcntlInt(listener, unix.F_SETFD, 0)
		return err
	}
	return nil
}
