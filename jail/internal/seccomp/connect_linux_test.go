package seccomp

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// decoy is a socket of the host. reached reports whether anything has come to
// it since the last time.
func decoy(t *testing.T, path string, kind int) (reached func() bool) {
	fd := socket(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
	t.Cleanup(func() { unix.Close(fd) })
	check(unix.Bind(fd, unixAddress(path)))
	if kind == unix.SOCK_DGRAM {
		return func() bool {
			_, err := unix.Read(fd, make([]byte, 1))
			return err == nil
		}
	}
	check(unix.Listen(fd, 64))
	return func() bool {
		peer, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC)
		return err == nil && unix.Close(peer) == nil
	}
}

// routes are ways to reach the socket "s" of the current directory, DIR.
var routes = []struct {
	name    string
	prepare []string
	path    string
}{
	{"relative", nil, "s"},
	{"absolute", nil, "DIR/s"},
	{"parent", []string{"cd sub"}, "../s"},
	{"above the root", nil, "/../..DIR/s"},
	{"renamed", []string{"rename s sub/t"}, "sub/t"},
	{"hard link", []string{"link s t"}, "t"},
	{"symlink", []string{"symlink ../s sub/t"}, "sub/t"},
	{"descriptor", []string{"open s 99"}, "/proc/self/fd/99"},
	{"directory descriptor", []string{"open . 99", "cd /"}, "/dev/fd/99/s"},
	{"not dumpable", []string{fmt.Sprint("call ", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)}, "s"},
}

func TestBrokerTellsHostFromJail(t *testing.T) {
	for _, route := range routes {
		t.Run(route.name, func(t *testing.T) {
			enter := func(o Options) (j *jail, dir string) {
				dir = shortTempDir(t)
				check(os.Mkdir(filepath.Join(dir, "sub"), 0o700))
				return start(t, setup{Options: o, Dir: dir}), dir
			}
			follow := func(j *jail, dir, want string) string {
				for _, step := range route.prepare {
					j.want("ok", step)
				}
				path := strings.Replace(route.path, "DIR", dir, 1)
				j.want(want, "connect", path)
				return path
			}

			control, dir := enter(Options{})
			reached := decoy(t, dir+"/s", unix.SOCK_STREAM)
			if follow(control, dir, "ok"); !reached() {
				t.Error("the decoy was not reached without the broker")
			}

			j, dir := enter(brokered)
			reached = decoy(t, dir+"/s", unix.SOCK_STREAM)
			j.want("ok", "listen other 1")
			j.wantReports("refused " + follow(j, dir, "EACCES"))
			if reached() {
				t.Error("the decoy was reached")
			}

			j, dir = enter(brokered)
			j.want("ok", "listen s 1")
			follow(j, dir, "ok")
			j.want("ok", "accept s")
			j.wantReports()
		})
	}
}

func TestBrokerFollowsNoMagicLink(t *testing.T) {
	dir := shortTempDir(t)
	reached := decoy(t, dir+"/s", unix.SOCK_STREAM)
	control, j := start(t, setup{Dir: dir}), start(t, setup{Options: brokered, Dir: dir})
	for _, path := range []string{"/proc/self/cwd/s", "/proc/self/root" + dir + "/s"} {
		if got := control.do("connect", path); got != "ok" || !reached() {
			t.Errorf("%s without the broker: %s", path, got)
		}
		if got := j.do("connect", path); got == "ok" || reached() {
			t.Errorf("%s: %s", path, got)
		}
	}
}

