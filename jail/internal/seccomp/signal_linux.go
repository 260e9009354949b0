package seccomp

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Signal is one that a thread is about to send.
type Signal struct {
	Sender int // the thread, by the supervisor's id
	Number syscall.Signal
	// ID names the receiver as kill does, by the sender's ids. With Thread it names a thread.
	ID     int
	Thread bool
	// ByPidfd has ID name it as the supervisor does. The kernel must then not carry
	// out the call, since the sender could put another descriptor there.
	ByPidfd bool
}

// sendSignal serves the calls that have the receiver first, and the signal at an index.
func sendSignal(index int, thread bool) func(*call, Handlers) (int, error) {
	return func(c *call, h Handlers) (int, error) {
		s := Signal{ID: int(int32(c.args[0])), Thread: thread, Number: syscall.Signal(int32(c.args[index]))}
		if s.ID <= 0 && c.nr != unix.SYS_KILL {
			return 0, errContinue // it fails
		}
		return 0, c.signal(h, s)
	}
}

func pidfdSendSignal(c *call, h Handlers) (int, error) {
	info, _ := os.ReadFile(c.procPath(fmt.Sprint("fdinfo/", int32(c.args[0]))))
	_, pid, _ := strings.Cut(string(info), "\nPid:")
	s := Signal{ByPidfd: true, Number: syscall.Signal(int32(c.args[1]))}
	if _, err := fmt.Sscan(pid, &s.ID); err != nil || c.stillWaiting() != nil {
		return 0, unix.EBADF
	}
	if uint32(c.args[3]) != 0 {
		return 0, unix.EINVAL // as before Linux 6.9, which has no flags
	}
	return 0, c.signal(h, s)
}

func (c *call) signal(h Handlers, s Signal) error {
	const lastSignal = 64
	if s.Sender = int(c.tid); s.Number < 0 || s.Number > lastSignal {
		return unix.EINVAL
	} else if h.Signal == nil {
		return unix.EPERM
	}
	byKernel, err := h.Signal(s)
	if byKernel {
		return errContinue
	}
	return err
}

// AllSignals is the Options.SignalsUpTo that shows the supervisor every signal.
const AllSignals = math.MaxInt32

// skipLaterProcesses returns code that jumps over a table of this size if a
// call signals a process or group with an id above last, its own group, or all.
// libseccomp cannot compile it, since the id is known only at run time.
func skipLaterProcesses(last, tableSize int) ([]byte, error) {
	const (
		load     = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		ifAbove  = unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K
		jump     = unix.BPF_JMP | unix.BPF_JA
		number   = 0  // in struct seccomp_data
		firstArg = 16 // its low half
	)
	return binary.Append(nil, binary.LittleEndian, []unix.SockFilter{
		{Code: load, K: number},
		{Code: ifEqual, K: unix.SYS_KILL, Jt: 4},
		{Code: ifEqual, K: unix.SYS_TKILL, Jt: 3},
		{Code: ifEqual, K: unix.SYS_TGKILL, Jt: 2},
		{Code: ifEqual, K: unix.SYS_RT_SIGQUEUEINFO, Jt: 1},
		{Code: ifEqual, K: unix.SYS_RT_TGSIGQUEUEINFO, Jf: 7}, // to the table
		{Code: load, K: firstArg},
		{Code: ifEqual, K: 0, Jt: 4},
		{Code: ifEqual, K: math.MaxUint32, Jt: 3},
		{Code: ifAbove, K: math.MaxInt32, Jf: 1},
		{Code: unix.BPF_ALU | unix.BPF_NEG},
		{Code: ifAbove, K: uint32(last), Jf: 1},
		{Code: jump, K: uint32(tableSize / unix.SizeofSockFilter)},
	})
}
