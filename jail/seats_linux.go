package jail

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/thread"
)

// seats are the keeper's side of a shared jail. Calls share one PID namespace,
// so that one can see and stop another's server. Each worker gets a UTS
// namespace as a tag, which all that it starts inherits and none can leave.
// Without namespaces the tag is a value of seatLimit, which the filter lets no command change.
type seats struct {
	proc *os.Root // the jail's own, also where the tree shows the host's
	fork chan func(forkWorker)
	// lastTag counts down. It is 0 where the tags are namespaces.
	lastTag uint64

	mu     sync.Mutex
	forked chan struct{}
	ended  map[int]chan syscall.WaitStatus // by worker, until it has exited or was asked about
}

const seatLimit = unix.RLIMIT_RTTIME

type forkWorker func(socket *os.File) (pid int, err error)

// share builds the tree and the one thread that forks every worker. So they all
// lie in one Landlock domain, within which signals and sockets reach.
func (k *keeper) share(o order) ([]*os.File, error) {
	s := &k.seats
	s.fork, s.forked, s.ended = make(chan func(forkWorker)), make(chan struct{}, 1), map[int]chan syscall.WaitStatus{}
	sys, proc := &syscall.SysProcAttr{Setsid: true}, "/proc"
	var own unix.Rlimit
	err := unix.Getrlimit(seatLimit, &own)
	if o.Layers.Namespaces {
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil { // which tells the two causes apart
			return nil, fmt.Errorf("%w: mount: %w", errNoNamespaces, err)
		}
		fd, err := newFilesystem("proc", harmless|unix.MOUNT_ATTR_RDONLY)
		if err != nil {
			return nil, fmt.Errorf("%w: %w: %w", errNoNamespaces, errMaskedProc, err)
		}
		sys.Cloneflags, proc = unix.CLONE_NEWUTS, procPath(fd)
	} else if s.lastTag = min(own.Max, 1<<62); s.lastTag < 1<<16 {
		return nil, errors.Join(err, errors.New("the limit on real-time CPU time leaves no room for tags"))
	}
	if s.proc, err = os.OpenRoot(proc); err != nil {
		return nil, err
	}
	given, err := k.makeTree(o)
	if err != nil {
		return given, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return given, err
	}
	// One call's nohup must not hold for the next.
	withstand(unix.SIGHUP, unix.SIGINT)
	go withstand(fatalSignals...)
	ready := make(chan error)
	thread.Go(func() {
		read, err := k.enterReadView()
		ready <- err
		for job := range s.fork {
			job(func(socket *os.File) (int, error) {
				return k.forkWorker(o.Self, &syscall.ProcAttr{
					Files: []uintptr{null.Fd(), null.Fd(), null.Fd()},
					Sys:   sys,
				}, socket, read)
			})
		}
	})
	go s.reap()
	return given, <-ready
}

// fatalSignals would end a Go program, even as process 1.
var fatalSignals = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGILL, unix.SIGTRAP,
	unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS,
}

// withstand drops signals. Unlike ignoring them, this does not pass to a child.
func withstand(signals ...os.Signal) { signal.Notify(make(chan os.Signal, 1), signals...) }

func (s *seats) add(socket *os.File, a *answer) ([]*os.File, error) {
	defer socket.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	done := make(chan error)
	s.fork <- func(fork forkWorker) {
		var err error
		a.Worker, err = fork(socket)
		done <- err
	}
	if err := <-done; err != nil {
		return nil, err
	}
	s.ended[a.Worker] = make(chan syscall.WaitStatus, 1)
	select {
	case s.forked <- struct{}{}:
	default:
	}
	if s.lastTag != 0 { // the worker starts nothing before the supervisor has this answer
		s.lastTag--
		a.Tag = s.lastTag
		return nil, unix.Prlimit(a.Worker, seatLimit, &unix.Rlimit{Cur: a.Tag, Max: a.Tag}, nil)
	}
	var tag *os.File
	err := s.inProc(func(proc int) error {
		fd, err := unix.Openat(proc, strconv.Itoa(a.Worker)+"/ns/uts", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		var st unix.Stat_t
		if tag = os.NewFile(uintptr(fd), "tag"); err == nil {
			err = unix.Fstat(fd, &st)
		}
		a.Tag = st.Ino
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("tagging a call's processes: %w", err)
	}
	return []*os.File{tag}, nil
}

func (s *seats) inProc(f func(proc int) error) error {
	dir, err := s.proc.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	return f(int(dir.Fd()))
}

// reap collects the workers and, as process 1 must, every orphan.
func (s *seats) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			<-s.forked
		}
		s.mu.Lock()
		if ended, ok := s.ended[pid]; ok && len(ended) == 0 {
			if ended <- status; !status.Signaled() {
				delete(s.ended, pid)
			}
		}
		s.mu.Unlock()
	}
}

func (s *seats) status(worker int) syscall.WaitStatus {
	s.mu.Lock()
	ended, ok := s.ended[worker]
	s.mu.Unlock()
	if !ok {
		return 0
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.ended, worker)
	}()
	select {
	case status := <-ended:
		return status
	case <-time.After(time.Second): // it hangs in the kernel, and the other calls need the keeper
		return syscall.WaitStatus(unix.SIGKILL)
	}
}

// signalSeat signals every process with a tag. With Freeze, the others stand still
// meanwhile: only a signal to all reaches a process that keeps forking away.
func (k *keeper) signalSeat(o order) error {
	s := &k.seats
	if o.Freeze {
		stopped := map[int]bool{}
		for _, pid := range s.members() {
			stopped[pid] = s.isStopped(pid)
		}
		_ = k.signalAll(unix.SIGSTOP)
		defer func() {
			for _, pid := range s.members() {
				if !stopped[pid] {
					_ = unix.Kill(pid, unix.SIGCONT)
				}
			}
		}()
	}
	return s.inProc(func(proc int) error {
		for _, pid := range s.members() {
			if pid != 1 && s.hasTag(proc, pid, o.Tag) {
				_ = unix.Kill(pid, syscall.Signal(o.Signal)) // it may have ended
			}
		}
		return nil
	})
}

func (s *seats) members() []int {
	if s.lastTag != 0 {
		return descendants(os.Getpid())
	}
	return s.ids(".")
}

// ids lists the processes, or a process's threads.
func (s *seats) ids(dir string) (ids []int) {
	f, err := s.proc.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1)
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// hasTag asks each thread, since any may be ending. A process that hides its
// tag, by running a program that it cannot read, counts as every call's.
func (s *seats) hasTag(proc, pid int, tag uint64) (hidden bool) {
	if limit := new(unix.Rlimit); s.lastTag != 0 {
		return unix.Prlimit(pid, seatLimit, nil, limit) == nil && limit.Max == tag
	}
	tasks := strconv.Itoa(pid) + "/task"
	for _, tid := range s.ids(tasks) {
		var st unix.Stat_t
		err := unix.Fstatat(proc, tasks+"/"+strconv.Itoa(tid)+"/ns/uts", &st, 0)
		if err == nil {
			return st.Ino == tag
		}
		hidden = hidden || errors.Is(err, unix.EACCES)
	}
	return hidden
}

func (s *seats) isStopped(pid int) bool {
	status, _ := s.proc.ReadFile(strconv.Itoa(pid) + "/status")
	return strings.Contains(string(status), "\nState:\tT")
}
