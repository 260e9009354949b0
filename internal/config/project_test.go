package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/guard"
)

// project returns the user's config, and a workspace whose file has this text.
func project(t *testing.T, user files, text string) (*Config, string) {
	t.Helper()
	c, workspace := mustLoad(t, user), t.TempDir()
	c.DataDir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(workspace, ProjectFile), []byte(text), 0o600))
	return c, workspace
}

func laid(t *testing.T, c *Config, workspace string) *Config {
	t.Helper()
	got, err := c.ForProject(workspace)
	must(t, err)
	return got
}

func permissions(c *Config) []any {
	return []any{c.Sandbox, c.Approval, c.Credentials, c.Shell, c.Run, c.LLM, c.Audit, c.Env.Inject, len(c.Env.Allow), len(c.Rules), len(c.Signals.Rules)}
}

func TestAProjectWidensOnlyOnceTrusted(t *testing.T) {
	user := files{"config.toml": "sandbox.tmp = 'private'\nsandbox.registries = 'ask'\napproval.default = 'confirm'\nshell.bash_fallback = false"}
	for _, line := range []string{
		"sandbox.writable_paths = ['$CWD', '~']", "sandbox.readable_paths = ['~']", "sandbox.tmp = 'auto'", "sandbox.network = 'full'",
		"sandbox.allowed_domains = ['$DEFAULT', 'a.example']", "sandbox.allowed_networks = ['10.0.0.0/8']", "sandbox.registries = 'allow'",
		"sandbox.fetchers = ['sh']", "sandbox.connections_per_minute = 0", "sandbox.published_ports = [80]", "sandbox.host_ports = [80]",
		"sandbox.unix_sockets = ['/run/a']", "approval.default = 'auto'", "approval.allow = ['write']", "approval.remote_reads = true",
		"credentials.allow = ['ssh']", "shell.bash_fallback = true", "run.keep_env = ['*']", "llm.max_agent_iterations = 11",
		"env.allow = ['*']", "env_inject.A = 'b'", "command = [{ program = 'rm', action = 'run' }]", "command = [{ program = 'cat', class = 'build_test' }]",
		"signal = [{ target = 'session', action = 'allow' }]",
	} {
		t.Run(line, func(t *testing.T) {
			c, workspace := project(t, user, line)
			got := laid(t, c, workspace)
			equal(t, permissions(got), permissions(c))
			if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "`ua trust`") {
				t.Errorf("warnings: %q", got.Warnings)
			}
			_, widened, err := c.Trust(workspace)
			must(t, err)
			if got = laid(t, c, workspace); len(widened) != 1 || len(got.Warnings) > 0 || fmt.Sprint(permissions(got)) == fmt.Sprint(permissions(c)) {
				t.Errorf("trusted: widened %q, warnings %q, got %v", widened, got.Warnings, permissions(got))
			}
		})
	}
}

func TestAProjectTightensUntrusted(t *testing.T) {
	const text = `default = "ask"
sandbox = { network = "none", denied_paths = ["b"], mode = "strict", readable_paths = [] }
approval = { default = "step", allow = ["write"] }
env.deny = ["A"]
command = [{ program = "nc", class = "denied" }]`
	c, workspace := project(t, files{"config.toml": "sandbox = { denied_paths = ['a'], mode = 'off', readable_paths = ['c'] }\napproval.allow = ['write', 'network']"}, text)
	got := laid(t, c, workspace)
	equal(t, []any{got.Sandbox.Network, got.Sandbox.DeniedPaths, got.Sandbox.Mode, len(got.Sandbox.ReadablePaths), got.Approval.Default, got.Approval.Allow, got.Env.Deny[len(c.Env.Deny):], len(got.Project), got.Warnings},
		[]any{"none", []string{"a", "b"}, "strict", 0, "step", []guard.Class{guard.Write}, []string{"A"}, 2, []string(nil)})
	equal(t, c.Sandbox.Network, "proxy")
}

func TestAnUntrustedClassOnlyAsks(t *testing.T) {
	c, workspace := project(t, nil, "command = [{ program = 'cat', class = 'network' }]")
	equal(t, laid(t, c, workspace).Project, []guard.Rule{{Program: "cat", Action: guard.Ask, Source: workspace + "/" + ProjectFile + ":1"}})
}

func TestNoProjectSetsWhatIsTheUsers(t *testing.T) {
	for _, line := range []string{
		"sandbox.enabled = false", "sandbox.mode = 'off'", "llm.base_url = 'http://a.example'", "llm.provider = 'openai'", "llm.api_key_cmd = 'id'",
		"audit.path = '/dev/null'", "audit.retain_days = 1", "run.state_paths = ['~']",
	} {
		c, workspace := project(t, nil, line)
		_, _, err := c.Trust(workspace)
		must(t, err)
		got := laid(t, c, workspace)
		if equal(t, permissions(got), permissions(c)); len(got.Warnings) != 1 {
			t.Errorf("%s: warnings %q", line, got.Warnings)
		}
	}
}

func TestAStoredTrustStaysReadable(t *testing.T) {
	c, workspace := project(t, nil, "approval.allow = ['write']\n")
	must(t, os.MkdirAll(c.trustDir(), 0o700))
	sum := sha256.Sum256([]byte(workspace))
	path := filepath.Join(c.DataDir, "trust", hex.EncodeToString(sum[:12])+".json")
	record := `{"v":1,"workspace":"` + workspace + `","sha256":"9c1b95d57d956bc9243d3b59e5c772fa5791ebad5b7f64b8077de9d3a4c74974","ts":"2026-12-26T10:00:00Z"}`
	must(t, os.WriteFile(path, []byte(record), 0o600))
	equal(t, laid(t, c, workspace).Approval.Allow, []guard.Class{guard.Write})
	must(t, os.WriteFile(path, []byte(strings.Replace(record, `"v":1`, `"v":2`, 1)), 0o600))
	if _, err := c.ForProject(workspace); err == nil {
		t.Error("read a record of an unknown version")
	}
}

func TestAProjectsFileIsNoLinkOrPipe(t *testing.T) {
	for want, plant := range map[string]func(path string) error{
		"is a link":             func(path string) error { return os.Symlink("/etc/passwd", path) },
		"is not a regular file": func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"only for a user's own": func(path string) error {
			return os.WriteFile(path, []byte("command = [{ program = 'sh', outside = true }]"), 0o600)
		},
	} {
		workspace := t.TempDir()
		must(t, plant(filepath.Join(workspace, ProjectFile)))
		if _, err := mustLoad(t, nil).ForProject(workspace); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
