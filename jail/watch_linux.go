package jail

import (
	"os"

	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// Watcher is told what one command tries. Its functions run concurrently.
type Watcher struct {
	// Grant is the command's.
	Grant Grant
	// Violation reports a system call that only an escape would make. The
	// process is killed once it returns.
	Violation func(call, reason string)
	// Refused reports a connection to a socket of the host's.
	Refused func(socket string)
	// Attach returns the socket for a ua that the command has started.
	Attach func() (*os.File, error)
	// Network is used if the jail's Layers have a Proxy.
	Network Network
	// Exec can refuse, with an errno, a program that the command starts.
	Exec func(Exec) error
	// Signal is asked about the signals that the kernel does not settle.
	Signal SignalJudge
	// Touched is used if the jail's Layers Trace.
	Touched func(Touch)
	// Changing is told before a file changes, if the Program asked for that, and can refuse.
	Changing func(filechange.Touch) error
	// Account is charged with what the command uses, and closed when it has ended.
	Account *Account
}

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
