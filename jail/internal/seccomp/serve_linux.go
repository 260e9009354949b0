package seccomp

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filechange"
)

// Handlers are the supervisor's part in answering one command's calls. Any may
// be nil. They run concurrently, and one whose process was killed meanwhile
// may still be running when Serve returns.
type Handlers struct {
	// Violation is told of an escape call before its process is killed.
	Violation func(call, reason string)
	// Refused is told of a connection to a Unix socket outside the jail. The
	// path is the caller's own text; an abstract name begins with "@".
	Refused func(socketPath string)
	// Attach returns the file that the function Attach receives. Serve closes it.
	Attach func() (*os.File, error)
	// Sockets tells the jail's Unix sockets from the host's. Without it the
	// broker refuses them all.
	Sockets *Sockets
	// Unbrokered leaves to the kernel each connection that Network does not divert.
	Unbrokered bool
	Network    *Network

	// Started, if set, is told of the first program in the place of Exec.
	// Here and below, process ids are the supervisor's.
	Started func(pid int)
	// Exec can refuse a program, with an errno.
	Exec func(Exec) error
	// Signal sends a signal, refuses it with an errno, or leaves it to the kernel.
	Signal func(Signal) (byKernel bool, err error)
	// Touched is told of each path, under a filter that traces.
	Touched func(Touch)
	Journal *Journal
	Guard   *Guard

	// The rest are for an agent tool.

	// Dial returns the file that the function Dial receives. Serve closes it.
	Dial func(Caller) (*os.File, error)
	// SharedNetwork leaves the host's network open. Without Sockets, the broker tells the jail's Unix sockets by who listens on them.
	SharedNetwork bool
}

// handlers carry out the calls that the tables mark with notify, and return
// the call's result.
var handlers = []struct {
	name   string
	handle func(*call, Handlers) (int, error)
}{
	{"prctl", attach},
	{"getpid", getpid},
	{"connect", connect},
	{"socket", makeSocket},
	{"bind", bind},
	{"socketpair", socketpair},
	{"execve", execve},
	{"execveat", execveat},
	{"kill", sendSignal(1, false)},
	{"rt_sigqueueinfo", sendSignal(1, false)},
	{"tkill", sendSignal(1, true)},
	{"tgkill", sendSignal(2, false)}, // the kernel checks that the thread is that process's
	{"rt_tgsigqueueinfo", sendSignal(2, false)},
	{"pidfd_send_signal", pidfdSendSignal},
}

// A notifiedCall is a call that a filter can send to the listener.
type notifiedCall struct {
	arch   uint32
	nr     int32
	name   string
	reason string // why the call is a violation, if it is one
}

// maxBusy bounds the threads and descriptors that jailed processes can tie up.
// It is shared by all listeners, since a script can start any number of commands.
const maxBusy = 512

var busy atomic.Int32

// Serve answers the calls of one command and its descendants. It closes the
// listener and returns when no process uses the filter any more, which
// includes the thread that called LoadCommand.
func Serve(file *os.File, h Handlers) {
	// The runtime's poller would wake another thread at each of a build's many calls.
	if h.Journal == nil && h.Guard == nil {
		file = pollable(file)
	}
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return
	}
	s := server{listener: listener{conn}, h: h, started: h.Started}
	s.loops.Go(s.loop)
	s.loops.Wait()
	h.Sockets.forget(s.listener)
}

type server struct {
	listener
	h       Handlers
	started func(pid int) // until the first program has
	hot     bool          // the command starts programs, so its next call may come soon
	loops   sync.WaitGroup
}

// loop receives calls. It serves an exec or a change to a file itself, since waking another
// thread takes as long as that does, and hands over to a new loop if the call must wait.
func (s *server) loop() {
	for c := s.receive(s.hot); c != nil; c = s.receive(s.hot) {
		known := identify(c.arch, c.nr)
		switch isExec := known.name == "execve" || known.name == "execveat"; {
		case isExec && s.started != nil:
			s.started(int(c.tid))
			s.started = nil
			c.answer(0, errContinue)
		case isExec && s.h.Started != nil, s.h.Touched == nil && (s.h.Guard == nil && c.changesOf(known.name) != nil || c.onlyReads(known.name)):
			if !s.hot {
				s.hot = true
				s.wakeOnOneCore()
			}
			var handedOver bool
			c.stepAside = func() {
				if !handedOver && busy.Load() < maxBusy {
					handedOver = true
					busy.Add(1)
					s.loops.Go(s.loop)
				}
			}
			if c.answer(handle(c, known, s.h)); handedOver {
				busy.Add(-1)
				return
			}
		default:
			s.serveAside(c, known)
		}
	}
}

func (s *server) serveAside(c *call, known notifiedCall) {
	if busy.Add(1) <= maxBusy {
		go func() {
			defer busy.Add(-1)
			c.answer(handle(c, known, s.h))
		}()
		return
	}
	busy.Add(-1)
	if known.reason == "" {
		c.answer(0, unix.EAGAIN)
	} else {
		c.answer(handle(c, known, s.h))
	}
}

func identify(arch uint32, nr int32) notifiedCall {
	for _, known := range notifiedCalls {
		if known.arch == arch && known.nr == nr {
			return known
		}
	}
	abi := fmt.Sprintf("ABI %#x", arch)
	switch arch {
	case unix.AUDIT_ARCH_I386:
		abi = "i386"
	case unix.AUDIT_ARCH_ARM:
		abi = "arm"
	case unix.AUDIT_ARCH_X86_64:
		const x32Bit = 0x40000000
		abi, nr = "x32", nr&^x32Bit
	}
	return notifiedCall{name: fmt.Sprintf("%s call %d", abi, nr), reason: "using a foreign system-call ABI"}
}

func handle(c *call, known notifiedCall, h Handlers) (int, error) {
	if known.reason != "" {
		kill(c, known, h)
		return 0, unix.EPERM
	}
	for _, handler := range handlers {
		if handler.name == known.name {
			return handler.handle(c, h)
		}
	}
	changes := c.changesOf(known.name)
	if h.Journal != nil {
		if err := h.Journal.tell(c, changes); err != nil {
			return 0, err
		}
	}
	if h.Touched != nil {
		c.trace(known.name, h.Touched)
	}
	switch w, args := generalise(known.name, c.args); {
	case h.Guard != nil && c.onlyReads(known.name):
		return c.screen(h.Guard, args)
	case h.Guard != nil && w != nil && (h.Guard.OnHost || len(changes) == 0 || changes[0].does != filechange.Alters):
		return c.carryOut(w, h.Guard, args)
	case h.Touched != nil || changes != nil:
		return 0, errContinue
	}
	return 0, unix.ENOSYS
}

// kill reports first, because the end of the process may be the end of the
// supervisor too. SIGKILL for one thread ends them all.
func kill(c *call, known notifiedCall, h Handlers) {
	pidfd, err := c.pidfd()
	if h.Violation != nil {
		h.Violation(known.name, known.reason)
	}
	if err == nil {
		_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0) // it may be gone already
		unix.Close(pidfd)
	}
}
