// Package e2e tests the built binary on the real kernel. Every protection is
// shown beside a control: the same action, succeeding outside the jail.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	_ "github.com/unixagent/ua/internal/cli"        // so that a change to ua outdates cached results
	_ "github.com/unixagent/ua/internal/fileserver" // likewise
	"github.com/unixagent/ua/internal/testenv"
)

// binVariable hands the built programs to the run as an ordinary user.
const binVariable = "UA_TEST_BIN"

// binDir holds ua, this test binary under the name probe, and the wrappers.
var binDir = os.Getenv(binVariable)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "probe" {
		os.Exit(probe(os.Args[1], os.Args[2:]))
	}
	if os.Args[0] == "island" {
		panic(settleIsland())
	}
	if weaker() {
		if err := testenv.Confine(os.Getenv(confineVariable)); err != nil {
			panic(err)
		}
	}
	// Otherwise ua would put its questions to whoever runs the tests.
	if tty, err := os.Open("/dev/tty"); err == nil {
		_ = unix.IoctlSetInt(int(tty.Fd()), unix.TIOCNOTTY, 0)
		tty.Close()
	}
	// A run in the background or under nohup ignores these, and so would every program that it starts.
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	if binDir == "" {
		var err error
		if binDir, err = os.MkdirTemp("", "ua-bin"); err == nil {
			defer os.RemoveAll(binDir)
			err = install()
		}
		if err != nil {
			panic(err)
		}
	}
	m.Run()
}

// wrappers run any program under one class, which the policy gives them. They
// stand for a command that was judged wrongly, so that only the kernel is left.
var wrappers = map[string]string{"as-read": "read_only", "as-build": "build_test", "as-write": "write", "as-network": "network"}

// build puts ua and its companion in binDir. Where nothing can be compiled,
// UA_TEST_BUILT names a directory that has them.
func build() error {
	if built := os.Getenv("UA_TEST_BUILT"); built != "" {
		return os.CopyFS(binDir, os.DirFS(built))
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "../..", "../../cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func install() error {
	if err := build(); err != nil {
		return fmt.Errorf("building ua: %w", err)
	}
	self, err := os.ReadFile("/proc/self/exe")
	errs := []error{err, os.Chmod(binDir, 0o755), os.WriteFile(filepath.Join(binDir, "probe"), self, 0o755)}
	for name := range wrappers {
		errs = append(errs, os.WriteFile(filepath.Join(binDir, name), []byte("#!/bin/sh\nexec \"$@\"\n"), 0o755))
	}
	return errors.Join(errs...)
}

// prepare makes a home and a workspace in dir, beside any that is there, and
// returns the environment for them.
func prepare(dir string) ([]string, error) {
	config := filepath.Join(dir, "home", ".config", "unixagent")
	err := errors.Join(os.MkdirAll(config, 0o700), os.MkdirAll(filepath.Join(dir, "ws"), 0o755))
	policy, readErr := os.ReadFile(filepath.Join(config, "policy.toml"))
	if !errors.Is(readErr, fs.ErrNotExist) {
		err = errors.Join(err, readErr)
	}
	for name, class := range wrappers {
		policy = fmt.Appendf(policy, "\n[[command]]\nprogram = %q\nclass = %q\n", filepath.Join(binDir, name), class)
	}
	return []string{
		"HOME=" + filepath.Join(dir, "home"), "PATH=" + binDir + ":" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "TERM=xterm",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}, errors.Join(err, os.WriteFile(filepath.Join(config, "policy.toml"), policy, 0o600))
}

// TestAsOrdinaryUser runs all the other tests again without root.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		return // they have just run that way
	}
	const nobody = 65534
	dir := filepath.Join(binDir, "ordinary")
	if err := os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// A pattern after this test's name selects among them.
	_, pattern, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	cmd := rerun(t, "e2e.test", pattern, "TMPDIR=/tmp")
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// rerun prepares a run of some tests in a process of their own. Its time ends
// before this one's, so that a test that hangs there is named.
func rerun(t *testing.T, name, pattern string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir, "probe"), "-test.run="+pattern)
	if deadline, ok := t.Deadline(); ok {
		cmd.Args = append(cmd.Args, fmt.Sprint("-test.timeout=", time.Until(deadline)*2/3))
	}
	cmd.Args[0], cmd.WaitDelay = name, 10*time.Second
	cmd.Env = slices.Concat(os.Environ(), env, []string{binVariable + "=" + binDir})
	return cmd
}
