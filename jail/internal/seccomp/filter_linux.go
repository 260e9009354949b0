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
	// HostProc is for a command that sees the host's /proc. Only its own filter needs it.
	HostProc bool
	// Network shows the supervisor every connection. Only a command's filter needs it.
	Network bool
	// Tool is for an agent tool's own process. Only its own filter needs it.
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
	if err == nil {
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

//go:embed bpf
var compiled embed.FS

func baseProgram(arch string, o Options) ([]byte, error) {
	o.Trace = false
	return link(arch, o, "allowed", unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))
}

func commandProgram(arch string, o Options) ([]byte, error) {
	return link(arch, o, "command", unix.SECCOMP_RET_ALLOW)
}

// link joins compiled tables, each of which runs on into the next when none of
// its rules matches.
func link(arch string, o Options, last string, otherwise uint32) ([]byte, error) {
	tables := []string{"escapes"}
	if o.Offline {
		tables = append(tables, "offline")
	}
	if o.BrokerSockets {
		tables = append(tables, "broker")
	}
	if o.HostProc {
		tables = append(tables, "hostproc")
	}
	if o.Network {
		tables = append(tables, "network")
	}
	if o.Tool {
		tables = append(tables, "tool")
	}
	if o.Trace {
		tables = append(tables, "trace")
	}
	if o.Journal {
		tables = append(tables, "journal")
	}
	if o.SignalsUpTo > 0 {
		tables = append(tables, "signals")
	}
	var program []byte
	for _, table := range append(tables, last) {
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
