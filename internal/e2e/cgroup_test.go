package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// lacks skips a test, except on a machine that was set up for these.
func (m *machine) lacks(what string) {
	m.t.Helper()
	if os.Getenv("UA_TEST_CGROUP") == "required" {
		m.t.Fatalf("missing: %s", what)
	}
	m.t.Skipf("missing: %s; scripts/oldkernel.sh runs this test", what)
}

func (m *machine) needCgroup(limits ...string) map[string][]string {
	m.t.Helper()
	held := m.limitsInForce()
	for _, limit := range limits {
		if !slices.Contains(held[limit], "cgroup") {
			m.lacks("a delegated cgroup v2 for the " + limit + " limit")
		}
	}
	return held
}

func contents(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

// cgroupOf waits until a command is in the jail's cgroup, and returns its directory.
func (m *machine) cgroupOf(command string) (dir string) {
	m.t.Helper()
	m.until(command+" is in the cgroup", func() bool {
		for _, pid := range m.processes(command) {
			_, path, _ := strings.Cut(contents(fmt.Sprintf("/proc/%d/cgroup", pid)), "0::")
			dir = "/sys/fs/cgroup" + path
		}
		return strings.HasPrefix(filepath.Base(dir), "ua-")
	})
	return dir
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// uncounted takes a probe's step while the supervisor is stopped, so that only
// the kernel can hold it. Lift names a file of the cgroup to set to "max" first.
func (m *machine) uncounted(step, lift string) result {
	m.t.Helper()
	m.must(os.RemoveAll(filepath.Join(m.ws, "signs")))
	m.write("signs/.keep", "")
	var stdout, stderr bytes.Buffer
	// Go preempts with a signal, which would wait for the supervisor.
	call := m.command("ua", "sh", "-c", "GODEBUG=asyncpreemptoff=1 as-build probe use touch=signs/ready await=signs/go "+step+" 2> /dev/null || echo failed")
	call.Stdout, call.Stderr, call.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setpgid: true}
	m.must(call.Start())
	m.until("the probe is ready", func() bool {
		_, err := os.Stat(filepath.Join(m.ws, "signs/ready"))
		return err == nil
	})
	dir := m.cgroupOf("probe use")
	if lift != "" {
		m.must(os.WriteFile(filepath.Join(dir, lift), []byte("max"), 0))
	}
	m.must(call.Process.Signal(syscall.SIGSTOP))
	var stopped unix.Siginfo
	m.must(unix.Waitid(unix.P_PID, call.Process.Pid, &stopped, unix.WSTOPPED, nil))
	m.write("signs/go", "")
	m.until("the probe has ended", func() bool { return strings.Contains(contents(dir, "cgroup.events"), "populated 0") })
	m.must(call.Process.Signal(syscall.SIGCONT))
	status := m.wait(call)
	return result{stdout.String(), stderr.String(), status}
}

func TestACgroupHoldsMemoryAndKeepsItOutOfSwap(t *testing.T) {
	m := limitedMachine(t, "max_memory_mb = 60")
	m.needCgroup("memory")
	got := m.uncounted("memory=90", "")
	equal(t, "output", got.stdout, "failed\n")
	m.met(got.stderr, "sandbox.max_memory_mb", 60)
	equal(t, "with the cgroup's limit lifted", m.uncounted("memory=90", "memory.max"), result{stdout: "ok\n"})
	if !strings.Contains(contents("/proc/swaps"), "\n") {
		m.lacks("swap")
	}
	equal(t, "with swap allowed", m.uncounted("memory=90", "memory.swap.max"), result{stdout: "ok\n"})
}

func TestACgroupRefusesTasks(t *testing.T) {
	m := limitedMachine(t, "max_pids = 30")
	m.needCgroup("process")
	got := m.uncounted("threads=40", "")
	equal(t, "output", got.stdout, "failed\n")
	m.met(got.stderr, "sandbox.max_pids", 30)
	equal(t, "with the cgroup's limit lifted", m.uncounted("threads=40", "pids.max"), result{stdout: "ok\n"})
}

// At its rate, the held command would need longer than any command here may live.
func TestACgroupSlowsTheDisk(t *testing.T) {
	for way, operands := range map[string]string{"rbps": "if=data iflag=direct of=/dev/null", "wbps": "if=/dev/zero of=data oflag=direct conv=notrunc"} {
		t.Run(way, func(t *testing.T) {
			m := limitedMachine(t, "max_disk_mb_per_sec = 1")
			m.needCgroup("disk")
			var fs unix.Statfs_t
			if m.must(unix.Statfs(m.ws, &fs)); fs.Type != unix.EXT4_SUPER_MAGIC && fs.Type != unix.XFS_SUPER_MAGIC {
				m.lacks("a temporary directory on ext4 or XFS")
			}
			const dd = "dd status=none bs=1M count=64 "
			equal(t, "making the file", m.run(m.command("sh", "-c", dd+"if=/dev/zero of=data oflag=direct")), result{})
			held := m.start("ua", "sh", "-c", "as-build "+dd+operands)
			dir := m.cgroupOf(dd)

			m.configure("sandbox.max_disk_mb_per_sec = 0")
			equal(t, "a later one with the limit off", m.shell("as-build "+dd+operands), result{})
			equal(t, "held commands still at work", len(m.processes(dd)), 1)

			for line := range strings.Lines(contents(dir, "io.max")) {
				m.must(os.WriteFile(filepath.Join(dir, "io.max"), []byte(strings.Fields(line)[0]+" "+way+"=max"), 0))
			}
			equal(t, "its status once the rate is lifted", m.wait(held), 0)
		})
	}
}

func TestADelegatedCgroupHoldsTheCommandsAlone(t *testing.T) {
	m := limitedMachine(t, "max_memory_mb = 100\nmax_pids = 30\nmax_disk_mb_per_sec = 7")
	held := m.needCgroup("memory", "process")
	const enrolled = `until grep -q /ua- /proc/self/cgroup; do sleep 0.05; done; `
	call := m.start("ua", "sh", "-c", `as-build sh -c '`+enrolled+`cat /proc/self/cgroup > own; cat /proc/1/cgroup /proc/$PPID/cgroup > ours; probe use touch=ready await=done'`)
	m.until("the command is in the cgroup", func() bool { return strings.Contains(m.files(), "ready") })
	_, path, _ := strings.Cut(contents(m.ws, "own"), "0::")
	dir := "/sys/fs/cgroup" + path
	equal(t, "the keeper or the worker is in it", strings.Contains(contents(m.ws, "ours"), path), false)
	equal(t, "memory and tasks", contents(dir, "memory.max")+" "+contents(dir, "pids.max"), "104857600 31")
	equal(t, "swap", strings.Trim(contents(dir, "memory.swap.max"), "0"), "")
	equal(t, "a rate", strings.Contains(contents(dir, "io.max"), "rbps=7340032 wbps=7340032"), len(held["disk"]) > 0)
	m.write("done", "")
	equal(t, "status", m.wait(call), 0)
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("%s is left", dir)
	}

	// No count sees a file in memory that has no name and is not mapped.
	script := `as-build sh -c '` + enrolled + `probe use nameless=150' || echo failed`
	got := m.shell(script)
	equal(t, "output", got.stdout, "failed\n")
	m.met(got.stderr, "sandbox.max_memory_mb", 100)
	m.configure("sandbox.max_memory_mb = 0")
	equal(t, "with the limit off", m.shell(script), result{stdout: "ok\n"})
}
