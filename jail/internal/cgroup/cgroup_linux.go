// Package cgroup makes a cgroup (v2) beside the caller's own, where that part
// of the hierarchy is delegated to the user. It never takes a process out from
// under a limit that the caller is under.
package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Limits are a group's ceilings. Zero is none.
type Limits struct {
	Memory int // bytes
	Tasks  int
	Disk   int // bytes a second, each way, on each disk
}

// Group is a cgroup of ours.
type Group struct {
	Dir string
	// These tell which limits the kernel has taken.
	Memory, NoSwap, Tasks, Disk bool
}

// machine is where the kernel shows what Make needs.
type machine struct {
	hierarchy, membership, disks string
	user                         int
	mkdir                        func(string, os.FileMode) error // the kernel fills the directory
}

// Make makes an empty group, or says why there can be none.
func Make(l Limits) (*Group, error) {
	return machine{"/sys/fs/cgroup", "/proc/self/cgroup", "/sys/block", os.Geteuid(), os.Mkdir}.make(l)
}

const nameFormat = "ua-%d-%x" // with the id of the process that made it

func (m machine) make(l Limits) (*Group, error) {
	own, err := m.own()
	if err != nil {
		return nil, err
	}
	parent := filepath.Dir(own)
	if own == m.hierarchy || !m.delegated(parent) {
		return nil, fmt.Errorf("%s is in no delegated cgroup", own)
	} else if read(parent, "cgroup.procs") != "" {
		return nil, fmt.Errorf("%s has processes of its own, and so no controllers to pass on", parent)
	}
	for _, name := range []string{"memory.max", "memory.high", "cpu.max", "io.max", "cpuset.cpus"} {
		if value := read(own, name); value != "" && !strings.HasPrefix(value, "max") {
			return nil, fmt.Errorf("commands would escape the %s of %s", name, own)
		}
	}
	// systemd gives every unit this one, so it is carried over.
	if tasks, err := strconv.Atoi(read(own, "pids.max")); err == nil {
		l.Tasks = min(cmp.Or(l.Tasks, tasks), tasks)
	}
	sweep(parent)
	g := &Group{Dir: filepath.Join(parent, fmt.Sprintf(nameFormat, os.Getpid(), rand.Uint32()))}
	if err := m.mkdir(g.Dir, 0o755); err != nil {
		return nil, err
	}
	g.Memory = l.Memory > 0 && enable(parent, "memory") && write(g.Dir, "memory.max", l.Memory) == nil
	g.NoSwap = g.Memory && write(g.Dir, "memory.swap.max", 0) == nil
	g.Tasks = l.Tasks > 0 && enable(parent, "pids") && write(g.Dir, "pids.max", l.Tasks) == nil
	g.Disk = l.Disk > 0 && enable(parent, "io") && m.throttle(g.Dir, l.Disk)
	if !g.Memory && !g.Tasks && !g.Disk {
		g.Remove()
		return nil, fmt.Errorf("%s has no controller for these limits", parent)
	}
	return g, nil
}

func (m machine) own() (string, error) {
	for line := range strings.Lines(read(m.membership)) {
		// A path with .. lies outside our cgroup namespace.
		if path, unified := strings.CutPrefix(strings.TrimSpace(line), "0::"); unified && !strings.HasPrefix(path, "/..") && read(m.hierarchy, "cgroup.controllers") != "" {
			return filepath.Join(m.hierarchy, path), nil
		}
	}
	return "", fmt.Errorf("%s has no cgroup v2 controllers", m.hierarchy)
}

// delegated goes by the owner, and for root, who owns them all, by systemd's mark.
func (m machine) delegated(dir string) bool {
	var st unix.Stat_t
	procs := filepath.Join(dir, "cgroup.procs")
	if unix.Stat(procs, &st) != nil || int(st.Uid) != m.user || unix.Access(procs, unix.W_OK) != nil {
		return false
	} else if m.user != 0 {
		return true
	}
	for ; strings.HasPrefix(dir, m.hierarchy); dir = filepath.Dir(dir) {
		for _, name := range []string{"user.delegate", "trusted.delegate"} {
			var mark [1]byte
			if _, err := unix.Getxattr(dir, name, mark[:]); err == nil && mark[0] == '1' {
				return true
			}
		}
	}
	return false
}

// sweep removes the groups of supervisors that were killed. The kernel keeps any that is in use.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		var maker, id int
		if _, err := fmt.Sscanf(e.Name()+"\n", nameFormat+"\n", &maker, &id); err == nil && errors.Is(unix.Kill(maker, 0), unix.ESRCH) {
			_ = unix.Rmdir(filepath.Join(parent, e.Name()))
		}
	}
}

func enable(parent, controller string) bool {
	lists := func(file string) bool { return slices.Contains(strings.Fields(read(parent, file)), controller) }
	return lists("cgroup.subtree_control") || lists("cgroup.controllers") && write(parent, "cgroup.subtree_control", "+"+controller) == nil
}

// throttle tells whether every disk has taken the limit.
func (m machine) throttle(dir string, rate int) (all bool) {
	disks, _ := os.ReadDir(m.disks)
	for _, disk := range disks {
		// An empty drive has no size, and one path of a multipath disk is hidden.
		if read(m.disks, disk.Name(), "size") == "0" || read(m.disks, disk.Name(), "hidden") == "1" {
			continue
		}
		if all = write(dir, "io.max", fmt.Sprintf("%s rbps=%d wbps=%[2]d", read(m.disks, disk.Name(), "dev"), rate)) == nil; !all {
			break
		}
	}
	return all
}

// Add moves those of the processes into the group that are not in it. The
// kernel can take 20 ms over that. Memory that they have stays on the old group's bill.
func (g *Group) Add(pids ...int) (failure error) {
	members := map[string]bool{}
	for member := range strings.FieldsSeq(read(g.Dir, "cgroup.procs")) {
		members[member] = true
	}
	for _, pid := range pids {
		if members[strconv.Itoa(pid)] {
			continue
		}
		if err := write(g.Dir, "cgroup.procs", pid); !errors.Is(err, unix.ESRCH) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// Kills counts the processes that were killed for the group's memory limit, and not for the machine's.
func (g *Group) Kills() int {
	return min(g.count("memory.events", "oom"), g.count("memory.events", "oom_kill"))
}

// Refusals counts the processes and threads that could not be started.
func (g *Group) Refusals() int { return g.count("pids.events", "max") }

func (g *Group) count(file, event string) (n int) {
	for line := range strings.Lines(read(g.Dir, file)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name == event {
			n, _ = strconv.Atoi(value)
		}
	}
	return n
}

// Remove removes the group. One that still has a process is left to a later sweep.
func (g *Group) Remove() { _ = unix.Rmdir(g.Dir) }

// read returns "" for a file that is missing, as those of a controller that is off are.
func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

func write(dir, name string, value any) error {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = fmt.Fprintln(f, value)
	return err
}
