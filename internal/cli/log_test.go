package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/audit"
)

func TestLogCommand(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	path := filepath.Join(data, "unixagent", "audit.jsonl")
	for _, e := range []audit.Event{
		{Type: audit.Approved, Command: "ls", RiskLevel: "read_only", Method: "auto"},
		{Type: audit.Denied, Command: `rm "a b"`, RiskLevel: "destructive", Method: "user"},
		{Type: audit.Blocked, Command: "reboot", RiskLevel: "denied"},
	} {
		l, err := audit.Open(audit.Options{Path: path})
		if err != nil {
			t.Fatal(err)
		}
		if err := l.Write(e); err != nil {
			t.Fatal(err)
		}
		l.Close()
	}
	run := func(args string) (string, error) {
		var out strings.Builder
		app := &cli.App{Commands: []*cli.Command{logCommand()}, Writer: &out, ErrWriter: &out}
		err := app.RunContext(t.Context(), strings.Fields("ua log "+args))
		return out.String(), err
	}

	for args, want := range map[string]string{
		"":                                `ls;rm "a b";reboot;`,
		"--type denied,blocked":           `rm "a b";reboot;`,
		"--type approved --type blocked":  "ls;reboot;",
		"--session last":                  "reboot;",
		"--class destructive":             `rm "a b";`,
		"--since 1h -n 1":                 "reboot;",
		"--since 2999-01-01":              "",
		`--grep "a.b"`:                    `rm "a b";`,
		"--grep (?i)REBOOT|^ls$ --last 5": "ls;reboot;",
		"-n 0":                            "",
	} {
		out, err := run(args)
		var got string
		for line := range strings.Lines(out) {
			if _, command, ok := strings.Cut(line, "$ "); ok {
				got += strings.TrimSpace(command) + ";"
			}
		}
		if err != nil || got != want {
			t.Errorf("ua log %s: %v\n%s", args, err, out)
		}
	}

	if out, err := run("--type blocked,refused"); err != nil || !strings.Contains(out, `writes no "refused"`) || !strings.Contains(out, "reboot") {
		t.Errorf("an unknown type: %v\n%s", err, out)
	}
	if help, _ := run("--help"); !strings.Contains(help, strings.Join(audit.Types(), ", ")) {
		t.Errorf("the help lacks a type:\n%s", help)
	}

	raw, _ := os.ReadFile(path)
	if out, err := run("--json"); err != nil || out != string(raw) {
		t.Errorf("ua log --json: %v\n%s", err, out)
	}

	for args, want := range map[string]string{
		"--class risky":   "the classes are",
		"--since someday": "such as 90m",
		"--grep (":        "--grep: ",
		"-n -1":           "negative",
		"yesterday":       "no argument",
	} {
		if _, err := run(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ua log %s: %v, want %q", args, err, want)
		}
	}
}
