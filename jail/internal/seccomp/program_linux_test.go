package seccomp

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// evaluate runs a program as the kernel would, and names its verdict.
func evaluate(program []byte, arch, nr uint32, args ...uint64) string {
	data := make([]byte, 64) // struct seccomp_data
	binary.LittleEndian.PutUint32(data, nr)
	binary.LittleEndian.PutUint32(data[4:], arch)
	must(binary.Encode(data[16:], binary.LittleEndian, args))
	var a uint32
	for pc := 0; ; pc++ {
		var in unix.SockFilter
		must(binary.Decode(program[pc*unix.SizeofSockFilter:], binary.LittleEndian, &in))
		branch := func(taken bool) {
			if taken {
				pc += int(in.Jt)
			} else {
				pc += int(in.Jf)
			}
		}
		switch in.Code {
		case unix.BPF_LD | unix.BPF_W | unix.BPF_ABS:
			a = binary.LittleEndian.Uint32(data[in.K:])
		case unix.BPF_ALU | unix.BPF_AND:
			a &= in.K
		case unix.BPF_ALU | unix.BPF_NEG:
			a = -a
		case unix.BPF_JMP | unix.BPF_JA:
			pc += int(in.K)
		case unix.BPF_JMP | unix.BPF_JEQ:
			branch(a == in.K)
		case unix.BPF_JMP | unix.BPF_JGT:
			branch(a > in.K)
		case unix.BPF_JMP | unix.BPF_JGE:
			branch(a >= in.K)
		case unix.BPF_RET:
			return verdictName(in.K)
		default:
			panic(fmt.Sprintf("instruction %#x", in.Code))
		}
	}
}

func verdictName(verdict uint32) string {
	switch verdict & unix.SECCOMP_RET_ACTION_FULL {
	case unix.SECCOMP_RET_ALLOW:
		return "allow"
	case unix.SECCOMP_RET_USER_NOTIF:
		return "notify"
	case unix.SECCOMP_RET_ERRNO:
		return unix.ErrnoName(unix.Errno(verdict & unix.SECCOMP_RET_DATA))
	}
	panic(fmt.Sprintf("verdict %#x", verdict))
}

// stack is both filters of one architecture.
type stack struct {
	arch          uint32
	base, command []byte
}

func newStack(arch string, o Options) stack {
	return stack{auditArch[arch], must(baseProgram(arch, o)), must(commandProgram(arch, o))}
}

// verdict is what a command gets.
func (s stack) verdict(nr uint32, args ...uint64) string {
	base, command := evaluate(s.base, s.arch, nr, args...), evaluate(s.command, s.arch, nr, args...)
	switch {
	case command == "allow" && base == "notify":
		return "notify without a listener"
	case command == "allow", command == "notify" && strings.HasPrefix(base, "E"):
		return base
	}
	return command
}

// callNumbers come from x/sys, as a source that is independent of libseccomp.
func callNumbers(t *testing.T, arch string) map[string]uint32 {
	testenv.Need(t, "go")
	dir := strings.TrimSpace(string(must(exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output())))
	source := must(os.ReadFile(dir + "/zsysnum_linux_" + arch + ".go"))
	numbers := map[string]uint32{}
	for _, match := range regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(source), -1) {
		numbers[strings.ToLower(match[1])] = uint32(number(match[2]))
	}
	return numbers
}

func TestProgramsByCall(t *testing.T) {
	byVerdict := map[string]string{
		"notify": `ptrace mount umount2 pivot_root move_mount mount_setattr fsopen fsconfig fsmount fspick
			init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff
			open_by_handle_at iopl ioperm execve execveat`,
		"ENOSYS": `clone3 io_uring_setup io_uring_enter io_uring_register add_key request_key keyctl
			open_tree open_tree_attr fchmodat2 setxattrat removexattrat file_setattr statmount modify_ldt`,
		"EPERM": `bpf perf_event_open userfaultfd process_vm_readv process_vm_writev pidfd_getfd
			unshare setns capset chroot`,
		"allow": `read write openat openat2 newfstatat statx mmap futex exit_group clone rseq ioctl
			prctl seccomp landlock_restrict_self connect sendmsg waitid pidfd_open rt_sigreturn`,
	}
	for arch := range auditArch {
		numbers, s := callNumbers(t, arch), newStack(arch, Options{})
		for want, names := range byVerdict {
			for name := range strings.FieldsSeq(names) {
				nr, exists := numbers[name]
				if !exists && arch == "arm64" && slices.Contains([]string{"iopl", "ioperm", "modify_ldt"}, name) {
					continue
				}
				if got := s.verdict(nr); !exists || got != want {
					t.Errorf("%s %s: got %s, want %s", arch, name, got, want)
				}
			}
		}
		for _, known := range notifiedCalls {
			if known.arch == s.arch && numbers[known.name] != uint32(known.nr) {
				t.Errorf("%s %s is not call %d", arch, known.name, known.nr)
			}
		}
	}
}

