package jail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail/internal/seatbelt"
)

// machine makes files in a directory outside /tmp, and a Spec for the home among them.
func machine(t *testing.T, files ...string) (root string, spec Spec) {
	t.Helper()
	root, err := os.MkdirTemp("/var/tmp", "plan-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	root = resolver{}.resolve(root).path
	for _, name := range append(files, "home/work/.git/config", "home/.data/audit.jsonl", "ua") {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	work := root + "/home/work"
	return root, Spec{Home: root + "/home", Workspace: work, Dir: work, Writable: []string{work}, OwnDirs: []string{root + "/home/.data"}, State: root + "/home/.data/state"}
}

func mustPlan(t *testing.T, root string, spec Spec) *planner {
	t.Helper()
	p, err := plan(spec, root+"/ua", func() []string { return nil })
	if err != nil {
		t.Fatal(err)
	}
	if spec.unmounted {
		p.unmount()
	}
	return p
}

func accessUnder(r seatbelt.Rules, path string) string {
	switch writable := fspath.WithinAny(path, r.Writable); {
	case fspath.WithinAny(path, r.Hidden) || !writable && !fspath.WithinAny(path, r.Readable):
		return "none"
	case writable && !fspath.WithinAny(path, r.ReadOnly):
		return "write"
	}
	return "read"
}

func TestSeatbeltRulesFollowTheLayout(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Spec)
		want   string // pairs of a path in the home and its access
	}{
		"usual": {func(*Spec) {}, `work/a write  work/.git/config write  work/.git/hooks/x read  work/CLAUDE.md read  work/.env none  notes none
			.data/audit.jsonl none  .data/state/scratch/a write  .data/state/cache/a write  .data/state/settings/a read  .data/state/seatbelt-pass none  ../ua read`},
		"only reads": {func(s *Spec) { s.OnlyReads = true }, "work/a read  work/.git/config read  .data/state/cache/a read  .data/state/tmp/a write"},
		"the home is shown": {func(s *Spec) { s.Readable = []string{s.Home} },
			"notes read  Library/Keychains/login none  .ssh/id none  .aws/later none  .data/audit.jsonl none  .data/state/scratch/a write"},
		"the machine is shown": {func(s *Spec) { s.Host = true }, "notes read  work/a write  Library/Keychains/login none  .data/audit.jsonl none  /dev/ttys001 none"},
		"a login shell":        {func(s *Spec) { s.Workspace, s.Writable = s.Home, []string{s.Home} }, "work/a write  work/.git/hooks/x read  Library/Preferences/a none  .zshrc none"},
	} {
		t.Run(name, func(t *testing.T) {
			root, spec := machine(t, "home/notes", "home/.ssh/id", "home/Library/Keychains/login", "home/work/.env")
			spec.Secrets = []string{spec.Workspace + "/.env"}
			c.change(&spec)
			p := mustPlan(t, root, forMac(spec))
			j := &Jail{projects: p.projects}
			j.plan.Store(p)
			rules, err := p.seatbeltRules(j.protectedPaths())
			if err == nil {
				_, err = seatbelt.Build(rules)
			}
			if err != nil {
				t.Fatal(err)
			}
			for want := strings.Fields(c.want); len(want) > 0; want = want[2:] {
				if got := accessUnder(rules, filepath.Clean(fspath.Join(spec.Home, want[0]))); got != want[1] {
					t.Errorf("%s: got %s, want %s", want[0], got, want[1])
				}
			}
		})
	}
}

func TestSeatbeltRefusesOurDataInTheWorkspace(t *testing.T) {
	root, spec := machine(t)
	spec.OwnDirs, spec.State = []string{spec.Workspace + "/data"}, spec.Workspace+"/data/state"
	if _, err := mustPlan(t, root, forMac(spec)).seatbeltRules(nil); err == nil || !strings.Contains(err.Error(), "cannot hide") {
		t.Errorf("got %v", err)
	}
}
