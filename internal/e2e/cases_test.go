package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/unixagent/ua/internal/testenv"
)

// shellCase is a script, with what bash gives for it.
type shellCase struct {
	Name, Script, Stdout string
	Status               int
}

func (c shellCase) passes(got result) bool { return got.stdout == c.Stdout && got.status == c.Status }

func (c shellCase) fail(t *testing.T, got result) {
	t.Helper()
	t.Errorf("\n%s\n%s", strings.TrimSpace(c.Script), sideBySide(got, result{stdout: c.Stdout, status: c.Status}))
}

func TestShellCasesWithFallback(t *testing.T) {
	testenv.Need(t, "bash")
	m := newMachine(t, allowAll)
	passed, ran, _ := m.runCases(shellCase.fail)
	t.Logf("%d of %d cases pass, with %d hand-overs", passed, ran, len(m.logged("handover")))
}

func TestShellCasesWithoutFallback(t *testing.T) {
	m := newMachine(t, allowAll)
	m.configure("[shell]\nbash_fallback = false\n")
	var refused atomic.Int64
	passed, ran, total := m.runCases(func(c shellCase, t *testing.T, got result) {
		if !saysItCannot(got) {
			c.fail(t, got)
			return
		}
		refused.Add(1)
		t.Log(strings.TrimSpace(got.stderr))
	})
	t.Logf("%d of %d cases pass, and %d say that they cannot run", passed, ran, refused.Load())
	if ran == total && passed*100 < total*60 {
		t.Error("fewer than 60% of the cases pass")
	}
	equal(t, "hand-overs", len(m.logged("handover")), 0)
}

func saysItCannot(got result) bool {
	lines := "\n" + got.stderr
	return got.status > 0 && (strings.Contains(lines, "\nua: cannot run ") || strings.Contains(lines, "\nua: cannot parse "))
}

// runCases runs each case that -run selects, and calls differs for those that do not pass.
func (m *machine) runCases(differs func(shellCase, *testing.T, result)) (passed, ran, total int) {
	data, err := os.ReadFile("testdata/shell-cases.jsonl")
	if err != nil {
		m.t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c shellCase
		if err := json.Unmarshal(line, &c); err != nil {
			m.t.Fatalf("%v: %q", err, line)
		}
		total++
		m.t.Run(c.Name, func(t *testing.T) {
			ran++
			// The umask belongs to the process, which other tests share.
			got := m.runAfresh("sh", "-c", `umask 022; exec "$@"`, "sh", filepath.Join(binDir, "ua"), "sh", "-c", c.Script)
			if c.passes(got) {
				passed++
			} else {
				differs(c, t, got)
			}
		})
	}
	return passed, ran, total
}

// unfinished is the status of a run that did not start, or did not end in time.
const unfinished = -1

// runAfresh runs a program in an empty directory with empty input, and reads its
// output to the end. Any goroutine may call it.
func (m *machine) runAfresh(name string, args ...string) result {
	dir, err := os.MkdirTemp(filepath.Dir(m.ws), "ws")
	if err != nil {
		return result{stderr: err.Error(), status: unfinished}
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(m.t.Context(), 20*time.Second)
	defer cancel()
	var stdout, stderr cappedOutput
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, m.env, &stdout, &stderr, 5*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return result{string(stdout), fmt.Sprintf("did not finish: %v\n%s", err, stderr), unfinished}
	}
	return result{string(stdout), string(stderr), statusOf(cmd.ProcessState)}
}

// cappedOutput keeps the first megabyte, since a wrong shell may print for ever.
type cappedOutput []byte

func (o *cappedOutput) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), 1<<20-len(*o))]...)
	return len(p), nil
}

func sideBySide(ua, bash result) string {
	const format = "status %d, %.400q, stderr %.200q"
	return fmt.Sprintf("ua:   "+format+"\nbash: "+format, ua.status, ua.stdout, ua.stderr, bash.status, bash.stdout, bash.stderr)
}
