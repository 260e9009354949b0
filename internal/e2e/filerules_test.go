package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

func TestFileRules(t *testing.T) { runScripts(t, "filerules") }

// nodeVariable names a FUSE device that belongs to the test, and that its mount namespace shows as /dev/fuse.
const nodeVariable = "UA_TEST_FUSE_NODE"

// TestFUSE needs the device, which some machines open only to root. So root runs
// it again as an ordinary user who has one, in the place of TestAsOrdinaryUser.
func TestFUSE(t *testing.T) {
	node := os.Getenv(nodeVariable)
	if os.Getenv(binVariable) != "" && node == "" {
		return
	} else if err := unix.Access("/dev/fuse", unix.R_OK|unix.W_OK); err != nil {
		testenv.Skip(t, "access to /dev/fuse")
	}
	if node != "" { // alone, since it takes the device away
		t.Run("late device", func(t *testing.T) { testLateDevice(t, node) })
	}
	t.Run("scripts", func(t *testing.T) { runScripts(t, "fuse") })
	t.Run("answers", testFileAnswers)
	t.Run("beside a question", testBesideAFileQuestion)
	t.Run("killed while asking", testKilledWhileAsking)
	t.Run("server ends", testServerEnds)
	if os.Getuid() == 0 {
		t.Run("ordinary", rerunWithOwnDevice)
	}
}

func rerunWithOwnDevice(t *testing.T) {
	const nobody = 65534
	dir := filepath.Join(binDir, "fuse")
	node := filepath.Join(dir, "dev", "fuse")
	defer os.RemoveAll(dir)
	if err := errors.Join(os.CopyFS(filepath.Join(dir, "testdata", "fuse"), os.DirFS("testdata/fuse")), os.Mkdir(filepath.Dir(node), 0o755)); err != nil {
		t.Fatal(err)
	}
	_, pattern, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/ordinary")
	cmd := rerun(t, "e2e.test", "^TestFUSE$"+pattern, "TMPDIR=/tmp", nodeVariable+"="+node, "UA_LANDLOCK_ABI=2")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the namespace ends with it
		for _, step := range []func() error{
			func() error { return unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS) },
			func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
			func() error { return unix.Mount("tmpfs", filepath.Dir(node), "tmpfs", 0, "mode=755") },
			func() error { return unix.Mknod(node, unix.S_IFCHR|0o600, int(unix.Mkdev(10, 229))) },
			func() error { return unix.Chown(node, nobody, nobody) },
			func() error { return unix.Mount(node, "/dev/fuse", "", unix.MS_BIND, "") },
		} {
			if err := step(); err != nil {
				done <- fmt.Errorf("making a device of the test's own: %w", err)
				return
			}
		}
		out, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%w\n%s", err, out)
		}
		done <- err
	}()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func testLateDevice(t *testing.T, node string) {
	m := newSerialMachine(t)
	if err := os.Chmod(node, 0); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.Chmod(node, 0o600) }() // the other tests show a failure
	marker, enable := filepath.Join(m.home, "ready"), fmt.Sprintf("enable_command = ['/bin/chmod', '600', %q]\n", node)
	try := func(config string, status int, said string) {
		t.Helper()
		m.configure("[fuse]\nenabled = true\n" + config)
		if got := m.run(m.command("ua", "sh", "-c", "stat -f -c %T .")); got.status != status || !strings.Contains(got.stdout+got.stderr, said) {
			t.Errorf("with %q: %+v, want status %d and %q", config, got, status, said)
		}
	}
	try(enable, 0, "")
	equal(t, "the device is closed while no rule needs it", unix.Access(node, unix.R_OK), error(unix.EACCES))

	m.addRules("[[file]]\npath = '*.pem'\naction = 'deny'\n")
	m.write("enable", "#!/bin/sh\nchmod 600 "+node)
	try("", 125, "/dev/fuse cannot be opened")
	try("enable_command = ['/bin/sh', '-c', 'echo no module; exit 3']", 125, "(exit status 3): no module")
	try(fmt.Sprintf("enable_command = [%q]", m.ws+"/enable"), 125, "a jailed command could have changed")
	try(enable+"marker_file = '~/ready'", 125, "runs only once "+marker+" exists")
	m.write("../home/ready", "")
	try(enable+"marker_file = '~/ready'", 0, "fuse")
}

