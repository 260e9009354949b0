package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func viewOf(t *testing.T, files ...string) View {
	dir := t.TempDir()
	for _, name := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return View{
		Dir: dir, Home: dir + "/home", Path: dir + "/bin", Commands: []string{"export"}, Variables: []string{"SOURCE", "HOME"},
		Getenv: func(name string) string { return map[string]string{"SOURCE": dir + "/src"}[name] },
	}
}

func TestCompletion(t *testing.T) {
	v := viewOf(t, "bin/tool", "home/notes", "src/main.go", "src/main_test.go", "src/.hidden", "script", "two words", "é1", "è2")
	for line, want := range map[string]string{
		"":                    "",
		"too":                 "l ",
		"expo":                "rt ",
		"ls | A=1 sudo too":   "l ",
		"if x; then too":      "l ",
		"echo \"$(too":        "l ",
		"> out too":           "l ",
		"ls too":              "",
		"./sc":                "ript ",
		"sr":                  "c/",
		"cd s":                "rc/",
		"ls s":                "",
		"ls src/":             "main",
		"ls src/.":            "hidden ",
		"ls >sc":              "ript ",
		"ls --file=sc":        "ript ",
		"A=sc":                "ript ",
		"ls tw":               `o\ words `,
		`ls two\ w`:           "ords ",
		`ls "tw`:              `o words" `,
		"ls ~":                "/",
		"ls ~/n":              "otes ",
		"ls '~/n":             "",
		"ls $SOURCE/main.":    "go ",
		"ls \"${HOME}/n":      `otes" `,
		"echo $SO":            "URCE ",
		"echo ${SO":           "URCE}",
		"echo '$SO":           "",
		"ls é":                "1 ",
		"ls missing/dir/${/x": "",
	} {
		if got, _ := completion(line, v); got != want {
			t.Errorf("after %q: got %q, want %q", line, got, want)
		}
	}
}

func TestACompletedNameMeansItself(t *testing.T) {
	for _, name := range []string{"a b", "a'b\"c", "a$(b)`c`", "a\nb\x1b[2J", "a\\b*?[c]{d,e}", "a\xff\u202e", "a;b&c|d#e!f", "a日本"} {
		v := viewOf(t, name)
		for _, typed := range []string{"a", "'a", `"a`, "$'a"} {
			more, _ := completion("ls "+typed, v)
			line := "ls " + typed + more
			file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
			if err != nil || visible(line) != line {
				t.Fatalf("%q: %v", line, err)
			}
			fields, err := expand.Fields(nil, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
			if err != nil || len(fields) != 2 || fields[1] != name {
				t.Errorf("%q means %q, not %q (%v)", line, fields, name, err)
			}
			if w := lastWord(strings.TrimSuffix(line, " "), v.getenv); w.text != name {
				t.Errorf("%q is read back as %q, not %q", line, w.text, name)
			}
		}
	}
}

func TestLabel(t *testing.T) {
	for want, v := range map[string]View{
		"ua (jail) ~/app$ ":         {Jailed: true, Home: "/home/u", Dir: "/home/u/app"},
		"ua (NO JAIL) /home/us$ ":   {Home: "/home/u", Dir: "/home/us"},
		`ua (jail) /a\nb [2]$ `:     {Jailed: true, Dir: "/a\nb", Status: 2},
		"ua (jail) …/and/the/end$ ": {Jailed: true, Dir: "/" + strings.Repeat("long", 50) + "/and/the/end"},
	} {
		if got := label(v, false, false); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
