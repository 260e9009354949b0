package jail

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// members returns the parent of each live process that is in a keeper's session
// or descends from one that is. One that has left both is lost to us.
func members(keeper int) map[int]int {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	parents, found := map[int]int{}, map[int]int{}
	for _, p := range all {
		if pid := int(p.Proc.P_pid); p.Proc.P_stat != zombie && pid != keeper {
			parents[pid] = int(p.Eproc.Ppid)
			if session, err := unix.Getsid(pid); err == nil && session == keeper {
				found[pid] = parents[pid]
			}
		}
	}
	return withDescendants(found, parents)
}

func withDescendants(found, parents map[int]int) map[int]int {
	for before := 0; before != len(found); {
		before = len(found)
		for pid, parent := range parents {
			if _, below := found[parent]; below {
				found[pid] = parent
			}
		}
	}
	return found
}

func signalAll(processes map[int]int, signal syscall.Signal) {
	for pid := range processes {
		_ = unix.Kill(pid, signal) // it may have ended
	}
}

func endAll(keeper int) { kill(func() map[int]int { return members(keeper) }) }

// kill stops the processes first, so that their new children can still be traced to them.
func kill(list func() map[int]int) {
	const rounds = 100
	for range rounds {
		stopped := list()
		if len(stopped) == 0 {
			return
		}
		signalAll(stopped, unix.SIGSTOP)
		signalAll(list(), unix.SIGKILL)
		signalAll(stopped, unix.SIGKILL)
		time.Sleep(2 * time.Millisecond)
	}
}
