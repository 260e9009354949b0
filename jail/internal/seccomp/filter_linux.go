// Package seccomp decides which system calls a jailed process may make, and
// answers those that the supervisor must see.
//
// Two filters stack. The base filter is an allow list that the whole jail
// inherits. Each command adds a small one that carries its listener. Both
// return USER_NOTIF for the same calls: the kernel gives such a tie to the
// newest filter, and fails the call with ENOSYS where that has no listener.
// An error from the base filter would outrank the notification and hide it.
//
// A notified call is continued only where the kernel's own checks are enough, so
// no protection depends on memory that the caller could change after it was
// read. The package trusts the kernel and nothing that a jailed process says.
// The rules are in generate/tables_linux.go.
package seccomp

//go:generate go run -tags libseccomp ./generate

import (
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Options make up for what the rest of the jail cannot enforce on this machine.
type Options struct {
	// BrokerSockets has the supervisor make every connection, because Landlock
	// guards Unix sockets only from ABI 9. It needs setting in both filters.
	BrokerSockets bool
	// Offline refuses IPv4 and IPv6 sockets, for want of a network namespace.
	Offline bool
	// OnHost stands in for all namespaces. It needs a Guard among the Handlers, and but for a Tool BrokerSockets and Sockets.
	OnHost bool
	// NoOwners is for OnHost where Landlock does not confine signals.
	NoOwners bool
	// Reads shows the Guard every open. Only a command's filter needs it.
	Reads bool
	// Deaf is for where another program holds the one listener that a process can have.
	Deaf bool
	// HostProc is for a command that sees the host's /proc. Only its own filter needs it.
	HostProc bool
	// Network shows the supervisor every connection. Only a command's filter needs it.
	Network bool
	// Tool is for an agent tool's own process, which has the host's network.
	Tool bool
	// Trace shows the supervisor every path. Only a command's filter has it.
	Trace bool
	// Journal shows the supervisor every change to a file. Only a command's or a tool's filter needs it.
	Journal bool
	// SignalsUpTo shows the supervisor the signals for processes and groups with
	// an id up to this one. Only a command's filter needs it.
	SignalsUpTo int
}

// LoadBase puts the calling thread, and all that it starts, under the allow
// list. The thread must be locked and have no_new_privs set.
func LoadBase(o Options) error {
	program, err := baseProgram(runtime.GOARCH, o)
	if err == nil {
		_, err = load(program, 0)
	}
	if err != nil {
		return fmt.Errorf("loading the base seccomp filter: %w", err)
	}
	return nil
}

// LoadCommand adds the filter of one command to the calling locked thread, and
// returns its listener for Serve. The listener is closed on exec.
func LoadCommand(o Options) (listener int, err error) {
	program, err := commandProgram(runtime.GOARCH, o)
	if err == nil && o.Deaf {
		_, err = load(program, 0)
		return -1, err
	} else if err == nil {
		// The second flag keeps a signal from restarting a call that the
		// supervisor has begun to carry out. It came with Linux 5.19.
		listener, err = load(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	}
	if errors.Is(err, unix.EINVAL) {
		listener, err = load(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return -1, fmt.Errorf("loading a command's seccomp filter: %w", err)
	}
	return listener, nil
}

// LoadProbe adds to the base filter what a program needs that gets no listener.
func LoadProbe() error {
	program, err := link(runtime.GOARCH, Options{}, unix.SECCOMP_RET_ALLOW, "probe")
	if err == nil {
		_, err = load(program, 0)
	}
	return err
}

// CanListen tells whether a filter can have a listener. It spoils the calling thread.
func CanListen() bool {
	allow, _ := binary.Append(nil, binary.LittleEndian, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	listener, err := load(allow, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	return err == nil && unix.Close(listener) == nil
}

//go:embed bpf
var compiled embed.FS

func baseProgram(arch string, o Options) ([]byte, error) {
	return link(arch, o, unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS), append(o.common(), "allowed")...)
}

func commandProgram(arch string, o Options) ([]byte, error) {
	if o.Deaf {
		return link(arch, o, unix.SECCOMP_RET_ALLOW, "command")
	}
	return link(arch, o, unix.SECCOMP_RET_ALLOW, slices.Concat(o.common(),
		when(o.OnHost, "dumpable"), when(o.OnHost || o.Tool, "guard"), when(o.Reads, "reads"), when(o.HostProc, "hostproc"), when(o.Network, "network"),
		when(o.Tool, "tool"), when(o.Trace, "trace"), when(o.Journal, "journal"), when(o.SignalsUpTo > 0, "signals"), []string{"watch", "command"})...)
}

// common returns the tables that both filters have.
func (o Options) common() []string {
	return slices.Concat([]string{"escapes"}, when(o.Offline, "offline"), when(o.BrokerSockets && o.Deaf, "nounix"), when(o.BrokerSockets && !o.Deaf, "broker"),
		when(o.OnHost && !o.Tool, "loopback"), when(o.OnHost && o.Tool && o.BrokerSockets && !canTake(), "kept"), when(o.OnHost, "onhost"), when(o.NoOwners, "noowners"))
}

func when(wanted bool, table string) []string {
	if wanted {
		return []string{table}
	}
	return nil
}

// link joins compiled tables, each of which runs on into the next when none of
// its rules matches.
func link(arch string, o Options, otherwise uint32, tables ...string) ([]byte, error) {
	var program []byte
	for _, table := range tables {
		code, err := compiled.ReadFile("bpf/" + arch + "/" + table + ".bpf")
		if err != nil {
			return nil, fmt.Errorf("no filter was compiled for %s", arch)
		}
		if table == "signals" && o.SignalsUpTo != AllSignals {
			skip, err := skipLaterProcesses(o.SignalsUpTo, len(code))
			if err != nil {
				return nil, err
			}
			program = append(program, skip...)
		}
		program = append(program, code...)
	}
	return binary.Append(program, binary.LittleEndian, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: otherwise})
}

func load(program []byte, flags uintptr) (int, error) {
	header := unix.SockFprog{
		Len:    uint16(len(program) / unix.SizeofSockFilter),
		Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0])),
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
