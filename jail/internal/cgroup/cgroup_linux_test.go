package cgroup

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

type tree map[string]string

func (files tree) layOut(t *testing.T, dir string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// desktop lays out what systemd delegates to a user, with some changes. A new group gets the files that are named.
func desktop(t *testing.T, changes tree, given ...string) machine {
	dir, files := t.TempDir(), tree{
		"self":                          "1:name=systemd:/old\n0::/app/term\n",
		"fs/cgroup.controllers":         "cpu io memory pids\n",
		"fs/app/cgroup.procs":           "",
		"fs/app/cgroup.controllers":     "io memory pids\n",
		"fs/app/cgroup.subtree_control": "memory pids\n",
		"fs/app/term/memory.max":        "max\n",
		"fs/app/term/cpu.max":           "max 100000\n",
		"fs/app/term/pids.max":          "500\n",
		"block/loop0/dev":               "7:0\n",
		"block/loop0/size":              "0\n",
		"block/sda/dev":                 "8:0\n",
		"block/sdb/dev":                 "8:16\n",
	}
	maps.Copy(files, changes)
	files.layOut(t, dir)
	m := machine{dir + "/fs", dir + "/self", dir + "/block", os.Geteuid(), func(path string, mode os.FileMode) error {
		err := os.Mkdir(path, mode)
		for _, name := range given {
			tree{name: ""}.layOut(t, path)
		}
		return err
	}}
	if m.user == 0 {
		m.user = 65534
		if err := os.Chown(dir+"/fs/app/cgroup.procs", m.user, -1); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func mustMake(t *testing.T, m machine, l Limits) *Group {
	t.Helper()
	g, err := m.make(l)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (files tree) check(t *testing.T, dir string) {
	t.Helper()
	for name, want := range files {
		if got := read(dir, name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAGroupGetsItsLimits(t *testing.T) {
	m := desktop(t, nil, "memory.max", "memory.swap.max", "pids.max", "io.max")
	g := mustMake(t, m, Limits{Memory: 4096, Tasks: 30, Disk: 9})
	if *g != (Group{g.Dir, true, true, true, true}) || filepath.Dir(g.Dir) != m.hierarchy+"/app" {
		t.Errorf("got %+v", g)
	}
	tree{
		"memory.max": "4096", "memory.swap.max": "0", "pids.max": "30", "io.max": "8:0 rbps=9 wbps=9\n8:16 rbps=9 wbps=9",
		"../cgroup.subtree_control": "memory pids\n+io",
	}.check(t, g.Dir)
}

func TestAGroupClaimsOnlyWhatTheKernelTook(t *testing.T) {
	m := desktop(t, tree{"fs/app/cgroup.controllers": "memory pids"}, "memory.max", "pids.max")
	if g := mustMake(t, m, Limits{Memory: 4096, Tasks: 30, Disk: 9}); *g != (Group{Dir: g.Dir, Memory: true, Tasks: true}) {
		t.Errorf("got %+v", g)
	}
}

func TestTheCallersTaskLimitIsCarriedOver(t *testing.T) {
	for _, tasks := range []int{0, 501} {
		tree{"pids.max": "500"}.check(t, mustMake(t, desktop(t, nil, "pids.max"), Limits{Tasks: tasks}).Dir)
	}
}

func TestThereIsNoGroupWhere(t *testing.T) {
	for want, changes := range map[string]tree{
		"no cgroup v2 controllers": {"fs/cgroup.controllers": ""},
		"has no cgroup v2":         {"self": "0::/../outside\n"},
		"no delegated cgroup":      {"self": "0::/\n"},
		"processes of its own":     {"fs/app/cgroup.procs": "12\n"},
		"escape the memory.max":    {"fs/app/term/memory.max": "1000000\n"},
		"escape the cpu.max":       {"fs/app/term/cpu.max": "50000 100000\n"},
		"no controller for":        {"fs/app/cgroup.controllers": "", "fs/app/cgroup.subtree_control": ""},
	} {
		m := desktop(t, changes)
		if _, err := m.make(Limits{Memory: 4096}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := filepath.Glob(m.hierarchy + "/app/ua-*"); len(left) > 0 {
			t.Errorf("%s: left %q", want, left)
		}
	}
}

func TestOwningIsDelegationButForRoot(t *testing.T) {
	m := desktop(t, nil)
	app := m.hierarchy + "/app"
	if m.user++; m.delegated(app) {
		t.Error("another user's cgroup counts as delegated")
	}
	if m.user = 0; os.Geteuid() != 0 {
		return
	}
	if err := os.Chown(app+"/cgroup.procs", 0, -1); err != nil || m.delegated(app) {
		t.Errorf("root needs no mark, or %v", err)
	}
	if unix.Setxattr(m.hierarchy, "trusted.delegate", []byte("1"), 0) == nil && !m.delegated(app) {
		t.Error("the mark on an ancestor does not count")
	}
}

func TestOnlyTheGroupsOfTheDeadAreSwept(t *testing.T) {
	m := desktop(t, nil, "pids.max")
	const noProcess = 1<<22 + 1
	stays := map[string]bool{fmt.Sprintf("ua-%d-ab", noProcess): false, fmt.Sprintf("ua-%d-ab.scope", noProcess): true, fmt.Sprintf("ua-%d-ab", os.Getpid()): true}
	for name := range stays {
		if err := os.Mkdir(filepath.Join(m.hierarchy, "app", name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	mustMake(t, m, Limits{Tasks: 1})
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(m.hierarchy, "app", name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMembersAndEvents(t *testing.T) {
	g := &Group{Dir: t.TempDir()}
	tree{"cgroup.procs": "12\n", "memory.events": "max 90\noom 2\noom_kill 5\n", "pids.events": "max 7\n"}.layOut(t, g.Dir)
	if err := g.Add(1, 12); err != nil || g.Kills() != 2 || g.Refusals() != 7 {
		t.Errorf("got %v, %d kills, %d refusals", err, g.Kills(), g.Refusals())
	}
	tree{"cgroup.procs": "12\n1"}.check(t, g.Dir)
}
