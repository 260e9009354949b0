package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Args[0] == "ua-companion" {
		main()
		return
	}
	m.Run()
}

func TestEveryHelpHasAnExample(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	lines := []string{"ua-companion --help"}
	for job := range jobs {
		lines = append(lines, "ua-companion "+job+" --help")
	}
	for _, line := range lines {
		out, err := (&exec.Cmd{Path: self, Args: strings.Fields(line)}).CombinedOutput()
		if err != nil || !strings.Contains(string(out), "Example:\n   ua ") {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
	}
}
