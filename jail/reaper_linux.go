package jail

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// children lists those of all of a process's threads.
func children(pid int) (all []int) {
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	for _, task := range numbered(tasks) {
		list, _ := os.ReadFile(tasks + task + "/children")
		for word := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(word); err == nil {
				all = append(all, child)
			}
		}
	}
	return all
}

func descendants(pid int) []int {
	all := children(pid)
	for i := 0; i < len(all); i++ {
		all = append(all, children(all[i])...)
	}
	return all
}

// signalAll signals every process of the keeper's jail.
func (k *keeper) signalAll(signal syscall.Signal) error {
	switch {
	case os.Getpid() == 1: // anywhere else, -1 would mean all of the user's processes
		return unix.Kill(-1, signal)
	case k.layers == (Layers{}):
		return unix.Kill(-k.worker, signal)
	}
	// A group's signal also reaches a child that is just being forked. No group has members inside and outside,
	// but the keeper's own and, for a tool on the user's terminal, those of the user's session.
	const rounds = 1000
	sent, own := map[int]bool{}, unix.Getpgrp()
	usersSession, _ := unix.Getsid(0)
	if usersSession == os.Getpid() {
		usersSession = -1
	}
	for round, news := 0, true; news && round < rounds; round++ {
		news = false
		for todo := children(os.Getpid()); len(todo) > 0; todo = todo[1:] {
			if pid := todo[0]; !sent[pid] {
				sent[pid], news = true, true
				_ = unix.Kill(pid, signal)        // it may have ended
				session, gone := unix.Getsid(pid) // first, since no process comes back to a session
				if group, err := unix.Getpgid(pid); gone == nil && err == nil && group != own && session != usersSession {
					_ = unix.Kill(-group, signal)
				}
			}
			todo = append(todo, children(todo[0])...)
		}
	}
	return nil
}

// endAll does what the kernel does when a PID namespace loses its first process. As a subreaper, the keeper has every orphan for its child.
func (k *keeper) endAll() {
	if k.layers == (Layers{}) {
		if k.worker != 0 {
			_ = k.signalAll(unix.SIGKILL) // it may have ended
		}
		return
	}
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil); errors.Is(err, unix.ECHILD) {
			return
		} else if pid == 0 {
			_ = k.signalAll(unix.SIGKILL) // it reports nothing
			time.Sleep(200 * time.Microsecond)
		}
	}
}

// becomeReaper needs a kernel that lists a process's children.
func becomeReaper() error {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return errors.New("without user namespaces, ending a jail's processes needs /proc and a kernel with CONFIG_PROC_CHILDREN")
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}
