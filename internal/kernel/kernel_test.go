package kernel

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestClosedDirectoriesOpenButNotByLinks(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err, os.Mkdir(dir+"/closed", 0), os.Symlink("closed", dir+"/link"), os.Symlink(".", dir+"/here"))
	for _, path := range []string{dir + "/link", dir + "/here/closed"} {
		if _, _, _, err := Enter(unix.AT_FDCWD, path, 0o700); err == nil || ChmodDir(unix.AT_FDCWD, path, 0o700) == nil {
			t.Errorf("%s was followed", path)
		}
	}
	fd, old, changed, err := Enter(unix.AT_FDCWD, dir+"/closed", 0o700)
	must(t, err, os.Rename(dir+"/closed", dir+"/moved"))
	defer unix.Close(fd)
	if path, _ := PathOf(fd); old != 0 || !changed || path != dir+"/moved" {
		t.Errorf("got %o, %v, %s", old, changed, path)
	}
	path, release, err := Reach(fd)
	must(t, err)
	defer release()
	must(t, os.WriteFile(path+"/file", []byte("abc"), 0o600))
	if st, err := Stat(fd, "file"); err != nil || st.Size != 3 {
		t.Errorf("got %+v, %v", st, err)
	}
}

func TestOwnProcess(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(dir)
	p, exists := ProcessOf(os.Getpid())
	cwd, _ := DirOf(os.Getpid())
	if !exists || p.Parent != os.Getppid() || p.Start == "" || p.Stopped || p.Zombie || cwd != dir || BootID() == "" {
		t.Errorf("got %+v in %s", p, cwd)
	}
	exe, _ := ExecutableOf(os.Getpid())
	a, errA := os.Stat(exe)
	b, errB := os.Stat(Self())
	if must(t, errA, errB); !os.SameFile(a, b) {
		t.Errorf("%s is not %s", exe, Self())
	}
	if _, exists := ProcessOf(1 << 30); exists {
		t.Error("found a process that cannot be")
	}
}

func TestSockets(t *testing.T) {
	pair, err := Socketpair()
	must(t, err)
	near := os.NewFile(uintptr(pair[0]), "near")
	defer near.Close()
	conn, err := net.FileConn(near)
	must(t, err, unix.Sendmsg(pair[1], []byte("ab"), unix.UnixRights(2, 2, 2), nil, 0))
	defer conn.Close()
	sock := conn.(*net.UnixConn)
	if HungUp(sock) {
		t.Error("an open socket has hung up")
	}
	if unix.Close(pair[1]); !HungUp(sock) {
		t.Error("unread data hid the hang-up")
	}
	n, fds, err := Receive(sock, make([]byte, 2), 2)
	if err != nil || n != 2 || len(fds) != 2 {
		t.Fatalf("got %d, %v, %v", n, fds, err)
	}
	for _, fd := range fds {
		if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); flags != unix.FD_CLOEXEC {
			t.Error("a program would inherit a passed descriptor")
		}
		unix.Close(fd)
	}
}
