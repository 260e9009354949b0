package jail

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// The names under which ua starts itself again. A program that uses this
// package must call Keep when it is started as KeeperName, and Enter when it
// is started as WorkerName.
const (
	KeeperName = "ua-keeper"
	WorkerName = "ua-worker"
)

// The descriptors that the keeper and the worker are started with.
const (
	supervisorFD  = 3
	readRulesetFD = 4
)

// order is everything that a supervisor asks of its keeper.
type order struct {
	Op      op
	Layers  Layers
	Entries []entry
	Self    string
	Access  Access
	Signal  int
	Worker  int
	Tag     uint64
	Freeze  bool
	Socket  socketKind
	Paths   []string

	Tool        Command
	Protections []entry
}

type op uint8

const (
	opBuild     op = iota + 1 // Layers, Entries, Self, the worker's streams and socket; gives the root, the input and a diagnostic socket
	opGrant                   // Access, Entries (the protections); gives a ruleset and a mount namespace
	opSignal                  // Signal, for the worker's process group
	opSignalAll               // Signal, for every process in the jail
	opWait                    // gives the worker's Status once it has ended
	opMask                    // Entries, to hide or show again in every view
	opProbe                   // Tool, and its output; gives its pidfd
	opCut                     // Entries, Access, Protections, Paths; builds a tree only to give mounts of it
	opGraft                   // Entries, Paths, and those mounts
	opSocket                  // Socket; gives one in the jail's network
	opLastID                  // gives the process id that was given out last, as Worker
	opForget                  // what the overlays have looked up
	opServe                   // Paths (the workspace), and a socket for opSignalAll; gives the FUSE device, the directory under it, and /proc

	opShare      // as opBuild, with no worker; gives the root and a diagnostic socket
	opSeat       // the socket of one more worker; gives its number as Worker, its Tag, and the namespace that this stands for
	opSignalSeat // Signal, for all that has the Tag; Freeze, to stop the others meanwhile
	opSeatStatus // Worker; gives its Status, if a signal has ended it

	opHoldTool  // as opBuild, with a Tool and its Protections; gives the root, the input and the tool's listener
	opStartTool // a socket, for a Status whenever the tool stops or ends
)

type answer struct {
	Error   string
	Blocked bool // the error is that user namespaces are of no use here
	Status  syscall.WaitStatus
	Worker  int
	Tag     uint64
}

// keeper is the jail's process 1. It owns the namespaces and the mounts, takes
// orders from the supervisor alone, and never reads a script.
type keeper struct {
	layers  Layers
	entries []entry
	streams []*os.File
	worker  int
	ended   chan syscall.WaitStatus
	views   []*os.File // every mount namespace made from the tree
	seats   seats
	tool    heldTool
}

// Keep runs the keeper until the supervisor hangs up. When process 1 ends, the
// kernel ends everything else in the jail.
func Keep() error {
	conn, err := inherit()
	if err != nil {
		return err
	}
	k := keeper{ended: make(chan syscall.WaitStatus, 1)}
	for {
		var o order
		files, err := conn.Receive(&o)
		if err != nil {
			if !k.layers.Namespaces {
				k.endAll()
			}
			return nil
		}
		var a answer
		given, err := k.obey(o, files, &a)
		if err != nil {
			a.Error, a.Blocked = err.Error(), errors.Is(err, errNoNamespaces)
		}
		_ = conn.Send(a, given...) // a supervisor that has gone shows in the next Receive
		wire.CloseAll(given)
	}
}

// inherit returns the connection to the supervisor, keeps every inherited
// descriptor from going any further, and keeps commands out of this process.
func inherit() (*wire.Conn, error) {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, err
	}
	if err := kernel.CloseInheritedOnExec(); err != nil {
		return nil, fmt.Errorf("close_range: %w", err)
	}
	return wire.New(os.NewFile(supervisorFD, "supervisor"))
}

func (k *keeper) obey(o order, files []*os.File, a *answer) ([]*os.File, error) {
	switch o.Op {
	case opBuild:
		return k.build(o, files[:3], files[3])
	case opGrant:
		return k.grant(o.Access, o.Entries)
	case opSignal:
		return nil, unix.Kill(-k.worker, syscall.Signal(o.Signal))
	case opSignalAll:
		return nil, k.signalAll(syscall.Signal(o.Signal))
	case opWait:
		a.Status = <-k.ended
		k.ended <- a.Status
	case opMask:
		return nil, k.mask(o.Entries)
	case opProbe:
		return k.probe(o.Tool, files[0])
	case opCut:
		return k.cut(o)
	case opGraft:
		return nil, k.graft(o, files)
	case opSocket:
		return newSocket(o.Socket)
	case opLastID:
		a.Worker = lastProcessID()
	case opForget:
		forgetLookups(k.entries)
	case opServe:
		return k.serve(o.Paths[0], files[0])
	case opShare:
		return k.share(o)
	case opSeat:
		return k.seats.add(files[0], a)
	case opSignalSeat:
		return nil, k.signalSeat(o)
	case opSeatStatus:
		a.Status = k.seats.status(o.Worker)
	case opHoldTool:
		return k.holdTool(o, files)
	case opStartTool:
		return nil, k.startTool(files[0])
	}
	return nil, nil
}

func (k *keeper) build(o order, streams []*os.File, socket *os.File) ([]*os.File, error) {
	defer socket.Close()
	given, err := k.makeTree(o, streams)
	if err == nil {
		err = thread.Run(func() error { return k.startWorker(o.Self, socket) })
	}
	if err != nil {
		return given, err
	}
	go k.reap()
	k.releasePipes()
	return given, nil
}

