package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func printed(t *testing.T, line string) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file
	if status := Main(strings.Fields(line)); status != 0 {
		t.Errorf("%s: status %d", line, status)
	}
	text, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryHelpHasAnExampleOfItsCommand(t *testing.T) {
	check := func(line, command string) {
		example := regexp.MustCompile(`Examples?:\n(.+\n)*.*\b` + command + `\s`)
		if help := printed(t, line); !example.MatchString(help) {
			t.Errorf("%s has no example of %s:\n%s", line, command, help)
		}
	}
	var walk func(path string, below []*cli.Command)
	walk = func(path string, below []*cli.Command) {
		check(path+" --help", path)
		for _, c := range below {
			walk(path+" "+c.Name, c.Subcommands)
		}
	}
	walk("ua", Tree().Commands)
	check("ua help --help", "ua")
	check("bash --help", "ua sh")
}

func TestVersionTellsTheBuild(t *testing.T) {
	release, commit = "v1.2.3", "0123456789abcdef0123456789abcdef01234567"
	defer func() { release, commit = "", "" }()
	want := "ua version v1.2.3 (commit 0123456789ab, " + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")\n"
	if got := printed(t, "ua --version"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
