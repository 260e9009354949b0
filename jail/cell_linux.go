package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// Cell is a jail from the inside: the worker's means to act under a grant.
type Cell struct {
	layers      Layers
	readRuleset *os.File

	spawned atomic.Int64
	spare   atomic.Pointer[launcher]
}

// Enter takes up what the keeper gave a worker, whose arguments are args.
func Enter(args []string) (*Cell, *wire.Conn, error) {
	layers, err := parseLayers(args)
	if err = errors.Join(err, closeToOthers()); err != nil {
		return nil, nil, err
	}
	c := &Cell{layers: layers}
	if layers.Landlock > 0 {
		c.readRuleset = os.NewFile(readRulesetFD, "ruleset")
	}
	conn, err := inherit()
	return c, conn, err
}

// Attach connects a ua that a jailed command has started to the supervisor of
// that jail. Its cell adds nothing: the command's grant already holds it.
// Outside a jail the cell is nil.
func Attach() (*Cell, *wire.Conn, error) {
	socket, inside := seccomp.Attach()
	if !inside {
		return nil, nil, nil
	}
	conn, err := wire.New(socket)
	return &Cell{}, conn, err
}

// Dial connects a ua that an agent tool has started to the supervisor of that
// tool's jail. Anywhere else it returns nil.
func Dial() (*wire.Conn, error) {
	socket, inside := seccomp.Dial()
	if !inside {
		return nil, nil
	}
	return wire.New(socket)
}

// Prepare readies a thread for the first program, while the worker has to wait anyway.
// It tells whether that is so.
func (c *Cell) Prepare() bool {
	if c.layers.Shared {
		c.spare.Store(c.newLauncher(nil, shows{}))
	}
	return c.layers.Shared
}

// Built tells the cell that its jail is complete. A lone worker readies that thread only now:
// one with a root of its own would have missed the move into the tree.
func (c *Cell) Built() {
	if c.layers.Namespaces && !c.layers.Shared {
		c.spare.Store(c.newLauncher(nil, shows{}))
	}
}

// Inhabited tells whether any process is left in the jail but the keeper and the worker.
func (c *Cell) Inhabited() bool {
	if c.layers.OnHost() {
		return len(descendants(os.Getppid())) > 1
	}
	return c.layers.Namespaces && unix.Kill(-1, 0) == nil
}

// confine holds the calling thread to a grant, as Jail.Grant gave it.
func (c *Cell) confine(grant []*os.File) error {
	// With a filesystem context of its own the thread also has its own umask.
	err := unix.Unshare(unix.CLONE_FS)
	if c.layers.Namespaces {
		if err == nil && len(grant) > 0 {
			err = unix.Setns(int(grant[len(grant)-1].Fd()), unix.CLONE_NEWNS)
		}
		if err := errors.Join(err, thread.KeepCapabilities()); err != nil {
			return err
		}
	}
	if c.layers.Landlock == 0 {
		return nil
	}
	ruleset := c.readRuleset
	if len(grant) > 0 {
		ruleset = grant[0]
	}
	return ll.LandlockRestrictSelf(int(ruleset.Fd()), 0)
}

// Open opens a file under a grant. The descriptor belongs to the grant's own
// mounts, so a command cannot do more through it than the grant allows.
// A failure of the open itself is an *fs.PathError.
// A path that is exact has come from Jail.MayOpen.
func (c *Cell) Open(grant []*os.File, path string, exact bool, flags int, umask int) (f *os.File, err error) {
	how := unix.OpenHow{Flags: uint64(flags) | unix.O_CLOEXEC | unix.O_NOCTTY}
	if flags&unix.O_CREAT != 0 {
		how.Mode = 0o666
	}
	if c.layers != (Layers{}) {
		// Here /proc/self is the worker, whose descriptors hold other grants.
		how.Resolve = unix.RESOLVE_NO_MAGICLINKS
	}
	if exact {
		how.Resolve = unix.RESOLVE_NO_SYMLINKS
	}
	err = thread.Run(func() error {
		if err := c.confine(grant); err != nil {
			return fmt.Errorf("entering the grant: %w", err)
		}
		unix.Umask(umask)
		for {
			fd, err := openAs(path, &how)
			if err == nil {
				f = os.NewFile(uintptr(fd), path)
				return nil
			} else if !errors.Is(err, unix.EINTR) {
				return &fs.PathError{Op: "open", Path: path, Err: err}
			}
		}
	})
	return f, err
}

// openAs does without openat2 where it can, since a nested shell's filter may refuse it.
func openAs(path string, how *unix.OpenHow) (int, error) {
	if how.Resolve == 0 {
		return unix.Open(path, int(how.Flags), uint32(how.Mode))
	}
	return unix.Openat2(unix.AT_FDCWD, path, how)
}
