package headstart

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// Options say how a keeper's process differs from ours.
type Options struct {
	Namespaces  bool
	HostNetwork bool
	InOurGroup  bool // of processes, and so on the user's terminal
}

// Keeper is a process that waits on the other end of Socket.
type Keeper struct {
	PID    int
	Socket *os.File
}

// usual is the keeper of a jail for commands.
var usual = Options{Namespaces: true}

// ahead gives the keeper that KeeperAhead has started, until it is taken.
var ahead atomic.Pointer[chan Keeper]

// KeeperAhead starts the usual keeper in the background, for a later StartKeeper.
func KeeperAhead() {
	started := make(chan Keeper, 1)
	ahead.Store(&started)
	go func() {
		k, _ := start(usual) // StartKeeper tries again, and reports the cause
		started <- k
	}()
}

func take() (k Keeper) {
	if started := ahead.Swap(nil); started != nil {
		k = <-*started
	}
	return k
}

// DismissKeeper ends a keeper that was started ahead and is not wanted.
func DismissKeeper() {
	if k := take(); k.PID != 0 {
		k.kill()
		go k.collect()
	}
}

// StartKeeper returns a keeper that has had no order yet.
func StartKeeper(o Options) (Keeper, error) {
	if o != usual {
		DismissKeeper()
	} else if k := take(); k.PID != 0 {
		return k, nil
	}
	k, err := start(o)
	// The namespaces of a keeper that has ended count against the user's quota for a moment more.
	const pause, patience = 10 * time.Millisecond, 30
	for try := 0; try < patience && errors.Is(err, syscall.ENOSPC) && !turnedOff(); try++ {
		time.Sleep(pause)
		k, err = start(o)
	}
	return k, err
}

// turnedOff tells whether the quota of a kind of namespace is nought.
func turnedOff() bool {
	return slices.ContainsFunc([]string{"user", "mnt", "pid", "ipc", "uts", "net"}, func(kind string) bool {
		quota, err := os.ReadFile("/proc/sys/user/max_" + kind + "_namespaces")
		return err != nil || string(quota) == "0\n"
	})
}

func start(o Options) (k Keeper, err error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return k, os.NewSyscallError("socketpair", err)
	}
	defer syscall.Close(ends[1])
	const closed = ^uintptr(0)
	k.Socket = os.NewFile(uintptr(ends[0]), "keeper")
	k.PID, err = syscall.ForkExec("/proc/self/exe", []string{KeeperName}, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1"}, // fewer threads to start
		Files: []uintptr{closed, closed, closed, uintptr(ends[1])},
		Sys:   o.attributes(),
	})
	if err != nil {
		k.Socket.Close()
		return Keeper{}, err
	}
	if o.Namespaces {
		if err := k.mapOwnIDs(); err != nil {
			k.kill()
			k.collect()
			return Keeper{}, err
		}
	}
	return k, nil
}

// The capabilities that a keeper has in its namespaces.
const (
	capDACOverride    = 1
	capSetPCap        = 8
	capNetBindService = 10
	capNetAdmin       = 12
	capSysChroot      = 18
	capSysPtrace      = 19
	capSysAdmin       = 21
)

func (o Options) attributes() *syscall.SysProcAttr {
	sys := &syscall.SysProcAttr{Setsid: !o.InOurGroup}
	if !o.Namespaces {
		return sys
	}
	// Asked to map the ids, package syscall would copy our memory for a real fork.
	sys.Cloneflags = syscall.CLONE_VM | syscall.CLONE_VFORK |
		syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
	if !o.HostNetwork {
		sys.Cloneflags |= syscall.CLONE_NEWNET
	}
	sys.AmbientCaps = []uintptr{capDACOverride, capSetPCap, capNetBindService, capNetAdmin, capSysChroot, capSysPtrace, capSysAdmin}
	return sys
}

// mapOwnIDs gives the keeper our user and group. It must stay dumpable until its first order.
func (k Keeper) mapOwnIDs() error {
	itself := func(id int) string { return strconv.Itoa(id) + " " + strconv.Itoa(id) + " 1" }
	for _, file := range [][2]string{{"uid_map", itself(os.Geteuid())}, {"setgroups", "deny"}, {"gid_map", itself(os.Getegid())}} {
		fd, err := syscall.Open("/proc/"+strconv.Itoa(k.PID)+"/"+file[0], syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			_, err = syscall.Write(fd, []byte(file[1]))
			syscall.Close(fd)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Blocked tells whether an error of StartKeeper's means that namespaces are not to be had.
func Blocked(err error) bool {
	return slices.Contains([]error{syscall.EPERM, syscall.EACCES, syscall.ENOSPC, syscall.EUSERS, syscall.EINVAL, syscall.ENOSYS}, err)
}

func (k Keeper) kill() {
	_ = syscall.Kill(k.PID, syscall.SIGKILL) // it is ours until it is collected
	k.Socket.Close()
}

func (k Keeper) collect() {
	for {
		if _, err := syscall.Wait4(k.PID, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
