//go:build libseccomp

package main

import (
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/early"
)

// attachOption is a prctl option that no kernel defines: "uajl" in ASCII.
const attachOption = 0x75616a6c

const newNamespaces = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

// tables are the pieces that the filters are put together from. The first
// matching rule wins, and a call that matches none goes on to the next piece.
var tables = []struct {
	name  string
	rules []rule
}{
	{"escapes", escapes},
	{"offline", offline},
	{"nounix", noUnix},
	{"broker", broker},
	{"loopback", loopback},
	{"kept", kept},
	{"onhost", onHost},
	{"noowners", noOwners},
	{"dumpable", dumpable},
	{"guard", guard},
	{"reads", reads},
	{"probe", probe},
	{"hostproc", hostProc},
	{"network", network},
	{"tool", tool},
	{"trace", trace},
	{"journal", journal},
	{"signals", signals},
	{"watch", watch},
	{"command", command},
	{"allowed", allowed},
}

// escapes are the calls that only an attempt to leave the jail would make.
// Every call of a foreign ABI counts as one too.
var escapes = []rule{
	kill("ptrace", "tracing a process"),
	kill("mount umount2 pivot_root move_mount mount_setattr fsopen fsconfig fsmount fspick", "changing mounts"),
	// Without the flag it is a way to spell open(O_PATH), which systemd's tools try.
	kill("open_tree", "changing mounts", has(2, unix.OPEN_TREE_CLONE)),
	kill("init_module finit_module delete_module", "changing kernel modules"),
	kill("kexec_load kexec_file_load", "replacing the kernel"),
	kill("reboot", "restarting the machine"),
	kill("swapon swapoff", "changing swap space"),
	kill("open_by_handle_at", "opening a file without its path"),
	kill("iopl ioperm", "access to I/O ports"),
	kill("ioctl", "injecting input into a terminal or taking it over", is(1, unix.TIOCSTI)),
	kill("ioctl", "injecting input into a terminal or taking it over", is(1, unix.TIOCLINUX)),
	kill("ioctl", "injecting input into a terminal or taking it over", is(1, unix.TIOCSETD)),
	kill("ioctl", "injecting input into a terminal or taking it over", is(1, unix.TIOCCONS)),
}

// offline stands in for an empty network namespace.
var offline = []rule{
	fail("socket", unix.EACCES, is(0, unix.AF_INET)),
	fail("socket", unix.EACCES, is(0, unix.AF_INET6)),
}

// noUnix stands in for the broker where there can be no listener.
var noUnix = []rule{
	fail("socket", unix.EACCES, is(0, unix.AF_UNIX)),
	fail("socketpair", unix.EACCES, socketType(unix.SOCK_DGRAM)),
	fail("socketpair", unix.EACCES, socketType(unix.SOCK_RAW)),
}

