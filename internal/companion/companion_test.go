package companion

import (
	"os"
	"regexp"
	"testing"
)

func TestAllAdviceInstallsTheSamePackages(t *testing.T) {
	_, err := Find()
	if err == nil {
		t.Fatal("a companion lies beside the test")
	}
	advice := map[string]string{"Find": err.Error()}
	for _, path := range []string{"README.md", "docs/install.md", "jail/fileserver_linux.go"} {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		advice[path] = string(text)
	}
	for where, text := range advice {
		for _, command := range regexp.MustCompile("go install (?:-tags \\w+ )?([^`\n]*)").FindAllStringSubmatch(text, -1) {
			if command[1] != ". ./cmd/..." { // ./... would add the programs under scripts
				t.Errorf("%s advises %s", where, command[0])
			}
		}
	}
}
