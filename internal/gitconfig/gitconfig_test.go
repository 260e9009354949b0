package gitconfig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
	"github.com/unixagent/ua/jail"
)

// FuzzParse holds that whatever both accept, git reads as we do.
func FuzzParse(f *testing.F) {
	testenv.Need(f, "git")
	for _, seed := range []string{
		"\ufeff[Core]\r\n\tBare\r\n\tpager = \"a ; b\" c  d # e\n", "[filter \"a\\\"b.c\"] clean = x\\\n y\\t\n", "[a.B]\nc=\n;d\n", "[a]\nb = c # \\\n[filter \"x\"]\nclean = y\n",
	} {
		if _, err := Parse(seed); err != nil {
			f.Errorf("%q: %v", seed, err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		if err != nil {
			return
		}
		git := exec.Command("git", "config", "--file", "-", "--no-includes", "--list", "-z")
		git.Stdin, git.Dir = strings.NewReader(text), "/"
		// Versions of git differ in what a tab within a value becomes.
		same := func(a, b Setting) bool {
			return a.Key() == b.Key() && slices.Equal(strings.Fields(a.Value), strings.Fields(b.Value))
		}
		if listing, err := git.Output(); err == nil && !slices.EqualFunc(got, FromListing(string(listing)), same) {
			t.Errorf("%q: got %q, and git %q", text, got, listing)
		}
	})
}

func TestRemotes(t *testing.T) {
	c, _ := Parse(`[remote "origin"]
url = gh:me/app
pushurl = git@push.example:app
[remote "other"]
url = https://me@other.example:8443/app
[remote "local"]
url = ../app
[url "https://github.com/"]
insteadOf = gh:
[submodule "lib"]
url = ssh://lib.example:2222/lib`)
	for _, want := range []struct {
		remote             string
		pushes, submodules bool
		hosts              string
	}{
		{"origin", false, false, "https github.com"}, {"origin", true, false, "https github.com ssh push.example"},
		{"", false, true, "https github.com https other.example:8443 ssh lib.example:2222"},
		{"local", false, false, ""}, {"gh:x", false, false, "https github.com"}, {"ext::sh -c x", false, false, ""}, {"absent", false, false, ""},
	} {
		var got []string
		for _, u := range c.Remotes(want.remote, want.pushes, want.submodules) {
			got = append(got, u.Scheme, u.Host)
		}
		if strings.Join(got, " ") != want.hosts {
			t.Errorf("%+v: got %q", want, got)
		}
	}
}

func TestDisarmFindsEverySettingsFile(t *testing.T) {
	dir := t.TempDir()
	filter := func(name string) string { return fmt.Sprintf("[filter %q]\nsmudge = x\n", name) }
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	for name, text := range map[string]string{
		".git/config": filter("outer") + "[includeIf \"onbranch:x\"]\npath = ../more\n", "more": filter("included"),
		".git/modules/a/b/HEAD": "", ".git/modules/a/b/config": filter("module"),
		"tree/.git": "gitdir: ../elsewhere/own\n", "elsewhere/own/commondir": "..\n", "elsewhere/own/config.worktree": filter("worktree"), "elsewhere/config": filter("common"),
	} {
		write(name, text)
	}
	files, _ := jail.HostFiles()
	r, err := Read(files, dir+"/tree", "/")
	for name := range strings.FieldsSeq("outer included module worktree common") {
		if err != nil || !slices.Contains(r.Disarm(), [2]string{"filter." + name + ".smudge", ""}) {
			t.Errorf("%s is not disarmed: %v", name, err)
		}
	}
	for _, text := range []string{"[include]\npath = more\n", "[include]\npath = /proc/self/fd/0\n", "[filter \"a\"\n"} {
		write("more", text)
		if _, err := Read(files, dir, "/"); err == nil {
			t.Errorf("%q passed", text)
		}
	}
}
