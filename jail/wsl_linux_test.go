package jail

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/fspath"
)

const wslMounts = `60 45 8:32 / / rw,relatime - ext4 /dev/sdc rw
61 60 0:29 / /usr/lib/wsl/drivers ro - 9p drivers ro,aname=drivers;fmask=222
62 60 0:50 / %[1]s/mnt/c rw,noatime shared:5 - 9p C:\134 rw,aname=drvfs;path=C:\;uid=1000
63 60 0:51 / %[1]s/home/work/my\040share rw - virtiofs drvfsaD0 rw
`

func TestWSLIsKnownByItsRelease(t *testing.T) {
	if !isWSLRelease("5.15.167.4-microsoft-standard-WSL2") || isWSLRelease("6.1.0-28-amd64") {
		t.Error("a release is misjudged")
	}
}

func TestWindowsStaysOutOfTheJail(t *testing.T) {
	for name, c := range map[string]struct {
		change func(s *Spec, root string)
		shown  string
	}{
		"on PATH":       {func(*Spec, string) {}, ""},
		"under --host":  {func(s *Spec, _ string) { s.Host = true }, ""},
		"in what shows": {func(s *Spec, root string) { s.Readable = []string{root + "/mnt", root + "/run"} }, ""},
		"named":         {func(s *Spec, root string) { s.Host, s.Readable = true, []string{root + "/mnt/c/src"} }, "mnt/c/src/a"},
		"a whole drive": {func(s *Spec, root string) { s.Readable = []string{root + "/mnt/c"} }, "mnt/c/Windows/cmd.exe mnt/c/src/a"},
		"the workspace": {func(s *Spec, root string) { s.Workspace, s.Dir = root+"/mnt/c/src", root+"/mnt/c/src" }, "mnt/c/src/a"},
	} {
		for _, unmounted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, unmounted), func(t *testing.T) {
				files := []string{"mnt/c/Windows/cmd.exe", "mnt/c/src/a", "home/work/my share/a", "run/WSL/1_interop"}
				root, spec := machine(t, files...)
				spec.unmounted, spec.Env = unmounted, []string{"PATH=" + root + "/mnt/c/Windows"}
				c.change(&spec, root)
				if control := mustPlan(t, root, spec); !control.shows(root + "/" + files[0]) {
					t.Fatal("the drive is not shown even elsewhere")
				}
				w := parseWSL(fmt.Sprintf(wslMounts, root))
				if len(w.drives) != 2 || w.hidden[0] != interopDir {
					t.Fatalf("got %q", w)
				}
				w.hidden[0] = root + interopDir
				findWSL = func() (*wsl, error) { return w, nil }
				defer func() { findWSL = probeWSL }()
				p := mustPlan(t, root, spec)
				for _, file := range files {
					path, want := root+"/"+file, slices.Contains(strings.Fields(c.shown), file)
					got := p.shows(path)
					if unmounted && !p.underWritable(path) { // which is the supervisor's to guard
						got = slices.ContainsFunc(p.forLandlock(), func(e entry) bool { return e.Kind == bind && fspath.Within(path, e.Path) })
					}
					if got != want {
						t.Errorf("%s: shown is %v", file, got)
					}
				}
			})
		}
	}
}