func TestBrokerWhileTheNameChanges(t *testing.T) {
	dir := shortTempDir(t)
	reached := decoy(t, dir+"/host", unix.SOCK_STREAM)
	j := start(t, setup{Options: brokered, Dir: dir})
	j.want("ok", "listen own 1")
	stop, stopped := make(chan bool), make(chan bool)
	go func() {
		for {
			select {
			case <-stop:
				close(stopped)
				return
			default:
				check(unix.Renameat2(unix.AT_FDCWD, dir+"/own", unix.AT_FDCWD, dir+"/host", unix.RENAME_EXCHANGE))
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for seen := map[string]int{}; seen["ok"] < 100 || seen["EACCES"] < 100; {
		got := j.do("connect own")
		if seen[got]++; reached() || got != "ok" && got != "EACCES" {
			t.Fatalf("the decoy was reached, or the result is wrong: %v", seen)
		}
		if got == "ok" {
			j.want("ok", "accept own")
		}
	}
}

// The overlay exists in the jail's mount namespace alone, and stat gives its
// files another device than sock_diag does.
func TestBrokerOnAnOverlay(t *testing.T) {
	dir := shortTempDir(t)
	j := start(t, setup{Options: brokered, Dir: dir, Overlay: true})
	j.want("ok", "listen merged/s 8")
	j.want("ok", "symlink", dir+"/merged/s", "absolute")
	j.want("ok", "connect merged/s")
	j.want("ok", "connect absolute")
}

func TestBrokerWithManySockets(t *testing.T) {
	const count = 900 // more than one netlink datagram describes
	j := start(t, setup{Options: brokered})
	for i := range count {
		j.want("ok", "listen", i, 1)
	}
	for i := 0; i < count; i += 30 {
		j.want("ok", "connect", i)
	}
}

func TestBrokerKeepsTheKernelsResults(t *testing.T) {
	for _, o := range []Options{{}, brokered} {
		dir := shortTempDir(t)
		check(os.WriteFile(dir+"/file", nil, 0o600))
		j := start(t, setup{Options: o, Dir: dir})
		for _, test := range []struct {
			want string
			step []any
		}{
			{"ENOENT", []any{"connect missing"}},
			{"ENOENT", []any{"connect /proc/self/fd/999"}},
			{"ENOTDIR", []any{"connect file/s"}},
			{"ECONNREFUSED", []any{"connect file"}},
			{"ok", []any{"bind deaf"}},
			{"ECONNREFUSED", []any{"connect deaf"}},
			{"ok", []any{"listen s 0"}},
			{"ok", []any{"connect-nonblocking s"}},
			{"EAGAIN", []any{"connect-nonblocking s"}},
			{"ok", []any{"close s"}},
			{"ECONNREFUSED", []any{"connect s"}},
			{"ECONNREFUSED", []any{"connect @own"}},
			{"ok", []any{"listen @own 1"}},
			{"ok", []any{"connect @own"}},
			{"ECONNREFUSED", []any{"connect-tcp 4000 0"}},
			{"ok", []any{"listen-tcp 4000"}},
			{"ok", []any{"connect-tcp 4000 0"}},
			{"EINPROGRESS", []any{"connect-tcp 4000", unix.SOCK_NONBLOCK}},
			{"ok", []any{"dial"}},
			{"ok", []any{"connect-netlink 0"}},
			{"EBADF", []any{"call", unix.SYS_CONNECT, -1}},
			{"ENOTSOCK", []any{"call", unix.SYS_CONNECT, 0}},
			{"EFAULT", []any{"call", unix.SYS_CONNECT, 0, 1, 16}},
			{"EINVAL", []any{"call", unix.SYS_CONNECT, 0, 1, -1}},
			{"EINVAL", []any{"connect-raw", unix.AF_UNIX, unix.AF_UNIX, 0}},
			{"EINVAL", []any{"connect-raw", unix.AF_UNIX, unix.AF_UNIX, 2}},
			{"ENOENT", []any{"connect-raw", unix.AF_UNIX, unix.AF_UNIX, 110}},
			{"EINVAL", []any{"connect-raw", unix.AF_UNIX, unix.AF_UNIX, 111}},
			{"EINVAL", []any{"connect-raw", unix.AF_UNIX, unix.AF_INET, 16}},
			{"EAFNOSUPPORT", []any{"connect-raw", unix.AF_INET, unix.AF_UNIX, 16}},
			{"ok", []any{"pair 0"}},
			{"ok", []any{"pair", unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK}},
			{"EFAULT", []any{"call", unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM, 0, 1}},
		} {
			if got := j.do(test.step...); got != test.want {
				t.Errorf("%+v: %v: got %s, want %s", o, test.step, got, test.want)
			}
		}
		j.wantReports()
	}
}

func TestBrokerStaysInTheJailsNetwork(t *testing.T) {
	name := "@" + shortTempDir(t)
	reached := decoy(t, name, unix.SOCK_STREAM)
	j := start(t, setup{Options: brokered})
	if j.want("ECONNREFUSED", "connect", name); reached() {
		t.Error("the decoy was reached")
	}
	j.want("EPERM", "connect-netlink", unix.RTMGRP_LINK)
}

func TestBrokerWithoutSockets(t *testing.T) {
	j := start(t, setup{Options: brokered, noSockets: true})
	for _, name := range []string{"own", "@own"} {
		j.want("ok", "listen", name, 1)
		j.want("EACCES", "connect", name)
		j.wantReports("refused " + name)
	}
	j.want("ok", "dial")
}

func TestBrokerClosesDatagrams(t *testing.T) {
	dir := shortTempDir(t)
	reached := decoy(t, dir+"/s", unix.SOCK_DGRAM)
	control, j := start(t, setup{Dir: dir}), start(t, setup{Options: brokered, Dir: dir})
	for _, kind := range []int{unix.SOCK_DGRAM, unix.SOCK_RAW | unix.SOCK_CLOEXEC} {
		for step, want := range map[string]string{"sendto": "EACCES", "pair-sendto": "ok"} {
			if control.want("ok", step, "s", kind); !reached() {
				t.Errorf("%s of type %#x did not reach the decoy without the broker", step, kind)
			}
			if j.want(want, step, "s", kind); reached() {
				t.Errorf("%s of type %#x reached the decoy", step, kind)
			}
		}
	}
}

func TestBrokerBlockedConnectHoldsUpNothing(t *testing.T) {
	j := start(t, setup{Options: brokered})
	j.want("ok", "listen full 0")
	j.want("ok", "connect full")
	for busy.Load() != 0 {
		runtime.Gosched()
	}
	j.send("go connect full")
	for busy.Load() == 0 {
		runtime.Gosched()
	}
	j.want("ENOENT", "connect missing")
	j.want("ok", "accept full")
	if got := j.result(); got != "ok" {
		t.Errorf("the blocked connect: %s", got)
	}
}

func TestBrokerLeaksNoDescriptor(t *testing.T) {
	dir := shortTempDir(t)
	decoy(t, dir+"/host", unix.SOCK_STREAM)
	j := start(t, setup{Options: brokered, Dir: dir})
	j.want("ok", "listen own 64")
	j.want("ok", "open . 99")
	j.want("ok", "connect own")
	open := func() int { return len(must(os.ReadDir("/proc/self/fd"))) }
	before := open()
	for range 20 {
		j.want("ok", "connect /proc/self/fd/99/own")
		j.want("EACCES", "connect host")
		j.want("ENOENT", "connect missing")
		j.want("ok", "pair 0")
	}
	if after := open(); after > before {
		t.Errorf("%d descriptors before, %d after", before, after)
	}
}