// makeTree returns the root, the input if there are streams, and the
// diagnostic socket if one is needed.
func (k *keeper) makeTree(o order, streams []*os.File) (given []*os.File, err error) {
	k.layers, k.entries, k.streams = o.Layers, o.Entries, streams
	ownNetwork := k.layers.Namespaces && o.Op != opHoldTool
	if k.layers.Namespaces {
		for i, stream := range streams {
			if streams[i], err = resealed(stream); err != nil {
				return nil, err
			}
		}
		if err := buildTree(k.entries); err != nil {
			return nil, err
		}
	}
	if !k.layers.Namespaces && k.layers != (Layers{}) {
		if err := becomeReaper(); err != nil {
			return nil, err
		}
	}
	if ownNetwork {
		if err := raiseLoopback(); err != nil {
			return nil, fmt.Errorf("starting the loopback interface: %w", err)
		}
	}
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	if given = append(given, root); len(streams) > 0 {
		input, err := unix.FcntlInt(streams[0].Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return given, err
		}
		given = append(given, os.NewFile(uintptr(input), "input"))
	}
	if (ownNetwork || k.layers.OnHost()) && k.layers.filter().BrokerSockets {
		diag, err := seccomp.OpenDiag()
		if err != nil {
			return given, fmt.Errorf("opening a socket to list the jail's own: %w", err)
		}
		given = append(given, diag)
	}
	return given, nil
}

// releasePipes lets go of the streams whose other end must see when the shell
// closes them. The rest are kept for the rulesets of later grants.
func (k *keeper) releasePipes() {
	var files []*os.File
	for _, stream := range k.streams {
		if info, err := stream.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
			files = append(files, stream)
		} else {
			stream.Close()
		}
	}
	k.streams = files
}

// startWorker confines the calling thread and forks the worker from it, which
// is the one way to confine every thread of a Go program on any kernel. The
// worker lives in the read-only view and holds no other until it is granted.
func (k *keeper) startWorker(self string, socket *os.File) error {
	attr := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, stream := range k.streams {
		fd := int(stream.Fd())
		attr.Files = append(attr.Files, stream.Fd())
		if !attr.Sys.Foreground && term.IsTerminal(fd) {
			if err := unix.IoctlSetInt(fd, unix.TIOCSCTTY, 0); err != nil {
				return fmt.Errorf("taking the jail's terminal: %w", err)
			}
			attr.Sys.Foreground, attr.Sys.Ctty = true, fd
		}
	}
	read, err := k.enterReadView()
	if err != nil {
		return err
	}
	defer read.Close()
	k.worker, err = k.forkWorker(self, attr, socket, read)
	return err
}

// enterReadView confines the calling thread as a worker is. It returns the
// ruleset of the read-only grant, or nil without Landlock.
func (k *keeper) enterReadView() (read *os.File, err error) {
	if k.layers.Namespaces {
		if err := k.enterView(Read, nil); err != nil {
			return nil, err
		}
	}
	return k.confineToRead()
}

func (k *keeper) confineToRead() (read *os.File, err error) {
	if k.layers.Landlock > 0 {
		if read, err = k.grantRuleset(Read); err != nil {
			return nil, err
		}
	}
	return read, k.confineWorker()
}

func (k *keeper) forkWorker(self string, attr *syscall.ProcAttr, socket, read *os.File) (int, error) {
	if attr.Files = append(attr.Files, socket.Fd()); read != nil {
		attr.Files = append(attr.Files, read.Fd())
	}
	pid, err := syscall.ForkExec(self, append([]string{WorkerName}, k.layers.args()...), attr)
	if err != nil {
		return 0, fmt.Errorf("starting %s in the jail: %w", self, err)
	}
	return pid, nil
}

func (k *keeper) confineWorker() error {
	if k.layers == (Layers{}) {
		return nil
	}
	if err := thread.ForbidGains(k.layers.Namespaces); err != nil {
		return err
	}
	if k.layers.Landlock > 0 {
		base, err := k.baseRuleset()
		if err != nil {
			return err
		}
		defer base.Close()
		if err := ll.LandlockRestrictSelf(int(base.Fd()), 0); err != nil {
			return fmt.Errorf("entering Landlock: %w", err)
		}
	}
	var keep []uint
	if k.layers.Namespaces {
		keep = []uint{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT} // for setns; seccomp allows nothing else of them
	}
	if err := thread.KeepCapabilities(keep...); err != nil || !k.layers.Seccomp {
		return err
	}
	return seccomp.LoadBase(k.layers.filter())
}

// grant returns the descriptors that put a thread under a grant.
func (k *keeper) grant(access Access, protections []entry) (given []*os.File, err error) {
	if k.layers.Landlock > 0 {
		ruleset, err := k.grantRuleset(access)
		if err != nil {
			return nil, err
		}
		given = append(given, ruleset)
	}
	if !k.layers.Namespaces {
		return given, nil
	}
	err = thread.Run(func() error {
		if err := k.enterView(access, protections); err != nil {
			return err
		}
		view, err := os.Open(ownView)
		if err == nil {
			given = append(given, view)
		}
		return err
	})
	return given, err
}

// reap collects the worker and, as process 1 must, every orphan.
func (k *keeper) reap() {
	// Only now, or the worker would inherit it.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if pid == k.worker {
			k.ended <- status
		} else if errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
