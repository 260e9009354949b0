package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unixagent/ua/audit"
)

// machine is a user's home and workspace, for tests that a script cannot express.
type machine struct {
	t        *testing.T
	home, ws string
	env      []string
}

func newMachine(t *testing.T, env ...string) *machine {
	t.Parallel()
	return newSerialMachine(t, env...)
}

func newSerialMachine(t *testing.T, env ...string) *machine {
	// Short, since socket paths and lines on a terminal are.
	dir, err := os.MkdirTemp("", "ua")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	prepared, err := prepare(dir)
	if err != nil {
		t.Fatal(err)
	}
	return &machine{t: t, home: filepath.Join(dir, "home"), ws: filepath.Join(dir, "ws"), env: append(prepared, env...)}
}

// command prepares a program to run in the workspace, for a minute at most.
func (m *machine) command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Minute)
	m.t.Cleanup(cancel)
	if name == "ua" {
		name = filepath.Join(binDir, name)
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.ws, m.env, 10*time.Second
	return cmd
}

type result struct {
	stdout, stderr string
	status         int
}

// run runs a command in a process group of its own.
func (m *machine) run(cmd *exec.Cmd) result {
	m.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	status := m.wait(cmd)
	return result{stdout.String(), stderr.String(), status}
}

func (m *machine) wait(cmd *exec.Cmd) int {
	m.t.Helper()
	if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		m.t.Fatal(err)
	}
	return statusOf(cmd.ProcessState)
}

// write makes a file, by its path from the workspace.
func (m *machine) write(name, text string) {
	m.t.Helper()
	path := filepath.Join(m.ws, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) configure(text string) { m.write("../home/.config/unixagent/config.toml", text) }

// addRules puts text at the top of the user's policy.
func (m *machine) addRules(text string) {
	const policy = "../home/.config/unixagent/policy.toml"
	rest, _ := os.ReadFile(filepath.Join(m.ws, policy))
	m.write(policy, text+string(rest))
}

// files lists the workspace's top level, with spaces between the names.
func (m *machine) files() string {
	entries, _ := os.ReadDir(m.ws)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return strings.Join(names, " ")
}

// logged returns the audit log's lines of one type.
func (m *machine) logged(kind string) (events []audit.Event) {
	m.t.Helper()
	for line := range strings.Lines(m.run(m.command("ua", "log", "--json", "--type", kind)).stdout) {
		var e audit.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			m.t.Fatalf("%v: %q", err, line)
		}
		events = append(events, e)
	}
	return events
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
