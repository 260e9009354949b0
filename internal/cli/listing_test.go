package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestAnEmptyListingSaysSoOnATerminal(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	outer, inner, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer outer.Close()
	defer inner.Close()
	defer func(stdout, stderr *os.File) { os.Stdout, os.Stderr = stdout, stderr }(os.Stdout, os.Stderr)
	for _, line := range []string{"ua jobs", "ua jobs stop --all", "ua cache", "ua cache purge --all", "ua trust --list", "ua approve --list"} {
		stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
		if err != nil {
			t.Fatal(err)
		}
		os.Stdout, os.Stderr = inner, stderr
		status := Main(strings.Fields(line))
		stderr.Close()
		if said, _ := os.ReadFile(stderr.Name()); status != 0 || !strings.Contains(string(said), " no ") {
			t.Errorf("%s: status %d, and it said %q", line, status, said)
		}
	}
}
