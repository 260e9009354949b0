package guard

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

// testFacts describes a machine that exists only here. Nothing in this
// package's tests is ever run.
func testFacts() Facts {
	links := map[string]string{
		"/repo/rootlink": "/", "/repo/disklink": "/dev/sda", "/repo/lslink": "/usr/bin/rm", "/tmp/worklink": "/repo",
		"/repo/Linked": "/tmp/Makefile", "/repo/.venv/bin/mypy": "/tmp/tool",
		"/repo/.venv/bin/python": "/usr/bin/python3.12", "/usr/bin/linkedin": "/repo/ls",
		"/usr/bin/sh": "/usr/bin/dash", "/usr/bin/cargo": "/usr/bin/rustup", "/usr/bin/head": "/usr/bin/busybox",
	}
	files := map[string]fs.FileMode{
		"/": fs.ModeDir, "/repo": fs.ModeDir, "/repo/src": fs.ModeDir, "/tmp": fs.ModeDir, "/dev/odd": fs.ModeDevice,
		"/repo/main.go": 0, "/repo/notes.txt": 0, "/tmp/old": 0, "/repo/bin/cat": 0, "/repo/.venv/bin/pytest": 0,
	}
	return Facts{
		Workspace: "/repo", Dir: "/repo", Home: "/home/me", Scratch: []string{"/tmp", "/dev/shm"}, Functions: []string{"earlier"},
		LookPath: func(name string) string {
			if name == "frobnicate" || name == "earlier" {
				return ""
			}
			return "/usr/bin/" + name
		},
		Stat: func(name string) (string, fs.FileMode, bool) {
			resolved := "/"
			for element := range strings.SplitSeq(name[:min(len(name), 4096)], "/") {
				if resolved = path.Join(resolved, element); links[resolved] != "" {
					resolved = links[resolved]
				}
			}
			mode, exists := files[resolved]
			return resolved, mode, exists
		},
	}
}

type example struct {
	script string
	class  Class
}

var tables = []string{"ordinary", "subcommands", "disguised", "spared"}

// examples reads the tables in testdata.
func examples(t testing.TB, names ...string) (all []example) {
	t.Helper()
	for _, name := range names {
		text, err := os.ReadFile("testdata/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		var class Class
		for line := range strings.SplitSeq(string(text), "\n") {
			heading := strings.HasPrefix(line, "[") && class.UnmarshalText([]byte(strings.Trim(line, "[]"))) == nil
			if !heading && line != "" && line[0] != '#' {
				all = append(all, example{strings.ReplaceAll(line, "⏎", "\n"), class})
			}
		}
	}
	return all
}

func mustJudge(t testing.TB, script string, f Facts) Verdict {
	t.Helper()
	v, err := JudgeScript(script, f)
	if err != nil {
		t.Fatalf("%q: %v", script, err)
	}
	return v
}