// loopback stands in for a network namespace.
var loopback = []rule{
	// The supervisor makes each socket, tied to the loopback. A datagram could go to any service there.
	notify("socket", is(0, unix.AF_UNIX)),
	notify("socket", is(0, unix.AF_INET), socketType(unix.SOCK_STREAM)),
	notify("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_STREAM)),
	notify("bind"),
	// It would let a command take the clients of a server of the host's. Alone on a port, a server needs none.
	fail("setsockopt", 0, is(1, unix.SOL_SOCKET), is(2, unix.SO_REUSEPORT)),
	fail("socket", unix.EPROTONOSUPPORT, is(0, unix.AF_INET), socketType(unix.SOCK_DGRAM)),
	fail("socket", unix.EPROTONOSUPPORT, is(0, unix.AF_INET6), socketType(unix.SOCK_DGRAM)),
	fail("sendto sendmmsg", unix.EOPNOTSUPP, has(3, unix.MSG_FASTOPEN)),
	fail("sendmsg", unix.EOPNOTSUPP, has(2, unix.MSG_FASTOPEN)),
}

// kept has the supervisor make a tool's sockets, where the broker cannot take one from a process.
var kept = []rule{
	notify("socket", is(0, unix.AF_UNIX)),
	notify("socket", is(0, unix.AF_INET), socketType(unix.SOCK_STREAM)),
	notify("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_STREAM)),
	notify("socket", is(0, unix.AF_INET), socketType(unix.SOCK_DGRAM)),
	notify("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_DGRAM)),
	notify("bind"),
}

// onHost closes what the other namespaces would keep apart, and what no version of Landlock guards.
var onHost = []rule{
	notify("chmod fchmod fchmodat chown lchown fchown fchownat utime utimes futimesat utimensat truncate"),
	notify("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"),
	notify("open", has(1, unix.O_TRUNC)),
	notify("openat", has(2, unix.O_TRUNC)),
	fail("ioctl", unix.ENOTTY, is(1, unix.FS_IOC_SETFLAGS)),
	fail("ioctl", unix.ENOTTY, is(1, setExtendedFlags)),
	fail("ioctl", unix.ENOTTY, is(1, unix.FS_IOC_ENABLE_VERITY)),
	fail("ioctl", unix.ENOTTY, is(1, unix.FS_IOC_SET_ENCRYPTION_POLICY)),

	fail(`shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink`, unix.ENOSYS),
	// A limit can end another process, and two of them carry tags.
	fail("prlimit64", unix.EPERM, isSet(0), isSet(2)),
	fail("prlimit64", unix.EPERM, is(1, unix.RLIMIT_LOCKS), isSet(2)),
	fail("prlimit64", unix.EPERM, is(1, unix.RLIMIT_RTTIME), isSet(2)),
	fail("setrlimit", unix.EPERM, is(0, unix.RLIMIT_LOCKS)),
	fail("setrlimit", unix.EPERM, is(0, unix.RLIMIT_RTTIME)),
}

// dumpable keeps a command's memory open to a supervisor that owns no namespace. Landlock closes it to other commands.
var dumpable = []rule{fail("prctl", 0, is(0, unix.PR_SET_DUMPABLE))}

// From the kernel's headers.
const (
	setExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
	setOwner         = 0x8901     // FIOSETOWN
)

// noOwners keeps SIGIO from the host's processes, where Landlock does not.
var noOwners = []rule{
	fail("fcntl", unix.EPERM, is(1, unix.F_SETOWN)),
	fail("fcntl", unix.EPERM, is(1, unix.F_SETOWN_EX)),
	fail("ioctl", unix.EPERM, is(1, setOwner)),
	fail("ioctl", unix.EPERM, is(1, unix.SIOCSPGRP)),
}

// reads shows the supervisor what is opened, where no mask hides a secret.
var reads = []rule{notify("open openat")}

// probe is for a program that has no listener.
var probe = []rule{fail("openat2", unix.ENOSYS)}

// broker keeps the host's Unix sockets out of reach where Landlock cannot. A
// datagram socket can name a path in every message, so none may exist; in the
// Unix domain, SOCK_RAW is another name for SOCK_DGRAM.
var broker = []rule{
	notify("connect"),
	fail("socket", unix.EACCES, is(0, unix.AF_UNIX), socketType(unix.SOCK_DGRAM)),
	fail("socket", unix.EACCES, is(0, unix.AF_UNIX), socketType(unix.SOCK_RAW)),
	notify("socketpair", is(0, unix.AF_UNIX), socketType(unix.SOCK_DGRAM)),
	notify("socketpair", is(0, unix.AF_UNIX), socketType(unix.SOCK_RAW)),
}

// hostProc lets ps find itself in the host's /proc.
var hostProc = []rule{notify("getpid")}

// network lets the supervisor lead a connection out of the jail.
var network = []rule{notify("connect")}

// tool lets a ua in an agent tool's jail find its supervisor.
var tool = []rule{notify("prctl", is(0, early.DialOption))}

// guard has the supervisor make every change to a file or a name. Opening for reading stays free.
var guard = []rule{
	notify("creat truncate mkdir mkdirat mknod mknodat symlink symlinkat link linkat"),
	notify("unlink unlinkat rmdir rename renameat renameat2"),
	notify("open", has(1, unix.O_WRONLY)),
	notify("open", has(1, unix.O_RDWR)),
	notify("open", has(1, unix.O_CREAT)),
	notify("open", has(1, unix.O_TRUNC)),
	notify("openat", has(2, unix.O_WRONLY)),
	notify("openat", has(2, unix.O_RDWR)),
	notify("openat", has(2, unix.O_CREAT)),
	notify("openat", has(2, unix.O_TRUNC)),
	fail("openat2", unix.ENOSYS), // a filter cannot read its flags
}

// trace shows the supervisor the paths that a command names.
var trace = []rule{
	notify("open openat openat2 stat lstat newfstatat statx access faccessat faccessat2 chdir"),
	notify("creat truncate mkdir mkdirat mknod mknodat symlink symlinkat link linkat chmod fchmodat utimensat"),
	notify("unlink unlinkat rmdir rename renameat renameat2"),
}

// journal shows the supervisor what is about to change, for undo. Reading stays free,
// and so does all that needs a descriptor which is open for writing.
var journal = []rule{
	notify("creat truncate mkdir mkdirat mknod mknodat symlink symlinkat link linkat"),
	notify("unlink unlinkat rmdir rename renameat renameat2"),
	notify("chmod fchmod fchmodat utime utimes futimesat"),
	notify("utimensat", isSet(1)),
	notify("open", has(1, unix.O_WRONLY)),
	notify("open", has(1, unix.O_RDWR)),
	notify("open", has(1, unix.O_CREAT)),
	notify("open", has(1, unix.O_TRUNC)),
	notify("openat", has(2, unix.O_WRONLY)),
	notify("openat", has(2, unix.O_RDWR)),
	notify("openat", has(2, unix.O_CREAT)),
	notify("openat", has(2, unix.O_TRUNC)),
	notify("openat2"),
}

// signals shows the supervisor what a command signals.
var signals = []rule{
	allow("tgkill", is(2, uint64(unix.SIGURG))), // Go's scheduler sends it all the time, and it ends nothing
	allow("pidfd_send_signal", is(1, 0)),
	notify("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"),
	// Any process can be made a descriptor's owner. A worker ignores SIGIO and the real-time signals.
	allow("fcntl", is(1, unix.F_SETSIG), is(2, 0)),
	allow("fcntl", is(1, unix.F_SETSIG), is(2, uint64(unix.SIGIO))),
	fail("fcntl", unix.EPERM, is(1, unix.F_SETSIG), lacks(2, 0x60)),
}

// watch shows the supervisor each program that starts, and lets a nested ua find its supervisor.
var watch = []rule{notify("execve execveat"), notify("prctl", is(0, attachOption))}

// command takes away what only the worker needs.
var command = []rule{
	fail("unshare setns capset", unix.EPERM),
	fail("clone", unix.EPERM, has(0, unix.CLONE_NEWUTS)),
	// The kernel refuses a second listener only while the first is open.
	fail("seccomp", unix.EPERM, has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
}

// allowed is all that a jailed process may do. What it does not name fails
// with ENOSYS, as on an older kernel, so that programs fall back: clone3, whose
// flags a filter cannot read, io_uring, keyrings, and every call that is newer
// than the table.
var allowed = []rule{
	// Descriptors
	allow(`read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek
		close close_range dup dup2 dup3 fcntl ioctl flock pipe pipe2
		sendfile splice tee vmsplice copy_file_range readahead fadvise64 fallocate
		fsync fdatasync sync syncfs sync_file_range
		io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents`),
	// Files
	allow(`open openat openat2 creat truncate ftruncate access faccessat faccessat2
		stat lstat fstat newfstatat statx statfs fstatfs name_to_handle_at
		getdents getdents64 getcwd chdir fchdir umask readlink readlinkat
		mkdir mkdirat rmdir mknod mknodat link linkat symlink symlinkat
		unlink unlinkat rename renameat renameat2
		chmod fchmod fchmodat chown lchown fchown fchownat utime utimes futimesat utimensat
		getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
		setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr`),
	// Waiting
	allow(`poll ppoll select pselect6 eventfd eventfd2 futex futex_waitv
		epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
		inotify_init inotify_init1 inotify_add_watch inotify_rm_watch`),
	// Memory
	allow(`brk mmap munmap mremap mprotect madvise msync mincore remap_file_pages
		mlock mlock2 munlock mlockall munlockall membarrier memfd_create
		mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect`),
	// Processes
	allow(`fork vfork execve execveat exit exit_group wait4 waitid pidfd_open
		getpid getppid gettid getpgid getpgrp setpgid getsid setsid
		prctl arch_prctl personality set_tid_address set_robust_list get_robust_list rseq
		getrlimit setrlimit prlimit64 getrusage times uname sysinfo getcpu getrandom`),
	// Scheduling
	allow(`sched_yield sched_getaffinity sched_setaffinity sched_getattr sched_setattr
		sched_getparam sched_setparam sched_getscheduler sched_setscheduler
		sched_get_priority_max sched_get_priority_min sched_rr_get_interval
		getpriority setpriority ioprio_get ioprio_set`),
	// Identity, and giving up rights
	allow(`getuid geteuid getresuid getgid getegid getresgid getgroups
		setuid setreuid setresuid setfsuid setgid setregid setresgid setfsgid setgroups
		capget capset seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self`),
	// Signals
	allow(`kill tkill tgkill pidfd_send_signal rt_sigqueueinfo rt_tgsigqueueinfo
		rt_sigaction rt_sigprocmask rt_sigpending rt_sigsuspend rt_sigtimedwait rt_sigreturn
		sigaltstack signalfd signalfd4 pause restart_syscall`),
	// Time
	allow(`time gettimeofday clock_gettime clock_getres adjtimex clock_adjtime
		nanosleep clock_nanosleep alarm getitimer setitimer
		timer_create timer_delete timer_gettime timer_settime timer_getoverrun
		timerfd_create timerfd_gettime timerfd_settime`),
	// System V and POSIX IPC
	allow(`shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
		mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr`),
	// Sockets that exist
	allow(`bind listen accept accept4 connect shutdown getsockname getpeername
		getsockopt setsockopt sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg`),

	// Ordinary programs probe for these and carry on.
	fail(`bpf perf_event_open userfaultfd fanotify_init syslog
		process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp move_pages migrate_pages
		chroot sethostname setdomainname settimeofday clock_settime acct quotactl vhangup`, unix.EPERM),

	// Namespaces: the keeper tags each call with a UTS namespace, and the worker
	// enters a command's mount namespace.
	allow("clone", lacks(0, newNamespaces&^unix.CLONE_NEWUTS)),
	allow("unshare", lacks(0, ^uint64(unix.CLONE_FS))),
	allow("setns", is(1, unix.CLONE_NEWNS)),
	// New sockets
	allow("socket socketpair", is(0, unix.AF_UNIX)),
	allow("socket", is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)),
	allow("socket", is(0, unix.AF_INET), socketType(unix.SOCK_STREAM), is(2, 0)),
	allow("socket", is(0, unix.AF_INET), socketType(unix.SOCK_STREAM), is(2, unix.IPPROTO_TCP)),
	allow("socket", is(0, unix.AF_INET), socketType(unix.SOCK_DGRAM), is(2, 0)),
	allow("socket", is(0, unix.AF_INET), socketType(unix.SOCK_DGRAM), is(2, unix.IPPROTO_UDP)),
	allow("socket", is(0, unix.AF_INET), socketType(unix.SOCK_DGRAM), is(2, unix.IPPROTO_ICMP)),
	allow("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_STREAM), is(2, 0)),
	allow("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_STREAM), is(2, unix.IPPROTO_TCP)),
	allow("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_DGRAM), is(2, 0)),
	allow("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_DGRAM), is(2, unix.IPPROTO_UDP)),
	allow("socket", is(0, unix.AF_INET6), socketType(unix.SOCK_DGRAM), is(2, unix.IPPROTO_ICMPV6)),

	fail("clone unshare setns", unix.EPERM),
	fail("socket", unix.EPERM, is(0, unix.AF_PACKET)),
	fail("socket", unix.EPERM, is(0, unix.AF_INET), socketType(unix.SOCK_PACKET)),
	fail("socket", unix.EPERM, is(0, unix.AF_INET), socketType(unix.SOCK_RAW)),
	fail("socket", unix.EPERM, is(0, unix.AF_INET6), socketType(unix.SOCK_RAW)),
	fail("socket", unix.EPROTONOSUPPORT, is(0, unix.AF_INET)),
	fail("socket", unix.EPROTONOSUPPORT, is(0, unix.AF_INET6)),
	fail("socket", unix.EPROTONOSUPPORT, is(0, unix.AF_NETLINK)),
	fail("socket socketpair", unix.EAFNOSUPPORT),
}
