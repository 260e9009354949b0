package jail

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// process is what the host's /proc says of a process or thread.
type process struct {
	name                        string
	pid, parent, group, session int // as the supervisor knows them
	id, thread, groupID         int // as the process itself does
	filters                     int // of seccomp
	threads                     int
	private, shared             int // bytes of memory that no file on a disk holds
	state                       string
}

// lookUp returns the zero process for one that has gone.
func lookUp(pid int) process { return readProcess("/proc/" + strconv.Itoa(pid)) }

func readProcess(dir string) (p process) {
	status, _ := os.ReadFile(dir + "/status")
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		switch name {
		case "Name":
			p.name = strings.TrimSpace(value)
		case "PPid":
			p.parent, _ = outerAndInner(value)
		case "NStgid":
			p.pid, p.id = outerAndInner(value)
		case "NSpid":
			_, p.thread = outerAndInner(value)
		case "NSpgid":
			p.group, p.groupID = outerAndInner(value)
		case "NSsid":
			p.session, _ = outerAndInner(value)
		case "Seccomp_filters":
			p.filters, _ = outerAndInner(value)
		case "Threads":
			p.threads, _ = outerAndInner(value)
		case "RssAnon", "VmSwap":
			p.private += bytesOf(value)
		case "RssShmem":
			p.shared = bytesOf(value)
		case "State":
			p.state, _, _ = strings.Cut(strings.TrimSpace(value), " ")
		}
	}
	return p
}

// bytesOf reads a size in kB.
func bytesOf(size string) int {
	kB, _ := outerAndInner(size)
	return kB << 10
}

// outerAndInner reads a list of ids, one for each PID namespace.
func outerAndInner(list string) (outer, inner int) {
	if ids := strings.Fields(list); len(ids) > 0 {
		outer, _ = strconv.Atoi(ids[0])
		inner, _ = strconv.Atoi(ids[len(ids)-1])
	}
	return outer, inner
}

// hasThread tells whether p knows one of its threads by this id.
func (p process) hasThread(id int) bool {
	tasks := "/proc/" + strconv.Itoa(p.pid) + "/task/"
	for _, name := range numbered(tasks) {
		if readProcess(tasks+name).thread == id {
			return true
		}
	}
	return false
}

// neighbours lists the jail's processes, with the keeper.
func (j *Jail) neighbours() (all []process) {
	if !j.layers.Namespaces {
		for _, pid := range append(descendants(j.keeper), j.keeper) {
			if p := lookUp(pid); p.pid != 0 {
				all = append(all, p)
			}
		}
		return all
	}
	wanted := namespaceOf(strconv.Itoa(j.keeper))
	for _, name := range numbered("/proc") {
		if wanted == 0 || namespaceOf(name) != wanted {
			continue
		}
		if p := readProcess("/proc/" + name); p.pid != 0 {
			all = append(all, p)
		}
	}
	return all
}

// namespaceOf identifies a process's PID namespace. It is 0 for another user's process.
func namespaceOf(pid string) uint64 {
	var st syscall.Stat_t
	_ = syscall.Stat("/proc/"+pid+"/ns/pid", &st)
	return st.Ino
}

func numbered(dir string) (ids []string) {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1)
	for _, name := range names {
		if name[0] >= '0' && name[0] <= '9' {
			ids = append(ids, name)
		}
	}
	return ids
}

// lineage returns p and its ancestors, up to but without top. It is nil if p does not descend from top.
func (p process) lineage(top int) (line []process) {
	const deepest = 4096
	for steps := 0; p.pid != 0 && steps < deepest; steps++ {
		if line = append(line, p); p.parent == top {
			return line
		} else if p.parent == 0 {
			break
		} else if p = lookUp(p.parent); p.pid == 0 { // it has just ended, and its children have another parent
			line, p = nil, lookUp(line[0].pid)
		}
	}
	return nil
}
