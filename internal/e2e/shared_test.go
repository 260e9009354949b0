package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func (m *machine) until(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// processes returns the ids of the live ones whose command line begins with
// prefix and that have this machine's home.
func (m *machine) processes(prefix string) (pids []int) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		args, _ := os.ReadFile(dir + "/cmdline")
		env, _ := os.ReadFile(dir + "/environ")
		if strings.HasPrefix(strings.ReplaceAll(string(args), "\x00", " "), prefix) && bytes.Contains(env, []byte("HOME="+m.home+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (m *machine) awaitCount(prefix string, n int) {
	m.t.Helper()
	m.until(fmt.Sprintf("%d processes are %q", n, prefix), func() bool { return len(m.processes(prefix)) == n })
}

// start starts a command in a process group of its own.
func (m *machine) start(name string, args ...string) *exec.Cmd {
	m.t.Helper()
	cmd := m.command(name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	return cmd
}

func (m *machine) kill(pid int) {
	m.t.Helper()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) checkHundredCalls() {
	m.t.Helper()
	for _, kind := range []string{"proposed", "approved", "executed"} {
		var commands []string
		for _, e := range m.logged(kind) {
			if strings.HasPrefix(e.Command, "echo ") {
				commands = append(commands, e.Command)
			}
		}
		slices.Sort(commands)
		equal(m.t, kind+" lines", len(commands), 100)
		equal(m.t, "different "+kind+" lines", len(slices.Compact(commands)), 100)
	}
}

func TestAHundredParallelCallsUnderRun(t *testing.T) {
	m := newMachine(t)
	m.write("tool", "#!/bin/sh\nmkdir out\nfor i in $(seq 100); do { $SHELL -c \"echo $i | as-build cat\"; echo $?; } > out/$i 2>&1 & done\nwait\n")
	got := m.run(m.command("ua", "run", "--", "./tool"))
	if !strings.Contains(got.stderr, "100 commands ran (100 build_test), 0 refused") {
		t.Errorf("the summary: %s", got.stderr)
	}
	for i := 1; i <= 100; i++ {
		out, _ := os.ReadFile(filepath.Join(m.ws, "out", strconv.Itoa(i)))
		equal(t, "output and status", string(out), fmt.Sprintf("%d\n0\n", i))
	}
	m.checkHundredCalls()
}

func TestAHundredParallelBareCalls(t *testing.T) {
	m := newMachine(t)
	if weaker() { // which is said once
		m.outside("ua sh -c : && rm " + data + "audit.jsonl*")
	}
	var calls sync.WaitGroup
	for i := range 100 {
		cmd := m.command("ua", "--workspace", m.ws, "-c", fmt.Sprintf("echo %d | as-build cat", i))
		calls.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil || string(out) != fmt.Sprintln(i) {
				t.Errorf("call %d: %q, %v", i, out, err)
			}
		})
	}
	calls.Wait()
	m.checkHundredCalls()
	m.awaitCount("ua-supervisor", 0)
}

// escapes leaves a detached process, and a bounded chain of ones that each fork and exit.
const escapes = `as-build sh -c '(setsid sleep 611 &); hop() { [ $1 -lt 20000 ] && { echo $1 > hops; hop $(($1 + 1)) & exit; }; }; hop 0' ; sleep 612`

func (m *machine) checkOnlyThatCallEnded() {
	m.t.Helper()
	m.awaitCount("sleep 611", 0)
	m.awaitCount("sleep 612", 0)
	m.until("the call is no job", func() bool { return !strings.Contains(m.run(m.command("ua", "jobs")).stdout, "as-build") })
	hops := func() string { text, _ := os.ReadFile(filepath.Join(m.ws, "hops")); return string(text) }
	before := hops()
	time.Sleep(100 * time.Millisecond)
	equal(m.t, "the chain's count afterwards", hops(), before)
	equal(m.t, "the other call's servers", len(m.processes("sleep 610")), 1)
}

func TestKillingABareCallEndsItsProcessesAndNoOthers(t *testing.T) {
	m := newMachine(t)
	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	m.run(m.command("ua", "-c", "sleep 610 &"))
	call := m.start("ua", "-c", escapes)
	m.awaitCount("sleep 611", 1)
	m.awaitCount("sleep 612", 1)
	m.kill(-call.Process.Pid)
	m.wait(call)
	m.checkOnlyThatCallEnded()

	m.run(m.command("ua", "jobs", "stop", "--all"))
	m.awaitCount("", 0)
}

func TestKillingACallUnderRunEndsItsProcessesAndNoOthers(t *testing.T) {
	m := newMachine(t, "SCRIPT="+escapes)
	run := m.start("ua", "run", "--", "sh", "-c", `printf %s $SHELL > shell; $SHELL -c "sleep 610 &"; $SHELL -c "$SCRIPT"; sleep 613`)
	m.awaitCount("sleep 611", 1)
	m.awaitCount("sleep 612", 1)
	shell, _ := os.ReadFile(filepath.Join(m.ws, "shell"))
	m.kill(m.processes(string(shell) + " -c as-build")[0])
	m.checkOnlyThatCallEnded()

	// A crash of the supervisor takes the tool and the jobs with it, and blocks nothing.
	m.kill(run.Process.Pid)
	m.wait(run)
	m.awaitCount("", 0)
	equal(t, "jobs", m.run(m.command("ua", "jobs")), result{})
	equal(t, "the next run", m.run(m.command("ua", "run", "--", "sh", "-c", "$SHELL -c 'echo on'")).stdout, "on\n")
}

func TestACrashedSupervisorBlocksNoBareCall(t *testing.T) {
	m := newMachine(t)
	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	m.run(m.command("ua", "-c", "sleep 610 &"))
	m.awaitCount("sleep 610", 1)
	m.kill(m.processes("ua-supervisor")[0])
	m.awaitCount("", 0)
	for _, script := range []string{"echo on", "as-build echo on"} {
		equal(t, script, m.run(m.command("ua", "-c", script)), result{stdout: "on\n"})
	}
	m.awaitCount("", 0)
}
