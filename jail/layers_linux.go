package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/seccomp"
)

// Layers are the kernel mechanisms that a jail uses.
type Layers struct {
	Namespaces bool
	Landlock   int // the ABI version; 0 for none
	Seccomp    bool
	HostProc   bool // /proc is the host's, in a PID namespace of the jail's own
	Proxy      bool // the supervisor leads connections out
	Shared     bool // many calls share the jail
	Trace      bool // the supervisor sees every path that a command names
}

var errNoNamespaces = errors.New("user namespaces are not available")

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
	_, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	l.Seccomp = err == nil
	return l, nil
}

// lacks says what is lost for each missing layer.
func (l Layers) lacks() (lost []string) {
	if !l.Namespaces {
		lost = append(lost, "no user namespaces: files in shown directories cannot be hidden or protected, file modes can be changed anywhere, the host's processes are listed, jobs can outlive the call, and there is no loopback and no /tmp")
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
	return seccomp.Options{BrokerSockets: l.Landlock < unixSocketABI, Offline: !l.Namespaces, Trace: l.Trace}
}

// args and parseLayers carry the layers on the worker's command line.
func (l Layers) args() []string {
	return []string{strconv.FormatBool(l.Namespaces), strconv.Itoa(l.Landlock), strconv.FormatBool(l.Seccomp), strconv.FormatBool(l.HostProc), strconv.FormatBool(l.Shared), strconv.FormatBool(l.Proxy), strconv.FormatBool(l.Trace)}
}

func parseLayers(args []string) (l Layers, err error) {
	if len(args) != 7 {
		return l, errors.New("only ua itself starts a worker")
	}
	var errs [7]error
	l.Namespaces, errs[0] = strconv.ParseBool(args[0])
	l.Landlock, errs[1] = strconv.Atoi(args[1])
	l.Seccomp, errs[2] = strconv.ParseBool(args[2])
	l.HostProc, errs[3] = strconv.ParseBool(args[3])
	l.Shared, errs[4] = strconv.ParseBool(args[4])
	l.Proxy, errs[5] = strconv.ParseBool(args[5])
	l.Trace, errs[6] = strconv.ParseBool(args[6])
	return l, cmp.Or(errs[:]...)
}
