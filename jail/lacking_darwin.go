package jail

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/unixagent/ua/internal/wire"
)

// What only Linux can do is refused here. Layers.Weaker tells the user of it.

var errNeedsLinux = errors.New("this needs Linux; on macOS, set sandbox.lima_instance")

// These describe what a seccomp listener hears, so none is ever made.
type (
	Exec struct {
		PID, PPID         int
		Path, Dir, Parent string
		File              os.FileInfo
		Args              []string
		Env               func() []string
		MayWait           func()
		Replace           func(path string) error
	}
	Caller struct {
		PID, Umask int
		Take       func(fd int) (*os.File, error)
	}
	Touch struct {
		Path          string
		Writes, Makes bool
	}
	Finished uint8
)

func (Finished) Error() string { return "the call has finished" }

// Agent tools' own jails.

type HeldTool struct{}

func StartForTool(Mode, bool) (*Jail, error) { return nil, errNeedsLinux }
func (*Jail) HoldTool(Spec, Tool, func() Command, [3]*os.File) (*HeldTool, error) {
	return nil, errNeedsLinux
}
func (*Jail) CommandsWrite(string) bool             { return true }
func (*HeldTool) Close()                            {}
func (*HeldTool) Start(ToolWatcher) error           { return errNeedsLinux }
func (*HeldTool) Wait() (syscall.WaitStatus, error) { return 0, errNeedsLinux }
func Dial() (*wire.Conn, error)                     { return nil, nil }

// Shared jails.

type Seat struct{ Conn *wire.Conn }

func (*Jail) Share(Spec) error                             { return errNeedsLinux }
func (*Jail) Seat() (*Seat, error)                         { return nil, errNeedsLinux }
func (*Jail) StartDir(dir string) (start, notice string)   { return dir, "" }
func (*Jail) OpenPty() (master, slave *os.File, err error) { return nil, nil, errNeedsLinux }
func (*Seat) Signal(syscall.Signal)                        {}
func (*Seat) KillAll()                                     {}
func (*Seat) KillWorker() (syscall.WaitStatus, error)      { return 0, errNeedsLinux }
func (*Seat) Close()                                       {}
func (*Cell) TakeStreams([]*os.File) error                 { return errNeedsLinux }
func (*Cell) Built()                                       {}
func (*Cell) Prepare() bool                                { return false }

// A network of the jail's own.

func (*Jail) ListenForNames() (net.PacketConn, error) { return nil, errNeedsLinux }
func (*Jail) DialLoopback(int) (net.Conn, error)      { return nil, errNeedsLinux }

// Limits.

func (*Jail) Unenforced(Limit) string               { return "macOS has no such limit for a group of processes" }
func (j *Jail) Enforcement(limit Limit) Enforcement { return Enforcement{Note: j.Unenforced(limit)} }
func (*Account) Foreground(bool)                    {}
func (*Account) Settle(bool) (_ Excess, met bool)   { return Excess{}, false }
func (*Account) Close()                             {}

// File rules, which Build refuses, and overlays.

func (*Jail) JudgeFiles(FileJudge)    {}
func (*Account) JudgeFiles(FileJudge) {}
func (*Jail) SeeDownloads()           {}

func (j *Jail) NotReused() (notices []string) {
	for _, path := range j.caches.found {
		notices = append(notices, "macOS has no overlay for "+path+", so builds may download it again")
	}
	return notices
}

// The profile decides every open, and Close always looks for processes that are left.

func (*Jail) Screens() bool                                       { return false }
func (*Jail) MayOpen(string, Grant, bool) (string, syscall.Errno) { return "", 0 }
func (*Jail) Vacated()                                            {}
func (*Cell) Inhabited() bool                                     { return false }
