package jail

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/headstart"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// The names under which ua starts itself again. A program that uses this
// package must call Keep when it is started as KeeperName, and Enter when it
// is started as WorkerName.
const (
	KeeperName = headstart.KeeperName
	WorkerName = headstart.WorkerName
)

// The descriptors that the keeper and the worker are started with.
const (
	supervisorFD  = 3
	readRulesetFD = 4
	programFD     = 5 // of a worker that starts ahead of the tree
)

// keeper is the jail's process 1. It owns the namespaces and the mounts, takes
// orders from the supervisor alone, and never reads a script.
type keeper struct {
	layers  Layers
	entries []entry
	streams []*os.File
	worker  int
	ended   chan syscall.WaitStatus
	tree    *os.File   // its mount namespace, unless that is the keeper's own
	views   []*os.File // every mount namespace made from the tree
	lone    lone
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
		// Not before the supervisor has mapped our ids, for which it needs our files in /proc.
		if err := closeToOthers(); err != nil {
			return err
		}
		if o.Op == opBegin {
			k.begin(o, files[:3], files[3])
			continue
		}
		var a answer
		given, err := k.obey(o, files, &a)
		if err != nil {
			a.fail(err)
		}
		_ = conn.Send(a, given...) // a supervisor that has gone shows in the next Receive
		wire.CloseAll(given)
	}
}

// closeToOthers keeps commands out of this process.
func closeToOthers() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// inherit returns the connection to the supervisor, and keeps every inherited
// descriptor from going any further.
func inherit() (*wire.Conn, error) {
	if err := kernel.CloseInheritedOnExec(); err != nil {
		return nil, fmt.Errorf("close_range: %w", err)
	}
	return wire.New(os.NewFile(supervisorFD, "supervisor"))
}

func (k *keeper) obey(o order, files []*os.File, a *answer) ([]*os.File, error) {
	switch o.Op {
	case opBuild:
		return k.build(o)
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
		return nil, k.inTree(func() error {
			forgetLookups(k.entries)
			return nil
		})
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

// takeStreams keeps the streams of a jail's first process.
func (k *keeper) takeStreams(layers Layers, streams []*os.File) (err error) {
	k.layers, k.streams = layers, streams
	for i := 0; i < len(streams) && k.layers.Namespaces && err == nil; i++ {
		streams[i], err = resealed(streams[i])
	}
	return err
}

// makeTree returns the root, the input if there are streams, and the
// diagnostic socket if one is needed.
func (k *keeper) makeTree(o order) (given []*os.File, err error) {
	k.layers, k.entries = o.Layers, o.Entries
	ownNetwork := k.layers.Namespaces && o.Op != opHoldTool
	if k.lone.tree != nil {
		err = k.lone.tree.fill(k.entries[1:])
	} else if k.layers.Namespaces {
		err = buildTree(k.entries)
	}
	if err != nil {
		return nil, err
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
	root, err := openRoot()
	if err != nil {
		return nil, err
	}
	if given = append(given, root); len(k.streams) > 0 {
		input, err := unix.FcntlInt(k.streams[0].Fd(), unix.F_DUPFD_CLOEXEC, 0)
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

func openRoot() (*os.File, error) { return os.OpenFile("/", unix.O_PATH, 0) }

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
