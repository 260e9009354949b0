package agent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// prepare plans a launch in a home that has these files. ~ stands for the home in them and in the plan.
func prepare(t *testing.T, files map[string]string, args ...string) Plan {
	t.Helper()
	plan, err := launch(t, Launch{}, files, args...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func launch(t *testing.T, l Launch, files map[string]string, args ...string) (Plan, error) {
	home := t.TempDir()
	program := filepath.Join(home, "bin", args[0])
	write := func(path, text string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	write(program, "")
	for name, text := range files {
		write(filepath.Join(home, name), text)
	}
	plan, err := Prepare(Launch{Program: program, Args: args[1:], Env: l.Env, Front: l.Front, Home: home, Workspace: home + "/ws", Dir: home + "/ws", Shell: "/run/bash"})
	text, _ := json.Marshal(plan)
	if err := json.Unmarshal([]byte(strings.ReplaceAll(string(text), home, "~")), &plan); err != nil {
		t.Fatal(err)
	}
	return plan, err
}

func TestArguments(t *testing.T) {
	files := map[string]string{"a/file": "", "b/file": "", "ws/sub/file": ""}
	for _, c := range []struct{ line, name, ends, dirs string }{
		{"claude --add-dir ../a ~/b sub go -p", "claude", `"} --add-dir ../a ~/b sub go -p`, "~/a ~/b"},
		{"claude -- --add-dir ../a", "claude", "-- --add-dir ../a", ""},
		{"codex exec -s read-only --add-dir=../a ../b", "codex", "exec -s danger-full-access --add-dir=../a ../b", "~/a"},
		{"codex --sandbox=read-only go", "codex", "--sandbox danger-full-access go", ""},
		{"codex -c sandbox_mode=read-only --approve-for-me -c a=b go", "codex", "shell_snapshot=false -c a=b go", ""},
		{"gemini -s go --include-directories ../a,../b", "gemini", "go --include-directories ../a,../b", "~/a ~/b"},
		{"npx -y @openai/codex@1 go", "codex", "shell_snapshot=false go", ""},
		{"aider --add-dir ../a", "aider", "--add-dir ../a", ""},
	} {
		plan := prepare(t, files, strings.Fields(c.line)...)
		if plan.Name != c.name || !strings.HasSuffix(strings.Join(plan.Args, " "), c.ends) || strings.Join(plan.Dirs, " ") != c.dirs {
			t.Errorf("%s: got %s with %q and the directories %q", c.line, plan.Name, plan.Args, plan.Dirs)
		}
	}
}

func TestOnlyTheUsersSettingsWiden(t *testing.T) {
	const settings = `{"permissions": {"additionalDirectories": ["~/a"]}, "env": {"X": "${MY_TOKEN}"},
		"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "python3 ~/tools/hook.py"}]}]}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(settings)
	for _, c := range []struct {
		file, text string
		widens     bool
	}{
		{".claude/settings.json", settings, true},
		{".claude/settings.json", "\ufeff// mine\r\n" + strings.ReplaceAll(settings, "]}}", "],}}"), true},
		{".claude/settings.json", utf16, true},
		{"ws/.claude/settings.json", settings, false},
	} {
		plan := prepare(t, map[string]string{c.file: c.text, "a/file": "", "tools/hook.py": ""}, "claude")
		got := []bool{slices.Contains(plan.Dirs, "~/a"), slices.Contains(plan.Wanted, "MY_TOKEN"), slices.Contains(plan.Shown, "~/tools"), len(plan.Own) > 0}
		if slices.Contains(got, !c.widens) || !slices.Contains(plan.Fixed, "~/tools/hook.py") || len(plan.Notices) > 0 {
			t.Errorf("%s with %q: got %+v", c.file, c.text, plan)
		}
	}
	if plan := prepare(t, map[string]string{".claude/settings.json": "{"}, "claude"); len(plan.Notices) != 1 || !strings.Contains(plan.Notices[0], "~/.claude/settings.json") {
		t.Errorf("with damaged settings: %q", plan.Notices)
	}
}

func TestCheck(t *testing.T) {
	const servers = `{"n": 1, "mcpServers": {"a": {"command": "a", "args": ["x"]}}}`
	for _, c := range []struct {
		path, before, after string
		passes              bool
	}{
		{"a.json", servers, strings.Replace(servers, "1", "2", 1), true},
		{"a.json", servers, `{"n": 1}`, false},
		{"a.json", `{"disabledMcpjsonServers": ["a"]}`, "{}", false},
		{"a.json", "{}", `{"projects": {"/other": {"hasTrustDialogAccepted": true}}}`, false},
		{"a.json", "{}", `{"projects": {"/w": {"allowedTools": ["Bash"]}}}`, false},
		{"a.toml", "[mcp_servers.a]\nenabled = false", "[mcp_servers.a]", false},
		{"a.json", "", `{"projects": {"/w": {"mcpServers": {}, "enabledMcpjsonServers": [], "hasTrustDialogAccepted": true}}}`, true},
		{"a.json", servers, strings.Replace(servers, `"x"`, `"y"`, 1), false},
		{"a.json", servers, `{"mcpServers": {"b": {"url": "https://example.com"}}}`, false},
		{"a.json", "{}", `{"projects": {"/w": {"mcpServers": {"tui": {"url": "u"}}}}}`, false},
		{"a.json", "{}", `{"projects": {"/w": {"enableAllProjectMcpServers": true}}}`, false},
		{"a.json", "{}", `{"n": `, false},
		{"a.toml", "model = 'a'", "model = 'b'\n[projects.'/w']\ntrust_level = 'trusted'\n[notice]\nseen = true", true},
		{"a.toml", "", "notify = ['a']", false},
		{"a.toml", "", "[mcp_servers.a]\ncommand = 'a'", false},
		{"a.toml", "", "[mcp_servers.notice]\nurl = 'u'", false},
	} {
		if err := (Plan{Workspace: "/w"}).Check(c.path, []byte(c.before), []byte(c.after)); (err == nil) != c.passes {
			t.Errorf("%s to %s: %v", c.before, c.after, err)
		}
	}
}

func TestMergeKeepsWhatOthersHaveWritten(t *testing.T) {
	merged, err := Merge([]byte(`{"a": 1, "gone": 1, "p": {"x": 1}}`), []byte(`{"a": 2, "p": {"x": 2}}`), []byte(`{"a": 1, "gone": 1, "b": 3, "p": {"x": 1, "y": 3}}`))
	got, _ := decode("", merged)
	if want, _ := decode("", []byte(`{"a": 2, "b": 3, "p": {"x": 2, "y": 3}}`)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v", merged, err)
	}
}

func TestNoModelsCommandPassesForTheToolsOwn(t *testing.T) {
	const hooks = `{"hooks": [{"type": "command", "command": "npm test"}], "formatter": {"command": ["make", "fmt"]},
		"mcp": {"a": {"command": "node"}, "b": {"command": "bash", "args": ["-c", "exec server"]}}}`
	for tool, c := range map[string][2]string{
		"claude":   {".claude/settings.json", "-c exec server|-c npm test"},
		"codex":    {".codex/hooks.json", "-c exec server|-c npm test"},
		"opencode": {".config/opencode/opencode.json", "-c exec server"},
	} {
		if own := prepare(t, map[string]string{c[0]: hooks}, tool).Own; strings.Join(slices.Sorted(slices.Values(own)), "|") != c[1] {
			t.Errorf("%s: %q", tool, own)
		}
	}
}
