package seccomp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// probe runs a step for each line of input, and prints a line for its result.
// A step that begins with "go" runs beside the following ones.
func probe() {
	// This leaves the steps to other threads, whose ids are not the process's.
	runtime.LockOSThread()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words, beside := strings.CutPrefix(lines.Text(), "go ")
		done := make(chan struct{})
		go func() {
			defer close(done)
			fields := strings.Fields(words)
			fmt.Println(describe(steps[fields[0]](fields[1:])))
		}()
		if !beside {
			<-done
		}
	}
}

func describe(err error) string {
	var errno unix.Errno
	switch {
	case err == nil:
		return "ok"
	case errors.As(err, &errno):
		return unix.ErrnoName(errno)
	default:
		return err.Error()
	}
}

func number(text string) int { return int(must(strconv.ParseInt(text, 0, 64))) }

func socket(domain, kind int) int { return must(unix.Socket(domain, kind, 0)) }

func unixAddress(path string) *unix.SockaddrUnix { return &unix.SockaddrUnix{Name: path} }

func loopback(port string) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number(port)}
}

// servers are the probe's listening sockets, by path.
var servers = map[string]int{}

var steps = map[string]func(args []string) error{
	"call": func(args []string) error {
		var a [7]uintptr
		for i, arg := range args {
			a[i] = uintptr(number(arg))
		}
		if _, _, errno := unix.Syscall6(a[0], a[1], a[2], a[3], a[4], a[5], a[6]); errno != 0 {
			return errno
		}
		return nil
	},
	"cd":      func(args []string) error { return os.Chdir(args[0]) },
	"rename":  func(args []string) error { return os.Rename(args[0], args[1]) },
	"link":    func(args []string) error { return os.Link(args[0], args[1]) },
	"symlink": func(args []string) error { return os.Symlink(args[0], args[1]) },
	"open": func(args []string) error { // PATH as descriptor N
		return unix.Dup3(must(unix.Open(args[0], unix.O_PATH, 0)), number(args[1]), 0)
	},
	"chmod": func(args []string) error { return must(os.OpenRoot(".")).Chmod(args[0], 0o640) },
	"filter": func(args []string) error { // one that allows everything, with these flags
		allowAll := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
		_, err := load(unsafe.Slice((*byte)(unsafe.Pointer(&allowAll)), unix.SizeofSockFilter), uintptr(number(args[0])))
		return err
	},
	"attach": func([]string) error {
		file, ok := Attach()
		if !ok {
			return errors.New("outside")
		}
		defer file.Close()
		if must(unix.FcntlInt(file.Fd(), unix.F_GETFD, 0)) != unix.FD_CLOEXEC {
			return errors.New("not closed on exec")
		}
		_, err := io.WriteString(file, "hello")
		return err
	},

	"bind": func(args []string) error {
		return unix.Bind(socket(unix.AF_UNIX, unix.SOCK_STREAM), unixAddress(args[0]))
	},
	"listen": func(args []string) error { // PATH BACKLOG
		fd := socket(unix.AF_UNIX, unix.SOCK_STREAM)
		servers[args[0]] = fd
		return errors.Join(unix.Bind(fd, unixAddress(args[0])), unix.Listen(fd, number(args[1])))
	},
	"accept": func(args []string) error {
		_, _, err := unix.Accept(servers[args[0]])
		return err
	},
	"close": func(args []string) error { return unix.Close(servers[args[0]]) },
	"connect": func(args []string) error {
		fd := socket(unix.AF_UNIX, unix.SOCK_STREAM)
		defer unix.Close(fd)
		if err := unix.Connect(fd, unixAddress(args[0])); err != nil {
			return err
		}
		_, err := unix.Getpeername(fd)
		return err
	},
	"connect-nonblocking": func(args []string) error {
		return unix.Connect(socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK), unixAddress(args[0]))
	},
	"connect-raw": func(args []string) error { // DOMAIN FAMILY SIZE
		address := make([]byte, 256)
		address[0] = byte(number(args[1]))
		copy(address[familySize:], strings.Repeat("x", len(address)))
		return connectRaw(socket(number(args[0]), unix.SOCK_STREAM), address[:number(args[2])])
	},
	"connect-tcp": func(args []string) error { // PORT FLAGS
		return unix.Connect(socket(unix.AF_INET, unix.SOCK_STREAM|number(args[1])), loopback(args[0]))
	},
	"connect-netlink": func(args []string) error {
		return unix.Connect(socket(unix.AF_NETLINK, unix.SOCK_RAW), &unix.SockaddrNetlink{Groups: uint32(number(args[0]))})
	},
	"listen-tcp": func(args []string) error {
		fd := socket(unix.AF_INET, unix.SOCK_STREAM)
		return errors.Join(unix.Bind(fd, loopback(args[0])), unix.Listen(fd, 8))
	},
	"dial": func([]string) error { // as the standard library does it
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer server.Close()
		client, err := net.Dial("tcp", server.Addr().String())
		if err != nil {
			return err
		}
		return client.Close()
	},
	"sendto": func(args []string) error { // PATH TYPE
		fd, err := unix.Socket(unix.AF_UNIX, number(args[1]), 0)
		if err != nil {
			return err
		}
		return unix.Sendto(fd, []byte("x"), 0, unixAddress(args[0]))
	},
	"pair-sendto": func(args []string) error { // PATH TYPE
		pair, err := unix.Socketpair(unix.AF_UNIX, number(args[1]), 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, unixAddress(args[0]))
	},
	"pair": func(args []string) error { // FLAGS
		flags := number(args[0])
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|flags, 0)
		if err != nil {
			return err
		}
		for _, fd := range pair {
			got := must(unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)) & unix.O_NONBLOCK
			got |= must(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)) * unix.SOCK_CLOEXEC
			if got != flags {
				return fmt.Errorf("flags %#x", got)
			}
		}
		must(unix.Write(pair[0], []byte("one")))
		must(unix.Write(pair[0], []byte("two")))
		if n := must(unix.Read(pair[1], make([]byte, 16))); n != len("one") {
			return fmt.Errorf("a message of %d bytes", n)
		}
		return nil
	},
}