func TestProgramsAgreeAndDefaultToENOSYS(t *testing.T) {
	amd64Numbers, arm64Numbers := callNumbers(t, "amd64"), callNumbers(t, "arm64")
	for _, o := range []Options{{}, brokered, {Offline: true}, {BrokerSockets: true, Offline: true}} {
		amd64, arm64 := newStack("amd64", o), newStack("arm64", o)
		for name, nr := range arm64Numbers {
			want := "ENOSYS"
			if nr, exists := amd64Numbers[name]; exists {
				want = amd64.verdict(nr)
			}
			if got := arm64.verdict(nr); got != want {
				t.Errorf("%+v: %s: %s on arm64, %s on amd64", o, name, got, want)
			}
		}
		for nr := uint32(unix.SYS_CACHESTAT); nr < 2048; nr++ {
			if a, b := amd64.verdict(nr), arm64.verdict(nr); a != "ENOSYS" || b != "ENOSYS" {
				t.Errorf("%+v: call %d: %s on amd64, %s on arm64", o, nr, a, b)
			}
		}
	}
}

func TestProgramsNotifyForeignABIs(t *testing.T) {
	amd64, arm64 := newStack("amd64", Options{}), newStack("arm64", Options{})
	i386, arm := amd64, arm64
	i386.arch, arm.arch = unix.AUDIT_ARCH_I386, unix.AUDIT_ARCH_ARM
	for nr := range uint32(600) {
		if got := []string{i386.verdict(nr), amd64.verdict(0x40000000 | nr), arm.verdict(nr)}; !slices.Equal(got, []string{"notify", "notify", "notify"}) {
			t.Errorf("call %d of i386, x32 and arm: %v", nr, got)
		}
	}
	if _, err := baseProgram("riscv64", Options{}); err == nil {
		t.Error("got a program for an architecture that has none")
	}
}

// junk fills the half of an int argument that the kernel ignores.
const junk = 0xdead << 32

func TestProgramsByArgument(t *testing.T) {
	type test struct {
		worker, command, name string
		args                  []uint64
	}
	tests := []test{
		{"notify", "notify", "ioctl", []uint64{0, junk | unix.TIOCSTI}},
		{"notify", "notify", "ioctl", []uint64{0, unix.TIOCLINUX}},
		{"notify", "notify", "ioctl", []uint64{0, unix.TIOCSETD}},
		{"notify", "notify", "ioctl", []uint64{0, unix.TIOCCONS}},
		{"allow", "allow", "ioctl", []uint64{0, unix.TIOCSTI<<32 | unix.TIOCGWINSZ}},
		{"notify", "notify", "open_tree", []uint64{0, 0, unix.OPEN_TREE_CLONE | unix.O_CLOEXEC}},
		{"allow", "notify", "prctl", []uint64{junk | attachOption}},
		{"allow", "allow", "clone", []uint64{unix.CLONE_VM | unix.CLONE_VFORK | unix.CLONE_PIDFD | uint64(unix.SIGCHLD)}},
		{"allow", "EPERM", "clone", []uint64{unix.CLONE_NEWUTS | uint64(unix.SIGCHLD)}},
		{"EPERM", "EPERM", "unshare", []uint64{unix.CLONE_NEWUTS}},
		{"allow", "EPERM", "unshare", []uint64{unix.CLONE_FS}},
		{"EPERM", "EPERM", "unshare", []uint64{unix.CLONE_NEWTIME}},
		{"allow", "EPERM", "setns", []uint64{3, junk | unix.CLONE_NEWNS}},
		{"EPERM", "EPERM", "setns", []uint64{3, unix.CLONE_NEWNS | unix.CLONE_NEWNET}},
		{"allow", "allow", "seccomp", []uint64{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC}},
		{"allow", "EPERM", "seccomp", []uint64{junk | unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_LOG}},
	}
	for _, flag := range []uint64{unix.CLONE_NEWNS, unix.CLONE_NEWCGROUP, unix.CLONE_NEWIPC, unix.CLONE_NEWUSER, unix.CLONE_NEWPID, unix.CLONE_NEWNET} {
		args := []uint64{flag | unix.CLONE_FS}
		tests = append(tests, test{"EPERM", "EPERM", "clone", []uint64{flag | unix.CLONE_NEWUTS}})
		tests = append(tests, test{"EPERM", "EPERM", "clone", args}, test{"EPERM", "EPERM", "unshare", args})
	}
	for arch := range auditArch {
		numbers, s := callNumbers(t, arch), newStack(arch, Options{})
		for _, test := range tests {
			nr := numbers[test.name]
			if worker, command := evaluate(s.base, s.arch, nr, test.args...), s.verdict(nr, test.args...); worker != test.worker || command != test.command {
				t.Errorf("%s %s%#x: got %s and %s, want %s and %s", arch, test.name, test.args, worker, command, test.worker, test.command)
			}
		}
	}
}

