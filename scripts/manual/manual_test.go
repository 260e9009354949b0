package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/unixagent/ua/internal/cli"
	"github.com/unixagent/ua/internal/testenv"
)

func generate(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := write(dir, "v1.2.3", "2026-01-02"); err != nil {
		t.Fatal(err)
	}
	return dir
}

// completions are what is typed after "ua ", and the arguments that ua then gets.
var completions = [][2]string{
	{"doc\t", "doctor"},
	{"serve ke\trev\t", "serve keys revoke"},
	{"mcp pins tr\t", "mcp pins trust"},
	{"undo --dry\t", "undo --dry-run"},
	{"undo 3 --dry\t", "undo 3 --dry-run"},
	{"why --dry\t", "why --dry"},
	{"log verify --exp\t", "log verify --expect"},
	{"--vers\t", "--version"},
	{"--workspace log doc\t", "--workspace log doctor"},
	{"--publish 80:8080 doc\t", "--publish 80:8080 doctor"},
	{"log --grep verify --foll\t", "log --grep verify --follow"},
	{"log --grep veri\t", "log --grep veri"},
	{"sh --allow destr\t", "sh --allow destructive"},
	{"sh --allow=write,netw\t", "sh --allow=write,network"},
	{"sh --allow deni\t", "sh --allow deni"},
	{"log --class deni\t", "log --class denied"},
	{"log --type viol\t", "log --type violation"},
	{"serve keys add ann --role appr\t", "serve keys add ann --role approver"},
	{"sh --config project.\t", "sh --config project.toml"},
	{"sh --config=project.\t", "sh --config=project.toml"},
	{"sh --workspace proj\t", "sh --workspace projdir"},
	{"sh two\t", "sh two words.sh"},
	{"doctor two\t", "doctor two"},
	{"allow ho\t", "allow host"},
	{"allow read two\t", "allow read two words.sh"},
	{"run --dlp -- some-ag\t", "run --dlp -- some-agent"},
	{"run -- some-agent two\t", "run -- some-agent two words.sh"},
	{"run -- some-agent --dl\t", "run -- some-agent --dl"},
	{"mcp run files -- some-ag\t", "mcp run files -- some-agent"},
}

func TestTabInRealShells(t *testing.T) {
	for name, shell := range map[string]struct{ flags, setup string }{
		"bash": {"--norc", ". $SHARE/bash-completion/completions/ua"},
		"zsh":  {"-f", "fpath=($SHARE/zsh/site-functions $fpath); autoload compinit; compinit -u -D"},
		"fish": {"--private", "set fish_complete_path $SHARE/fish/vendor_completions.d"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, name)
			bin, work := t.TempDir(), t.TempDir()
			// Without this directory fish starts to make completions from every man page.
			for _, dir := range []string{work + "/projdir", bin + "/.local/share/fish/generated_completions", bin + "/.cache/fish/generated_completions"} {
				if err := os.MkdirAll(dir, 0o755); err != nil {
					t.Fatal(err)
				}
			}
			for _, file := range []string{bin + "/ua", bin + "/some-agent", work + "/project.toml", work + "/two words.sh"} {
				if err := os.WriteFile(file, []byte("#!/bin/sh\nprintf '\\ngot %s\\n' \"$*\"\n"), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, name, shell.flags)
			cmd.Dir, cmd.Env = work, []string{"PATH=" + bin + ":/usr/bin:/bin", "HOME=" + bin, "TERM=dumb", "SHARE=" + generate(t)}
			terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { cancel(); terminal.Close(); _ = cmd.Wait() }()
			screen := bufio.NewScanner(terminal)
			enter := func(keys string) (got, shown string) {
				if _, err := terminal.WriteString(keys + "\n"); err != nil {
					t.Fatal(err)
				}
				for screen.Scan() {
					if got, ok := strings.CutPrefix(screen.Text(), "got "); ok {
						return strings.TrimRight(got, "/\r"), shown
					}
					shown += screen.Text() + "\n"
				}
				t.Fatalf("no answer to %q:\n%s", keys, shown)
				return "", ""
			}
			enter(shell.setup + "; ua ready")
			for _, c := range completions {
				if got, shown := enter("ua " + c[0]); got != c[1] {
					t.Errorf("%q gave %q, want %q\n%q", c[0], got, c[1], shown)
				}
			}
		})
	}
}

func TestBashCompletionPassesShellcheck(t *testing.T) {
	testenv.Need(t, "shellcheck")
	if out, err := exec.Command("shellcheck", filepath.Join(generate(t), outputs["bash.tmpl"])).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestManPageHasTheWholeTree(t *testing.T) {
	testenv.Need(t, "man")
	var warnings strings.Builder
	man := exec.Command("man", "--warnings", "-l", filepath.Join(generate(t), outputs["man.tmpl"]))
	man.Env, man.Stderr = []string{"PATH=" + os.Getenv("PATH"), "MANWIDTH=400", "LC_ALL=C.UTF-8"}, &warnings
	page, err := man.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%v\n%s", err, &warnings)
	}
	for _, c := range commandsOf(cli.Tree()) {
		wanted := append(lines(c.Examples), c.Path, c.Summary, "ua v1.2.3")
		for _, o := range c.Options[:len(c.Options)-1] { // the last is --help
			wanted = append(wanted, strings.Join(o.Names, ", "), o.Usage)
		}
		for _, text := range wanted {
			if !strings.Contains(string(page), text) {
				t.Errorf("%s: the page lacks %q", c.Path, text)
			}
		}
	}
}
