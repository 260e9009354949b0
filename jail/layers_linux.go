package jail

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// Layers are the kernel mechanisms that a jail uses.
type Layers struct {
	Namespaces bool
	Landlock   int // the ABI version; 0 for none
	Seccomp    bool
	Deaf       bool // another program holds the seccomp listener
	MaskedProc bool // is why there are no namespaces
	HostProc   bool // /proc is the host's, in a PID namespace of the jail's own
	Proxy      bool // the supervisor leads connections out
	Shared     bool // many calls share the jail
	Trace      bool // the supervisor sees every path that a command names
	Tool       bool // the jail is an agent tool's own
}

var (
	errNoNamespaces = errors.New("user namespaces are not available")
	errMaskedProc   = errors.New("no new /proc can be mounted")
)

// ABIVariable caps the Landlock ABI, to try ua as an older kernel would run it.
const ABIVariable = "UA_LANDLOCK_ABI"

// probe returns what the kernel offers. Namespaces show only in the attempt.
func probe() (Layers, error) {
	l := Layers{Namespaces: true}
	if abi, err := ll.LandlockGetABIVersion(); err == nil {
		l.Landlock = abi
	}
	if value := os.Getenv(ABIVariable); value != "" {
		limit, err := strconv.ParseUint(value, 10, 8)
		if err != nil {
			return l, fmt.Errorf("%s=%q is not a Landlock ABI version", ABIVariable, value)
		}
		l.Landlock = min(l.Landlock, int(limit))
	}
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	if l.Seccomp = err == nil; l.Seccomp && mode != 0 {
		_ = thread.Run(func() error {
			l.Deaf = thread.ForbidGains(false) != nil || !seccomp.CanListen()
			return nil
		})
	}
	return l, nil
}

// Listens tells whether the supervisor hears of commands' system calls.
func (l Layers) Listens() bool { return l.Seccomp && !l.Deaf }

// OnHost tells a jail in which the supervisor stands in for the namespaces.
func (l Layers) OnHost() bool { return !l.Namespaces && l.Listens() }

// Confines tells whether paths can be hidden and protected.
func (l Layers) Confines() bool { return l.Namespaces || l.OnHost() }

// Weaker lists what a jail gives up that runs in spite of it, and how to get it back.
func (l Layers) Weaker() (lost []string, remedy string) {
	switch {
	case l.OnHost():
		lost = []string{
			"a hostile program can race the check that hides secrets in the workspace and in other writable directories",
			"commands see the host's processes with their command lines, and can slow them",
			"commands learn the size and times of any file that they can name",
			"unless sandbox.tmp is \"private\", commands read and write all in the host's /tmp and /dev/shm",
			"the jail's servers take ports of the host's loopback, where its programs reach them",
			"processes stay if the jail's keeper is killed from outside",
			"under `ua run`, a tool's temporary files lie in its real state until the run ends, where one started outside ua may find them",
			"commands have no UDP, there is no System V IPC, most file rules refuse to run unless they only deny changes, and `ua allow` shows a path only to the next jail",
		}
		if l.MaskedProc {
			return lost, procRemedy
		}
		return lost, namespaceRemedy
	case l.Namespaces && l.Deaf:
		lost = []string{
			"there is no network, no undo of single commands, no limit on resources, no `ua run` and no jail that lasts between calls",
			"the programs that a command starts are neither logged nor checked, and forbidden system calls fail without a line in the log",
		}
		if l.Landlock < unixSocketABI {
			lost = append(lost, "there are no Unix sockets")
		}
		if l.Landlock < signalABI {
			lost = append(lost, "a command can signal the jail's shell and other commands")
		}
		return lost, listenerRemedy
	}
	return nil, ""
}

// WeakerFor names the cause of what is Weaker.
func (l Layers) WeakerFor() string {
	if l.Namespaces {
		return "another program holds the seccomp listener"
	} else if l.MaskedProc {
		return errMaskedProc.Error()
	}
	return errNoNamespaces.Error()
}

// lacks says what is lost for each layer that only Permissive does without.
func (l Layers) lacks() (lost []string) {
	if !l.Confines() {
		lost = append(lost, "neither user namespaces nor a seccomp listener: files in shown directories cannot be hidden or protected, file modes can be changed anywhere, and there is no loopback and no /tmp")
	}
	if l.Landlock == 0 {
		lost = append(lost, "no Landlock: only mounts guard files, and a command can reach the descriptors of another with a wider grant")
	}
	if !l.Seccomp {
		lost = append(lost, "no seccomp: every system call is open, and the host's sockets may be reachable")
	}
	return lost
}

func (l Layers) filter() seccomp.Options {
	return seccomp.Options{
		BrokerSockets: l.Landlock < unixSocketABI || l.OnHost() && !l.Tool, Offline: !l.Confines(), Trace: l.Trace, Tool: l.Tool,
		OnHost: l.OnHost(), NoOwners: l.OnHost() && l.Landlock < signalABI, Deaf: l.Deaf,
	}
}

func (l *Layers) switches() []*bool {
	return []*bool{&l.Namespaces, &l.Seccomp, &l.Deaf, &l.HostProc, &l.Shared, &l.Proxy, &l.Trace}
}

// args and parseLayers carry the layers on the worker's command line.
func (l Layers) args() []string {
	args := []string{strconv.Itoa(l.Landlock)}
	for _, on := range l.switches() {
		args = append(args, strconv.FormatBool(*on))
	}
	return args
}

func parseLayers(args []string) (l Layers, err error) {
	if len(args) != 1+len(l.switches()) {
		return l, errors.New("only ua itself starts a worker")
	}
	for i, on := range l.switches() {
		*on = args[1+i] == "true"
	}
	l.Landlock, err = strconv.Atoi(args[0])
	return l, err
}
