package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"
)

// probe makes one attempt and prints "ok" or the name of its error.
func probe(name string, args []string) int {
	err := attempts[name](args)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		fmt.Println(unix.ErrnoName(errno))
	} else if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("ok")
		return 0
	}
	return 1
}

func call(number, a, b, c uintptr) error {
	if _, _, errno := unix.Syscall(number, a, b, c); errno != 0 {
		return errno
	}
	return nil
}

func dial(network, address string) error {
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if greeting, err := io.ReadAll(conn); string(greeting) != "hello" {
		return errors.Join(errors.New("no greeting"), err)
	}
	return nil
}

// Those that would change the machine have arguments that the kernel rejects.
var attempts = map[string]func(args []string) error{
	"use":       use,
	"confined":  runConfined,
	"sdk":       func(args []string) error { return askWithSDK(args[0], args[1]) },
	"mcp":       func([]string) error { return shellServer().Run(context.Background(), new(mcp.StdioTransport)) },
	"mirror":    func([]string) error { return serveMirror() },
	"dial-many": func(args []string) error { return dialMany(args[0]) },
	"dial":      func(args []string) error { return dial(args[0], args[1]) },
	"listen-and-dial": func(args []string) error {
		l, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		defer l.Close()
		go greet(l)
		return dial(args[0], l.Addr().String())
	},
	"answer-once": func(args []string) error {
		l, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		defer l.Close()
		conn, err := l.Accept()
		if err == nil {
			_, err = io.WriteString(conn, "hello")
		}
		return err
	},
	"raw-socket": func([]string) error {
		_, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP)
		return err
	},
	"ptrace": func([]string) error { return call(unix.SYS_PTRACE, unix.PTRACE_TRACEME, 0, 0) },
	"mount":  func(args []string) error { return unix.Mount("tmpfs", args[0], "tmpfs", 0, "") },
	"module": func([]string) error { return call(unix.SYS_FINIT_MODULE, ^uintptr(0), 0, 0) },
	"clone3": func([]string) error { return call(unix.SYS_CLONE3, 0, 0, 0) },
	"keyring": func([]string) error {
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_PROCESS_KEYRING, true)
		return err
	},
	"io_uring": func([]string) error {
		var params [120]byte
		if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0); errno != 0 {
			return errno
		}
		return nil
	},
	"type":         func([]string) error { return unix.IoctlSetPointerInt(0, unix.TIOCSTI, 'y') },
	"fchmod-stdin": func([]string) error { return unix.Fchmod(0, 0o600) },
	"truncate":     func(args []string) error { return os.Truncate(args[0], 0) },
	// terminate CALL ID
	"terminate": func(args []string) error {
		id, _ := strconv.Atoi(args[1])
		return terminations[args[0]](id)
	},
	// run-as NAME FILE ARG... starts a program through a descriptor.
	"run-as": func(args []string) error {
		fd, err := unix.Open(args[1], unix.O_PATH, 0)
		if err != nil {
			return err
		}
		argv, _ := syscall.SlicePtrFromStrings(append(args[:1], args[2:]...))
		_, _, errno := unix.Syscall6(unix.SYS_EXECVEAT, uintptr(fd), uintptr(unsafe.Pointer(new(byte))), uintptr(unsafe.Pointer(&argv[0])), 0, unix.AT_EMPTY_PATH, 0)
		return errno
	},
	"signal": func(args []string) error {
		pid, _ := strconv.Atoi(args[0])
		return unix.Kill(pid, 0)
	},
}

// terminations are the ways to send SIGTERM to a process.
var terminations = map[string]func(id int) error{
	"kill":   func(id int) error { return unix.Kill(id, unix.SIGTERM) },
	"tkill":  func(id int) error { return call(unix.SYS_TKILL, uintptr(id), uintptr(unix.SIGTERM), 0) },
	"tgkill": func(id int) error { return unix.Tgkill(id, id, unix.SIGTERM) },
	"pidfd": func(id int) error {
		fd, err := unix.PidfdOpen(id, 0)
		if err != nil {
			return err
		}
		return unix.PidfdSendSignal(fd, unix.SIGTERM, nil, 0)
	},
	"queue": func(id int) error {
		info := unix.Siginfo{Signo: int32(unix.SIGTERM), Code: -1}
		if _, _, errno := unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(id), uintptr(unix.SIGTERM), uintptr(unsafe.Pointer(&info))); errno != 0 {
			return errno
		}
		return nil
	},
}