func TestProgramsForEverySocket(t *testing.T) {
	for arch := range auditArch {
		numbers := callNumbers(t, arch)
		for _, o := range []Options{{}, brokered, {Offline: true}} {
			s := newStack(arch, o)
			for i := range uint64(unix.AF_MAX * 11) {
				domain, kind := i/11, i%11
				for _, protocol := range []uint64{0, unix.IPPROTO_ICMP, unix.NETLINK_SOCK_DIAG, unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_ICMPV6, unix.IPPROTO_SCTP, unix.IPPROTO_MPTCP} {
					for _, name := range []string{"socket", "socketpair"} {
						got := s.verdict(numbers[name], junk|domain, junk|kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, junk|protocol)
						if want := socketVerdict(o, name == "socketpair", domain, kind, protocol); got != want {
							t.Errorf("%s %+v: %s(%d, %d, %d): got %s, want %s", arch, o, name, domain, kind, protocol, got, want)
						}
					}
				}
			}
		}
	}
}

func socketVerdict(o Options, pair bool, domain, kind, protocol uint64) string {
	inet := domain == unix.AF_INET || domain == unix.AF_INET6
	brokeredDatagram := o.BrokerSockets && domain == unix.AF_UNIX && (kind == unix.SOCK_DGRAM || kind == unix.SOCK_RAW)
	ping := domain == unix.AF_INET && protocol == unix.IPPROTO_ICMP || domain == unix.AF_INET6 && protocol == unix.IPPROTO_ICMPV6
	switch {
	case pair && brokeredDatagram:
		return "notify"
	case pair && domain != unix.AF_UNIX:
		return "EAFNOSUPPORT"
	case brokeredDatagram, inet && o.Offline:
		return "EACCES"
	case domain == unix.AF_UNIX, domain == unix.AF_NETLINK && protocol == unix.NETLINK_ROUTE,
		inet && kind == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP),
		inet && kind == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP || ping):
		return "allow"
	case domain == unix.AF_PACKET, inet && kind == unix.SOCK_RAW, domain == unix.AF_INET && kind == unix.SOCK_PACKET:
		return "EPERM"
	case inet, domain == unix.AF_NETLINK:
		return "EPROTONOSUPPORT"
	}
	return "EAFNOSUPPORT"
}

func TestSignalsThatTheSupervisorSees(t *testing.T) {
	const launcher, term = 100, uint64(unix.SIGTERM)
	filter := func(upTo int) []byte { return must(commandProgram(runtime.GOARCH, Options{SignalsUpTo: upTo})) }
	later, all := filter(launcher), filter(AllSignals)
	for _, call := range []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO} {
		for id, want := range map[int32]string{
			1: "notify", launcher: "notify", -launcher: "notify", -2: "notify", launcher + 1: "allow", -launcher - 1: "allow", 0: "allow", -1: "allow",
		} {
			args := []uint64{junk | uint64(uint32(id)), term, term}
			if got := evaluate(later, auditArch[runtime.GOARCH], call, args...); got != want {
				t.Errorf("call %d for %d: got %s, want %s", call, id, got, want)
			}
			if got := evaluate(all, auditArch[runtime.GOARCH], call, args...); got != "notify" {
				t.Errorf("call %d for %d, with all signals seen: got %s", call, id, got)
			}
		}
	}
	for _, c := range []struct {
		want string
		call uint32
		args []uint64
	}{
		{"notify", unix.SYS_PIDFD_SEND_SIGNAL, []uint64{launcher + 1, term}},
		{"allow", unix.SYS_TGKILL, []uint64{1, 1, uint64(unix.SIGURG)}},
		{"EPERM", unix.SYS_FCNTL, []uint64{launcher + 1, unix.F_SETSIG, uint64(unix.SIGKILL)}},
		{"allow", unix.SYS_FCNTL, []uint64{3, unix.F_SETSIG, 40}},
		{"notify", unix.SYS_EXECVE, []uint64{launcher + 1}},
	} {
		if got := evaluate(later, auditArch[runtime.GOARCH], c.call, c.args...); got != c.want {
			t.Errorf("call %d with %v: got %s, want %s", c.call, c.args, got, c.want)
		}
	}
}
