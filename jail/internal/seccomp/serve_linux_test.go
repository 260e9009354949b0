package seccomp

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

const killed = "signal: killed"

func TestViolationKillsAndReports(t *testing.T) {
	// The arguments are invalid, so each call fails without the filter too.
	type escape struct {
		name string
		args []any
	}
	escapes := []escape{
		{"ptrace", []any{unix.SYS_PTRACE, unix.PTRACE_PEEKDATA, -1}},
		{"mount", []any{unix.SYS_MOUNT}},
		{"umount2", []any{unix.SYS_UMOUNT2}},
		{"pivot_root", []any{unix.SYS_PIVOT_ROOT}},
		{"mount_setattr", []any{unix.SYS_MOUNT_SETATTR, -1}},
		{"open_tree", []any{unix.SYS_OPEN_TREE, -1, 0, unix.OPEN_TREE_CLONE}},
		{"fsopen", []any{unix.SYS_FSOPEN}},
		{"finit_module", []any{unix.SYS_FINIT_MODULE, -1}},
		{"kexec_file_load", []any{unix.SYS_KEXEC_FILE_LOAD, -1, -1, 0, 0, -1}},
		{"reboot", []any{unix.SYS_REBOOT}},
		{"swapoff", []any{unix.SYS_SWAPOFF}},
		{"open_by_handle_at", []any{unix.SYS_OPEN_BY_HANDLE_AT, -1}},
		{"ioctl", []any{unix.SYS_IOCTL, -1, unix.TIOCSTI}},
		{"ioctl", []any{unix.SYS_IOCTL, -1, 1<<32 | unix.TIOCLINUX}},
	}
	if runtime.GOARCH == "amd64" {
		escapes = append(escapes, escape{"x32 call 39", []any{0x40000000 | unix.SYS_GETPID}})
	}
	control, worker := start(t, setup{Filters: unfiltered}), start(t, setup{Filters: baseOnly})
	for _, e := range escapes {
		step := append([]any{"call"}, e.args...)
		if got := control.do(step...); got != "ok" && !strings.HasPrefix(got, "E") {
			t.Errorf("%s without a filter: %s", e.name, got)
		}
		worker.want("ENOSYS", step...)
		j := start(t, setup{})
		j.want(killed, step...)
		j.wantReports("violation " + e.name)
	}
}

func TestViolationIsReportedBeforeTheKill(t *testing.T) {
	reporting, proceed := make(chan bool), make(chan bool)
	j := start(t, setup{violation: func() { reporting <- true; <-proceed }})
	j.send("go call", unix.SYS_MOUNT)
	<-reporting
	// The process lives, and the listener still answers its other calls.
	j.want("outside", "attach")
	proceed <- true
	if got := j.result(); got != killed {
		t.Errorf("got %s, want %s", got, killed)
	}
}

func TestViolationWithANestedFilter(t *testing.T) {
	j := start(t, setup{})
	j.want("ok", "filter", unix.SECCOMP_FILTER_FLAG_TSYNC)
	j.want(killed, "call", unix.SYS_MOUNT)
	j.wantReports("violation mount")
}

func TestI386CallOfANestedProcess(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("i386 is a foreign ABI of amd64 alone")
	}
	testenv.Need(t, "gcc", "sh")
	program := filepath.Join(t.TempDir(), "getpid")
	gcc := exec.Command("gcc", "-x", "c", "-o", program, "-")
	gcc.Stdin = strings.NewReader(`int main(void) { int r = 20; __asm__ volatile("int $0x80" : "+a"(r)); return r <= 0; }`)
	if output, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	script := []string{"sh", "-c", program + "; echo $?"}
	if start(t, setup{Filters: unfiltered, Program: script}).result() != "0" {
		testenv.Skip(t, "i386 emulation")
	}
	j := start(t, setup{Program: script})
	if got := j.result(); got != "137" {
		t.Errorf("status %s, want 137", got)
	}
	j.wantReports("violation i386 call 20")
}

func TestServeOutlastsTheCommand(t *testing.T) {
	testenv.Need(t, "bash")
	// The job makes its call once the shell is gone and the test has said so.
	script := fmt.Sprintf(`exec 3<&0; (read line; exec -a probe %s) <&3 &`, must(os.Executable()))
	j := start(t, setup{Program: []string{"bash", "-c", script}})
	must(j.cmd.Process.Wait())
	j.send("start")
	j.send("call", unix.SYS_MOUNT)
	j.served.Wait()
	j.wantReports("violation mount")
}

func TestAttach(t *testing.T) {
	r, w, err := os.Pipe()
	check(err)
	defer r.Close()
	j := start(t, setup{attach: func() (*os.File, error) { return w, nil }})
	j.want("ok", "attach")
	// The end of the stream shows that Serve closed its copy.
	if got := string(must(io.ReadAll(r))); got != "hello" {
		t.Errorf("read %q", got)
	}

	start(t, setup{Filters: unfiltered}).want("outside", "attach")
	start(t, setup{attach: func() (*os.File, error) { return nil, errors.New("no") }}).want("outside", "attach")
}

func TestWorkIsBounded(t *testing.T) {
	entered, proceed := make(chan bool), make(chan bool)
	defer close(proceed)
	j := start(t, setup{attach: func() (*os.File, error) {
		entered <- true
		<-proceed
		return nil, unix.EINVAL
	}})
	// Answers of earlier tests may still be on their way out.
	for busy.Load() != 0 {
		runtime.Gosched()
	}
	for range maxBusy {
		j.send("go attach")
		<-entered
	}
	j.want("EAGAIN", "call", unix.SYS_PRCTL, attachOption)
	j.want(killed, "call", unix.SYS_MOUNT)
	j.wantReports("violation mount")
}

func TestIdleListenersTakeNoThreads(t *testing.T) {
	const listeners = 40
	threads := func() int { return len(must(os.ReadDir("/proc/self/task"))) }
	before := threads()
	for range listeners {
		start(t, setup{}).want("outside", "attach")
	}
	if added := threads() - before; added >= listeners/2 {
		t.Errorf("%d listeners added %d threads", listeners, added)
	}
}

func TestEveryNotifiedCallIsHandled(t *testing.T) {
	for _, known := range notifiedCalls {
		write, _ := generalise(known.name, [6]uint64{})
		handled := write != nil || new(call).changesOf(known.name) != nil
		for _, handler := range handlers {
			handled = handled || handler.name == known.name
		}
		for _, traced := range pathCalls {
			handled = handled || slices.Contains(traced.names, known.name)
		}
		if violation := known.reason != ""; handled == violation {
			t.Errorf("%s: has a handler: %t, is a violation: %t", known.name, handled, violation)
		}
		if identify(known.arch, known.nr) != known {
			t.Errorf("%s has two meanings", known.name)
		}
	}
}

func TestProcessOfAThread(t *testing.T) {
	for _, task := range must(os.ReadDir("/proc/self/task")) {
		if pid, _, _, err := statusOf(number(task.Name())); err != nil || pid != os.Getpid() {
			t.Errorf("thread %s: got %d, %v", task.Name(), pid, err)
		}
	}
}
