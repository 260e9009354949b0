package seccomp

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

func TestProbesFailQuietly(t *testing.T) {
	control, j := start(t, setup{Filters: unfiltered}), start(t, setup{})
	for _, test := range []struct {
		want string
		call []any
	}{
		{"EPERM", []any{unix.SYS_UNSHARE, unix.CLONE_NEWUTS}},
		{"EPERM", []any{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}}, // an invalid pair
		{"EPERM", []any{unix.SYS_SETNS, -1}},
		{"ENOSYS", []any{unix.SYS_CLONE3}},
		{"EPERM", []any{unix.SYS_PIDFD_GETFD, -1}},
		{"EPERM", []any{unix.SYS_PROCESS_VM_READV}},
		{"EPERM", []any{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_RAW | unix.SOCK_CLOEXEC, unix.IPPROTO_ICMP}},
		{"EPERM", []any{unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_DGRAM}},
		{"EPROTONOSUPPORT", []any{unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_SOCK_DIAG}},
	} {
		step := append([]any{"call"}, test.call...)
		if got := control.do(step...); got == test.want {
			t.Errorf("%v gives %s without a filter too", step, got)
		}
		j.want(test.want, step...)
	}
	j.wantReports()
}

func TestOnlyTheWorkerMay(t *testing.T) {
	worker, command := start(t, setup{Filters: baseOnly}), start(t, setup{})
	for _, test := range []struct {
		worker string
		step   []any
	}{
		{"ok", []any{"call", unix.SYS_UNSHARE, unix.CLONE_FS}},
		{"EINVAL", []any{"call", unix.SYS_CLONE, unix.CLONE_NEWUTS | unix.CLONE_THREAD}}, // a thread needs more flags
		{"EBADF", []any{"call", unix.SYS_SETNS, -1, unix.CLONE_NEWNS}},
		{"EFAULT", []any{"call", unix.SYS_CAPSET}},
		{"ok", []any{"filter", unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}},
	} {
		worker.want(test.worker, test.step...)
		command.want("EPERM", test.step...)
	}
}

func TestOffline(t *testing.T) {
	start(t, setup{}).want("ok", "dial")
	j := start(t, setup{Options: Options{Offline: true}})
	j.want("EACCES", "dial")
	j.want("ok", "listen own 1")
	j.want("ok", "connect own")
}

func TestChmodWithoutFchmodat2(t *testing.T) {
	dir := shortTempDir(t)
	file := filepath.Join(dir, "file")
	check(os.WriteFile(file, nil, 0o600))
	j := start(t, setup{Dir: dir})
	j.want("ENOSYS", "call", unix.SYS_FCHMODAT2, -1)
	j.want("ok", "chmod file")
	if mode := must(os.Stat(file)).Mode(); mode != 0o640 {
		t.Errorf("mode %v", mode)
	}
}

func TestRealProgramsRun(t *testing.T) {
	for program, script := range map[string]string{
		"git": `git init -q && touch f && git add f && git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm f`,
		"gcc": `printf '#include <fcntl.h>\n#include <sys/stat.h>\nint main(){return fchmodat(AT_FDCWD,"m.c",0600,AT_SYMLINK_NOFOLLOW);}' >m.c
			gcc m.c && ./a.out`,
		"tar": `mkdir d && echo x >d/f && tar cf a.tar d && rm -r d && tar xpf a.tar --no-same-owner && test -s d/f`,
		"python3": `python3 -c '
import asyncio, multiprocessing, socket
async def main():
    await asyncio.start_unix_server(lambda r, w: w.close(), "s")
    await asyncio.open_unix_connection("s")
asyncio.run(main())
assert socket.if_nametoindex("lo") == 1
with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]'`,
	} {
		t.Run(program, func(t *testing.T) {
			testenv.Need(t, program, "sh")
			j := start(t, setup{Options: brokered, Program: []string{"sh", "-ec", script}})
			output := must(io.ReadAll(j.output))
			if status := j.wait(); status != "exit status 0" {
				t.Errorf("%s\n%s%s", status, output, &j.stderr)
			}
			j.wantReports()
		})
	}
}
