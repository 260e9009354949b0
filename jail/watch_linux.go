package jail

import (
	"os"

	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// Touch is a path that a system call names.
type Touch = seccomp.Touch

// Watch serves a command's seccomp listener until the command and all that it
// started have ended.
func (j *Jail) Watch(listener *os.File, w Watcher) {
	h := seccomp.Handlers{Violation: w.Violation, Refused: w.Refused, Attach: w.Attach, Sockets: j.sockets, Unbrokered: !j.layers.filter().BrokerSockets}
	if h.Journal = j.journal(w.Changing); j.layers.OnHost() {
		h.Guard = j.guard(w.Grant)
	}
	var f family
	defer w.Account.Close()
	h.Started = func(pid int) {
		f.pids.Store(pid, true)
		w.Account.noteProgram(pid)
	}
	h.Exec = func(e Exec) error {
		h.Started(e.PID)
		return w.Exec(e)
	}
	h.Signal = func(s seccomp.Signal) (bool, error) { return j.deliver(s, &f, w.Signal) }
	if j.layers.Trace {
		h.Touched = w.Touched
	}
	if j.layers.Proxy {
		w.Network.Gate, h.Network = &j.gate, &w.Network
	}
	seccomp.Serve(listener, h)
}

func (j *Jail) journal(changing func(filechange.Touch) error) *seccomp.Journal {
	if changing == nil {
		return nil
	}
	return &seccomp.Journal{Root: j.root, Before: changing}
}
