package jail

import (
	"os"
	"syscall"

	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/signals"
)

// Program is one program to start.
type Program struct {
	Path  string
	Args  []string
	Attr  *syscall.ProcAttr
	Umask int
	// AllSignals has the supervisor judge every signal that it sends.
	AllSignals bool
	// Journal tells the supervisor of every change that it makes to a file.
	Journal bool
	// Screened is what Jail.Screens has said.
	Screened bool

	// Listen hands the program's seccomp listener to the supervisor. It is
	// called before the program starts.
	Listen func(listener *os.File) error
	// Wait is given the started process, and returns once it has reaped it.
	// It runs on a thread that is confined as the program is.
	// The thread that forked must live that long, or the kernel would send
	// the parent-death signal to a program that asked for one.
	Wait func(pid int)
}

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

// ToolWatcher is told what a tool does. Its functions run concurrently, and
// its process ids are the host's.
type ToolWatcher struct {
	Violation func(call, reason string)
	// Dial returns the socket for a ua that was started as a shell.
	Dial func(Caller) (*os.File, error)
	// Exec can refuse a program.
	Exec func(Exec) error
	// Changing is as a Watcher's.
	Changing func(filechange.Touch) error
	// Denied reports a write that was refused.
	Denied func(path string)
	// Check can refuse new contents for a Copied file, and Replaced is told of those that it got.
	Check    func(path string, before, after []byte) error
	Replaced func(path string, before, after []byte)
}

// Delivery is one signal on its way to one process.
type Delivery struct {
	Signal syscall.Signal
	Target signals.Target
	Name   string // of the process
	ID     int    // as the jail knows it
	// InPassing tells that the sender named a group or all, and not this process.
	InPassing bool
}

// SignalJudge returns the signal to send in the place of the one given, or refuses.
type SignalJudge func(Delivery) (_ syscall.Signal, allowed bool)

// FileCall is an operation on the served workspace that waits for a FileJudge.
type FileCall struct {
	filerule.Ruling
	// Holds is set instead of an Action if Path is a directory that cannot move, for this secret in it.
	Holds string
	// Killed tells that the caller only waits for the answer to end.
	Killed func() bool
}

// FileJudge tells whether a call may go on. One that is denied fails whatever it says.
// The kernel may keep a directory locked meanwhile, so it must not use the jail's
// Files, nor wait for anything that does.
type FileJudge func(FileCall) bool
