package seatbelt

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// onAMac takes what follows "//" in a path to be missing.
func onAMac(path string) (p place, _ error) {
	if p.found, p.missing, _ = strings.Cut(path, "//"); strings.HasPrefix(path, "/tmp/") {
		p.found, p.links = "/private"+p.found, []string{"/tmp"}
	}
	return p, nil
}

const hostile = "/Users/me/a\") (allow default) (\"\\\n;é=\xff*"

func TestGolden(t *testing.T) {
	const app = "/Users/me/app"
	for name, rules := range map[string]Rules{
		"empty":     {},
		"read_only": {Readable: []string{"/usr", "/System", app}, Writable: []string{"/tmp/scratch"}, Hidden: []string{app + "/.env"}, Devices: []string{"/dev/null"}},
		"network": {
			Readable: []string{"/usr", "/opt/homebrew"}, Writable: []string{app, "/tmp/scratch"},
			Hidden: []string{"/Users/me/.ssh", app + "/config/prod/.env"}, Fixed: []string{app + "/.git"},
			ReadOnly: []string{app + "/.git/hooks", app + "//CLAUDE.md", app + "//.vscode/tasks.json"},
			Devices:  []string{"/dev/null"}, Terminal: "/dev/ttys004", ProxyPort: 49200,
			Sockets: []string{"/tmp/agent.sock"}, MachServices: DefaultMachServices(),
		},
		"hostile": {
			Writable: []string{hostile}, Hidden: []string{hostile + "/\"key\""}, Sockets: []string{hostile + "/s\n"},
			ReadOnly: []string{hostile + "//AGENTS.md", hostile + "//\")[é/x"},
		},
	} {
		p, err := build(rules, onAMac)
		if err != nil {
			t.Fatal(err)
		}
		command := p.Command("/bin/ua", "-p")
		got := command[2] + "\n"
		for _, arg := range command[3:] {
			if got += fmt.Sprintf("%q", arg); arg == "-D" {
				got += " "
			} else {
				got += "\n"
			}
		}
		if strings.Contains(p.text, "Users") || strings.Contains(p.text, "allow default") || strings.Count(p.text, "(") != strings.Count(p.text, ")") {
			t.Errorf("%s: a path has reached the text", name)
		}
		file := filepath.Join("testdata", name+".golden")
		if *update {
			err = os.WriteFile(file, []byte(got), 0o644)
		}
		if want, _ := os.ReadFile(file); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); see with -update:\n%s", file, err, got)
		}
	}
}

func TestAnySpelling(t *testing.T) {
	filter := (&builder{numbers: map[string]int{}}).anySpelling(place{found: "/a/b", missing: ".mcp.json/x"})
	pattern := regexp.MustCompile(strings.TrimSuffix(strings.Split(filter, `#"`)[1], `"))`))
	for path, want := range map[string]bool{"/a/b/.MCP.Json": true, "/a/b/.mcp.json/y": true, "/a/b/.mcp.jsonc": false, "/a/b/xmcp.json": false, "/a/b/c/.mcp.json": false} {
		if pattern.MatchString(path) != want {
			t.Errorf("%s on %s: want %v", pattern, path, want)
		}
	}
}

func TestLocate(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, os.MkdirAll(dir+"/private/tmp", 0o700), os.Symlink("private/tmp", dir+"/tmp"),
		os.Symlink(dir+"/gone", dir+"/dangling"), os.Symlink("loop", dir+"/loop")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]place{
		"/private/":  {found: dir + "/private"},
		"/tmp/new/x": {dir + "/private/tmp", "new/x", []string{dir + "/tmp"}},
		"/tmp/..":    {dir + "/private", "", []string{dir + "/tmp"}},
		"/dangling":  {dir, "gone", []string{dir + "/dangling"}},
	} {
		if got, err := locate(dir + path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", path, got, err, want)
		}
	}
	for _, path := range []string{"", "relative", "/a\x00b", dir + "/loop", dir + "/gone/../..", dataVolume + "/x"} {
		if _, err := Build(Rules{Hidden: []string{path}}); err == nil {
			t.Errorf("%q was taken", path)
		}
	}
}

func TestRefusedMachServices(t *testing.T) {
	for name, why := range map[string]string{
		"com.apple.pasteboard.1": "you copy", "com.apple.coreservices.appleevents": "Apple events",
		"com.apple.accessibility.AXBackBoardServer": "every window", "com.apple.axserver": "every window",
		"com.apple.coreservices.launchservicesd": "start programs", "com.apple.lsd.mapdb": "start programs",
		"com.apple.WindowServer.active": "screen", "com.apple.*": "wildcard", `a") (allow default`: "whole name", "": "whole name",
	} {
		if _, err := Build(Rules{MachServices: []string{"com.apple.trustd.agent", name}}); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: got %v, want %q", name, err, why)
		}
	}
}
