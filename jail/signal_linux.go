package jail

import (
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/signals"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// family is the processes that a command is known to have: those that started a program.
type family struct{ pids sync.Map }

func (f *family) has(pid int) bool {
	_, known := f.pids.Load(pid)
	return known
}

// receiver is a process with what it is to the sender.
type receiver struct {
	process
	target signals.Target
	// own tells that it surely lies in the sender's Landlock domain.
	own bool
}

func (j *Jail) relate(p, sender process, f *family) receiver {
	if p.pid == sender.pid {
		return receiver{p, signals.Self, true}
	}
	line := p.lineage(j.keeper)
	// A worker has the base filter, and every command one more.
	isWorker := func(p process) bool { return p.parent == j.keeper && p.filters <= lookUp(j.keeper).filters+1 }
	switch {
	case p.pid == j.keeper || p.pid == os.Getpid() || len(line) == 1 && isWorker(p):
		return receiver{p, signals.System, false}
	case line == nil:
		return receiver{p, signals.External, false}
	case p.parent == sender.pid:
		return receiver{p, signals.Children, true}
	case slices.ContainsFunc(line, func(p process) bool { return p.pid == sender.pid }):
		return receiver{p, signals.Descendants, true}
	}
	// An orphan that started no program keeps only its group and its session.
	top := line[len(line)-1]
	if slices.ContainsFunc(line, func(p process) bool { return f.has(p.pid) }) || !isWorker(top) && (f.has(top.group) || f.has(top.session)) {
		return receiver{p, signals.Self, false}
	}
	return receiver{p, signals.Session, false}
}

// receivers returns the processes that a call names.
func (j *Jail) receivers(s seccomp.Signal, sender process) []process {
	switch {
	case s.ByPidfd:
		return slices.DeleteFunc([]process{lookUp(s.ID)}, func(p process) bool { return p.pid == 0 })
	case s.ID > 0 && (s.ID == sender.id || s.ID == sender.thread || s.Thread && sender.hasThread(s.ID)):
		return []process{sender}
	}
	all := j.neighbours()
	named := slices.DeleteFunc(slices.Clone(all), func(p process) bool {
		switch {
		case s.ID == 0:
			return p.group != sender.group
		case s.ID == -1:
			return p.pid == sender.pid
		case s.ID < 0:
			return p.groupID != -s.ID
		}
		return p.id != s.ID
	})
	if len(named) > 0 || s.ID <= 0 {
		return named
	} else if !j.layers.Namespaces { // the ids are ours, and it may be another user's
		return slices.DeleteFunc([]process{lookUp(s.ID)}, func(p process) bool { return p.pid == 0 })
	}
	// A thread's id stands for its process.
	if i := slices.IndexFunc(all, func(p process) bool { return p.hasThread(s.ID) }); i >= 0 {
		return all[i : i+1]
	}
	return nil
}

// deliver has each receiver judged. It leaves the sending to the kernel where
// that comes to the same, so that the receiver learns who sent the signal.
func (j *Jail) deliver(s seccomp.Signal, f *family, judge SignalJudge) (byKernel bool, err error) {
	var sender process
	if s.Sender != 0 {
		sender = lookUp(s.Sender)
	}
	named := j.receivers(s, sender)
	if len(named) == 0 {
		return false, unix.ESRCH
	}
	// The sender comes last, as it may not live to see the rest.
	if i := slices.IndexFunc(named, func(p process) bool { return p.pid == sender.pid }); i >= 0 {
		named[i], named[len(named)-1] = named[len(named)-1], named[i]
	}
	type permitted struct {
		process
		signal syscall.Signal
	}
	var sends []permitted
	byKernel = !s.ByPidfd
	for _, p := range named {
		r := j.relate(p, sender, f)
		signal, allowed := judge(Delivery{s.Number, r.target, p.name, p.id, !s.ByPidfd && s.ID <= 0})
		if allowed && !r.target.Closed() {
			sends = append(sends, permitted{p, signal})
		}
		byKernel = byKernel && allowed && r.own && signal == s.Number
	}
	if len(sends) == 0 {
		return false, unix.EPERM
	} else if byKernel {
		return true, nil
	}
	err = unix.ESRCH
	for _, p := range sends {
		if p.send(p.signal) == nil {
			err = nil
		}
	}
	return false, err
}

// send signals p, and not another process that has its id by now.
func (p process) send(signal syscall.Signal) error {
	pidfd, err := unix.PidfdOpen(p.pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	if now := lookUp(p.pid); now.id != p.id || now.session != p.session && now.parent != p.parent {
		return unix.ESRCH
	}
	return unix.PidfdSendSignal(pidfd, signal, nil, 0)
}

// SignalFor sends a signal for a shell's own kill, to what that call would name by id.
func (j *Jail) SignalFor(id int, signal syscall.Signal, judge SignalJudge) error {
	_, err := j.deliver(seccomp.Signal{ID: id, Number: signal}, &family{}, judge)
	return err
}

// KillCommand ends a process and those of its ancestors that belong to its command.
func (j *Jail) KillCommand(pid int) {
	line := lookUp(pid).lineage(j.keeper)
	base := lookUp(j.keeper).filters + 1
	for _, p := range slices.Backward(line) {
		if p.filters > base {
			_ = p.send(unix.SIGKILL) // it may have ended
		}
	}
}
