package e2e

import (
	"errors"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// use takes steps such as memory=100, each of which is bounded.
func use(steps []string) error {
	for _, step := range steps {
		name, value, _ := strings.Cut(step, "=")
		n, _ := strconv.Atoi(value)
		if err := uses[name](n, value); err != nil {
			return err
		}
	}
	return nil
}

func mapMemory(megabytes, flags int) error {
	_, err := unix.Mmap(-1, 0, megabytes<<20, unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_ANON)
	return err
}

var uses = map[string]func(n int, text string) error{
	"memory":  func(n int, _ string) error { return mapMemory(n, unix.MAP_PRIVATE|unix.MAP_POPULATE) },
	"shared":  func(n int, _ string) error { return mapMemory(n, unix.MAP_SHARED|unix.MAP_POPULATE) },
	"reserve": func(n int, _ string) error { return mapMemory(n, unix.MAP_PRIVATE|unix.MAP_NORESERVE) },
	"nameless": func(n int, _ string) error {
		fd, err := unix.MemfdCreate("nameless", 0)
		if err != nil {
			return err
		}
		return unix.Fallocate(fd, 0, 0, int64(n)<<20)
	},
	"threads": func(n int, _ string) error {
		for range n {
			locked := make(chan struct{})
			go func() {
				runtime.LockOSThread()
				close(locked)
				time.Sleep(time.Hour)
			}()
			<-locked
		}
		return nil
	},
	// untag sheds what ua knows a command's processes by.
	"untag": func(int, string) error { return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{}) },
	"spin": func(milliseconds int, _ string) error {
		for used := (unix.Timespec{}); used.Nano() < int64(milliseconds)*1e6; {
			if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used); err != nil {
				return err
			}
		}
		return nil
	},
	"listen": func(int, string) error {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			go greet(l)
		}
		return err
	},
	"touch": func(_ int, name string) error { return os.WriteFile(name, nil, 0o600) },
	// await stays long enough to be counted, and then until a file exists.
	"await": func(_ int, name string) error {
		time.Sleep(200 * time.Millisecond)
		for deadline := time.Now().Add(45 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(name); err == nil {
				return nil
			}
		}
		return errors.New(name + " never appeared")
	},
}
