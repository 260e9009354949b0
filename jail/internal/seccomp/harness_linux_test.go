package seccomp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

// The test process is the supervisor. It starts itself again as a launcher in
// new namespaces, which loads the filters and becomes the program under test:
// by default the probe, which takes its steps from standard input.

const self = "/proc/self/exe"

func TestMain(m *testing.M) {
	switch os.Args[0] {
	case "launcher":
		fmt.Fprintln(os.Stderr, "launcher:", launch())
		os.Exit(1)
	case "probe":
		probe()
	default:
		os.Exit(m.Run())
	}
}

type filters int

const (
	bothFilters filters = iota
	baseOnly
	unfiltered
)

type setup struct {
	Options
	Filters   filters
	Dir       string
	Overlay   bool     // mount an overlay of two file systems on Dir/merged
	Program   []string // instead of the probe
	noSockets bool
	attach    func() (*os.File, error)
	violation func()
}

var brokered = Options{BrokerSockets: true}

func launch() error {
	var s setup
	if err := json.Unmarshal([]byte(os.Args[1]), &s); err != nil {
		return err
	}
	runtime.LockOSThread()
	diag, err := OpenDiag()
	if err = errors.Join(err, raiseLoopback(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if s.Overlay {
		if err := mountOverlay(); err != nil {
			return err
		}
	}
	fds := []int{int(diag.Fd())}
	if s.Filters != unfiltered {
		if err := LoadBase(s.Options); err != nil {
			return err
		}
	}
	if s.Filters == bothFilters {
		listener, err := LoadCommand(s.Options)
		if err != nil {
			return err
		}
		fds = append(fds, listener)
	}
	const supervisor = 3
	if err := errors.Join(unix.Sendmsg(supervisor, []byte{0}, unix.UnixRights(fds...), nil, 0), unix.Close(supervisor), diag.Close()); err != nil {
		return err
	}
	if s.Program == nil {
		return unix.Exec(self, []string{"probe"}, os.Environ())
	}
	path, err := exec.LookPath(s.Program[0])
	if err != nil {
		return err
	}
	return unix.Exec(path, s.Program, os.Environ())
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

func mountOverlay() error {
	return errors.Join(
		os.Mkdir("lower", 0o700), os.Mkdir("top", 0o700), os.Mkdir("merged", 0o700),
		unix.Mount("tmpfs", "top", "tmpfs", 0, ""), os.Mkdir("top/upper", 0o700), os.Mkdir("top/work", 0o700),
		unix.Mount("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off"),
	)
}

type jail struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	stderr bytes.Buffer
	served sync.WaitGroup

	mu      sync.Mutex
	reports []string
}

func start(t *testing.T, s setup) *jail {
	t.Helper()
	if s.Dir == "" {
		s.Dir = shortTempDir(t)
	}
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "launcher")

	j := &jail{t: t, cmd: exec.Command(self)}
	j.cmd.Args = []string{"launcher", string(must(json.Marshal(s)))}
	j.cmd.Dir, j.cmd.Stderr, j.cmd.ExtraFiles = s.Dir, &j.stderr, []*os.File{theirs}
	j.cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	j.input, j.output = must(j.cmd.StdinPipe()), bufio.NewReader(must(j.cmd.StdoutPipe()))
	err := j.cmd.Start()
	theirs.Close()
	if err != nil {
		testenv.Skip(t, "user namespaces: "+err.Error())
	}
	t.Cleanup(func() {
		_ = j.cmd.Process.Kill() // it may have ended
		j.wait()
	})

	fds := receiveFDs(pair[0])
	if len(fds) == 0 {
		j.wait()
		if strings.Contains(j.stderr.String(), unix.EPERM.Error()) {
			testenv.Skip(t, "capabilities in a user namespace: "+j.stderr.String())
		}
		t.Fatal(j.stderr.String())
	}
	diag := os.NewFile(uintptr(fds[0]), "diag")
	t.Cleanup(func() { diag.Close() })
	if len(fds) > 1 {
		h := j.handlers(s, diag)
		j.served.Go(func() { Serve(os.NewFile(uintptr(fds[1]), "listener"), h) })
	}
	return j
}

func (j *jail) handlers(s setup, diag *os.File) Handlers {
	report := func(text string) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.reports = append(j.reports, text)
	}
	h := Handlers{
		Violation: func(call, _ string) {
			if s.violation != nil {
				s.violation()
			}
			report("violation " + call)
		},
		Refused: func(path string) { report("refused " + path) },
		Attach:  s.attach,
	}
	if !s.noSockets {
		h.Sockets = NewSockets(diag)
	}
	return h
}

func receiveFDs(socket int) []int {
	control := make([]byte, unix.CmsgSpace(8))
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil || n == 0 {
		return nil
	}
	return must(unix.ParseUnixRights(&must(unix.ParseSocketControlMessage(control[:n]))[0]))
}

// wait returns when the process has ended and Serve has noticed.
func (j *jail) wait() string {
	_ = j.cmd.Wait() // ProcessState has it
	j.served.Wait()
	return j.cmd.ProcessState.String()
}

func (j *jail) send(step ...any) { fmt.Fprintln(j.input, step...) }

// result is "ok", an errno's name, or how the process ended.
func (j *jail) result() string {
	line, err := j.output.ReadString('\n')
	if err != nil {
		return j.wait() + j.stderr.String()
	}
	return strings.TrimSpace(line)
}

func (j *jail) do(step ...any) string {
	j.send(step...)
	return j.result()
}

func (j *jail) want(want string, step ...any) {
	j.t.Helper()
	if got := j.do(step...); got != want {
		j.t.Errorf("%v: got %s, want %s", step, got, want)
	}
}

// wantReports checks what the handlers were told since the last check.
func (j *jail) wantReports(want ...string) {
	j.t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Equal(j.reports, want) {
		j.t.Errorf("reports: got %q, want %q", j.reports, want)
	}
	j.reports = nil
}

// shortTempDir leaves room in a socket address, which t.TempDir may not.
func shortTempDir(t *testing.T) string {
	dir := must(os.MkdirTemp("", "ua"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Root could reach into the jail in ways that its mere owner cannot.
func TestOrdinaryUserAsSupervisor(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("every other test already runs as an ordinary user")
	}
	const nobody = 65534
	cmd := exec.Command(self, "-test.v", "-test.run", "^Test(Broker|Attach|Violation)")
	cmd.Dir, cmd.Env = "/", []string{"CI=" + os.Getenv("CI"), "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if bytes.Contains(output, []byte("--- SKIP")) {
		testenv.Skip(t, "what an ordinary user needs:\n"+string(output))
	}
}
