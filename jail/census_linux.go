package jail

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/tcptable"
)

// tagLimit carries a command's tag. Linux has ignored this limit since 2.4.25, every
// descendant inherits it, and none can raise it. One that lowers it is a stray, and still counts.
const tagLimit = unix.RLIMIT_LOCKS

// census is the jail's processes at one time, but for the keeper.
type census struct {
	all []process
	of  map[*Account][]process
}

func (m *meter) takeCensus() census {
	c := census{of: map[*Account][]process{}}
	var jails uint64
	if m.layers.Namespaces {
		jails = namespaceOf(strconv.Itoa(m.keeper))
	}
	for _, name := range numbered("/proc") {
		pid, _ := strconv.Atoi(name)
		var tag unix.Rlimit
		if pid == m.keeper || unix.Prlimit(pid, tagLimit, nil, &tag) != nil {
			continue // another user's
		}
		// A process can hide its namespace, by running a program that it cannot read.
		var inside bool
		if jails != 0 {
			namespace := namespaceOf(name)
			if inside = namespace == jails; !inside && namespace != 0 {
				continue
			}
		}
		a := m.tagged(tag.Max)
		if a == nil && !inside && jails != 0 {
			continue
		}
		p := lookUp(pid)
		switch isOurs := tag.Max == m.untagged; {
		case p.pid == 0, a == nil && !inside && p.parent != m.keeper:
			continue
		case isOurs && p.parent == m.keeper:
			a = m.shell(p.id)
		case a == nil && !isOurs && !p.dead():
			a = m.strays
		}
		if p.state == "Z" && !p.dead() {
			alive := readProcess(p.dir())
			p.private, p.shared = alive.private, alive.shared
		}
		if c.all = append(c.all, p); a != nil {
			c.of[a] = append(c.of[a], p)
		}
	}
	return c
}

func (c census) kill(a *Account) {
	for _, p := range c.of[a] {
		_ = p.send(unix.SIGKILL) // it may have ended
	}
}

func (p process) dead() bool { return p.state == "Z" && p.threads <= 1 }

// dir is where /proc shows the process's memory, also once its first thread has ended.
func (p process) dir() string {
	dir := "/proc/" + strconv.Itoa(p.pid)
	if p.state == "Z" {
		if threads := numbered(dir + "/task"); len(threads) > 1 {
			return dir + "/task/" + threads[1]
		}
	}
	return dir
}

// proportional returns a process's memory with each page divided among those
// that share it, as after a fork. The kernel walks every page for that.
func (p process) proportional() (private, shared int) {
	const sameMemory = 1 // KCMP_VM; so it is between a vfork and its exec
	if order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(p.pid), uintptr(p.parent), sameMemory, 0, 0, 0); errno == 0 && order == 0 {
		return 0, 0
	}
	text, err := os.ReadFile(p.dir() + "/smaps_rollup")
	if err != nil {
		now := readProcess(p.dir()) // it may have ended
		return now.private, now.shared
	}
	for line := range strings.Lines(string(text)) {
		switch name, value, _ := strings.Cut(line, ":"); name {
		case "Pss_Anon", "SwapPss":
			private += bytesOf(value)
		case "Pss_Shmem":
			shared = bytesOf(value)
		}
	}
	return private, shared
}

// cpuTime returns a process's own, and that of the children that it has waited for.
func (p process) cpuTime() (own, children time.Duration) {
	const tick, userTime = 10 * time.Millisecond, 11 // USER_HZ; the field, counted from after the name
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var times [4]time.Duration
	for i := 0; i < len(times) && userTime+i < len(fields); i++ {
		ticks, _ := strconv.Atoi(fields[userTime+i])
		times[i] = time.Duration(ticks) * tick
	}
	return times[0] + times[1], times[2] + times[3]
}

// serves tells whether one of the processes listens for TCP connections.
func serves(processes []process) bool {
	listeners := map[string]bool{}
	for _, p := range processes {
		for _, inodes := range tcptable.Listeners(p.dir()) {
			for _, inode := range inodes {
				listeners["socket:["+inode+"]"] = true
			}
		}
		if len(listeners) > 0 {
			break // they all have one network
		}
	}
	for _, p := range processes {
		fds := p.dir() + "/fd/"
		for _, fd := range numbered(fds) {
			if target, _ := os.Readlink(fds + fd); listeners[target] {
				return true
			}
		}
	}
	return false
}

// filesInMemory returns the bytes in the jail's /dev/shm.
func (m *meter) filesInMemory() int {
	if !m.layers.Namespaces {
		return 0
	}
	var st unix.Statfs_t
	_ = unix.Statfs("/proc/"+strconv.Itoa(m.keeper)+"/root/dev/shm", &st) // the jail may have ended
	return int(st.Blocks-st.Bfree) * int(st.Bsize)
}
