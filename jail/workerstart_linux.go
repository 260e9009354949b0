package jail

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// A worker is forked from a thread that has confined itself, which is the one way
// to confine every thread of a Go program on any kernel. It lives in the
// read-only view and holds no other until it is granted.

// lone is what a keeper holds between opBegin and opBuild.
type lone struct {
	socket *os.File
	err    error
	tree   *tree   // if its root has been made
	read   ruleset // if the worker has started
}

// begin starts the worker before there is a tree, since the two take equally
// long. Landlock shuts it out of all but the empty root until pivot_root moves it there.
func (k *keeper) begin(o order, streams []*os.File, socket *os.File) {
	k.lone.socket = socket
	if k.lone.err = k.takeStreams(o.Layers, streams); k.lone.err != nil || !k.layers.Namespaces || k.layers.Landlock == 0 || k.layers.HostProc {
		return
	}
	// Whatever fails here is tried again in the finished tree, as for a binary that needs a loader.
	t, err := newTree(emptyRoot)
	if err != nil {
		return
	}
	read, err := newRuleset(k.grantRights())
	if err == nil {
		err = thread.Run(func() error { return k.startWorkerAhead(o.Self, t.root, read) })
	}
	if k.lone.tree = t; err != nil {
		read.Close()
		return
	}
	k.lone.read = read
}

func (k *keeper) startWorkerAhead(self string, root int, read ruleset) error {
	fd, err := clone(unix.AT_FDCWD, self, harmless|unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return err
	}
	program := os.NewFile(uintptr(fd), self)
	defer program.Close()
	base, err := newRuleset(k.baseRights())
	if err != nil {
		return err
	}
	defer base.Close()
	k.allowStreams(base)
	if err := errors.Join(base.allow(root, readDir|writeDir), base.allow(fd, readFile)); err != nil {
		return err
	}
	attr, err := k.workerAttributes()
	if err == nil {
		err = k.confineTo(base.File)
	}
	if err == nil {
		k.worker, err = k.forkWorker(procPath(programFD), attr, k.lone.socket, read.File, program)
	}
	return err
}

// build makes the tree of a jail that has begun, and sees to its worker.
func (k *keeper) build(o order) ([]*os.File, error) {
	defer k.lone.socket.Close()
	if k.lone.err != nil {
		return nil, k.lone.err
	}
	given, err := k.makeTree(o)
	if err == nil && k.worker != 0 {
		err = k.settleWorker(given)
	} else if err == nil {
		err = thread.Run(func() error { return k.startWorker(o.Self) })
	}
	if err != nil {
		return given, err
	}
	go k.reap()
	k.releasePipes()
	return given, nil
}

// settleWorker turns the mounts that the worker shares with the keeper into the
// read-only view. The tree goes on as a copy, whose root replaces the first of given.
func (k *keeper) settleWorker(given []*os.File) error {
	defer k.lone.read.Close()
	err := thread.Run(func() (err error) {
		if err := copyMounts(); err != nil {
			return err
		}
		if k.tree, err = os.Open(ownView); err != nil {
			return err
		}
		root, err := openRoot()
		if err == nil {
			given[0].Close()
			given[0] = root
		}
		return err
	})
	if err == nil {
		err = errors.Join(restrict(k.entries, Read, nil), k.keepView())
	}
	if err == nil {
		err = k.fill(k.lone.read, Read)
	}
	return err
}

func (k *keeper) startWorker(self string) error {
	attr, err := k.workerAttributes()
	if err != nil {
		return err
	}
	read, err := k.enterReadView()
	if err != nil {
		return err
	}
	defer read.Close()
	k.worker, err = k.forkWorker(self, attr, k.lone.socket, read)
	return err
}

// workerAttributes gives a lone worker the streams, and a terminal among them as its own.
func (k *keeper) workerAttributes() (*syscall.ProcAttr, error) {
	attr := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, stream := range k.streams {
		fd := int(stream.Fd())
		attr.Files = append(attr.Files, stream.Fd())
		if !attr.Sys.Foreground && term.IsTerminal(fd) {
			if err := unix.IoctlSetInt(fd, unix.TIOCSCTTY, 0); err != nil {
				return nil, fmt.Errorf("taking the jail's terminal: %w", err)
			}
			attr.Sys.Foreground, attr.Sys.Ctty = true, fd
		}
	}
	return attr, nil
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

// forkWorker passes on the files that are not nil, from supervisorFD up.
func (k *keeper) forkWorker(self string, attr *syscall.ProcAttr, files ...*os.File) (int, error) {
	for _, f := range files {
		if f != nil {
			attr.Files = append(attr.Files, f.Fd())
		}
	}
	pid, err := syscall.ForkExec(self, append([]string{WorkerName}, k.layers.args()...), attr)
	if err != nil {
		return 0, fmt.Errorf("starting %s in the jail: %w", self, err)
	}
	return pid, nil
}

func (k *keeper) confineWorker() (err error) {
	if k.layers == (Layers{}) {
		return nil
	}
	var base *os.File
	if k.layers.Landlock > 0 {
		if base, err = k.baseRuleset(); err != nil {
			return err
		}
		defer base.Close()
	}
	return k.confineTo(base)
}

// confineTo takes the ruleset that the whole jail shares, or nil without Landlock.
func (k *keeper) confineTo(base *os.File) error {
	if err := thread.ForbidGains(k.layers.Namespaces); err != nil {
		return err
	}
	if base != nil {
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