func askingMachine(t *testing.T) *machine {
	m := newMachine(t)
	m.configure("fuse.enabled = true\napproval.allow = ['write']\n")
	m.addRules("[[file]]\npath = '*.csv'\naction = 'ask'\n")
	m.write("old.csv", "rows\n")
	return m
}

func testFileAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		script, keys string
		status       int
		files        string
		refusals     int
	}{
		"one yes for a file":   {script: "as-write sh -c 'echo a > new.csv; cat new.csv; chmod 600 new.csv; echo b >> new.csv'", keys: "y", files: "new.csv old.csv"},
		"one no for a file":    {script: "touch new.csv new.csv new.csv", keys: "n", status: 1, files: "old.csv", refusals: 1},
		"each file is asked":   {script: "touch a.csv b.csv", keys: "ny", status: 1, files: "b.csv old.csv", refusals: 1},
		"each command is":      {script: "cat old.csv; cat old.csv", keys: "yn", status: 1, files: "old.csv", refusals: 1},
		"quit asks no more":    {script: "touch a.csv b.csv c", keys: "q", status: 1, files: "c old.csv", refusals: 2},
		"a redirection":        {script: "echo a > new.csv; read line < new.csv", keys: "y", files: "new.csv old.csv"},
		"a rename out of rule": {script: "as-write mv old.csv plain", keys: "n", status: 1, files: "old.csv", refusals: 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := askingMachine(t)
			user, cmd := m.atTerminal("ua", "sh", "-c", c.script)
			for _, key := range c.keys {
				user.Expect("is about to")
				user.Expect(singleQuestion)
				user.Type(string(key))
			}
			equal(t, "status", m.wait(cmd), c.status)
			equal(t, "files", m.files(), c.files)
			equal(t, "refusals in the log", len(m.logged("violation")), c.refusals)
		})
	}
}

// The kernel keeps the directory locked during the first question. The second
// command's verdict, grant and question all look there, and the pipe has ua stop the jail.
func testBesideAFileQuestion(t *testing.T) {
	m := askingMachine(t)
	m.write("sub/doomed", "")
	m.write("CLAUDE.md", "")
	user, _ := m.atTerminal("sh", "-c", `PATH=$PWD/bin:$PATH ua sh -c 'as-build touch a.csv & as-build touch b.csv & eval "$(echo mr | rev) sub/doomed"; wait; echo fini""shed' | cat`)
	for range 3 {
		user.Expect(singleQuestion)
		user.Type("y")
	}
	user.Expect("finished")
	equal(t, "files", m.files(), "CLAUDE.md a.csv b.csv old.csv sub")
}

func testKilledWhileAsking(t *testing.T) {
	m := askingMachine(t)
	user, cmd := m.atTerminal("ua", "sh", "-c", "as-read sh -c 'cat old.csv & sleep 1; kill -9 $!; wait $!'")
	user.Expect(singleQuestion)
	equal(t, "status", m.wait(cmd), 128+int(syscall.SIGKILL))
}

// awaitEnd returns when a process has closed all of its files.
func awaitEnd(t *testing.T, pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 30_000)
	}
}

func testServerEnds(t *testing.T) {
	m := askingMachine(t)
	m.write("plain", "shown\n")
	user, cmd := m.atTerminal("ua", "sh", "-c", "cat plain; read go; cat old.csv")
	user.Expect("shown")
	tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
	var killed int
	for _, task := range tasks {
		children, _ := os.ReadFile(task)
		for child := range strings.FieldsSeq(string(children)) {
			var pid int
			if status, _ := os.ReadFile("/proc/" + child + "/status"); strings.HasPrefix(string(status), "Name:\tua-companion") {
				_, _ = fmt.Sscan(child, &pid)
				if killed++; pid <= 0 || unix.Kill(pid, unix.SIGKILL) != nil || !strings.Contains(string(status), "CapPrm:\t0000000000000000") {
					t.Errorf("the server could not be killed, or has capabilities:\n%s", status)
				}
				awaitEnd(t, pid)
			}
		}
	}
	equal(t, "servers", killed, 1)
	user.Type("\r")
	user.Expect("ua-companion, which serves the workspace for the file rules, has ended")
	equal(t, "status", m.wait(cmd), 125)
}
