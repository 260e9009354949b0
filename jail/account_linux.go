package jail

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Account is one command with all that it starts, or one shell, as the limits see it.
type Account struct {
	meter    *meter
	exceeded func(Excess)
	closed   chan struct{} // when none of its processes is left
	isShell  bool
	worker   int // a shell's id in the jail, or 0 for the only one

	judge atomic.Pointer[FileJudge]

	beginning sync.Once
	stint     atomic.Int64 // odd while it is in the foreground
	killed    atomic.Bool
	joined    atomic.Bool // the cgroup

	// The meter's mu guards these.
	serial  uint64
	ceiling int // its RLIMIT_NPROC, if that holds

	// The meter's counting lock guards these.
	trends [CPU]trend
	files  int // bytes by which /dev/shm grew while it was the newest
	clock  cpuClock
	told   [kinds]bool
}

// Account returns one for a Watcher. Exceeded must not wait for long.
func (j *Jail) Account(exceeded func(Excess)) *Account {
	return &Account{meter: j.meter, exceeded: exceeded, closed: make(chan struct{})}
}

// ShellAccount opens an account for an interpreter's own process. Seat is nil unless the jail is shared.
func (j *Jail) ShellAccount(seat *Seat, exceeded func(Excess)) *Account {
	a := j.Account(exceeded)
	if a.isShell = true; seat != nil {
		a.worker = seat.worker
	}
	a.meter.open(a)
	return a
}

// Foreground tells whether the limit on CPU time applies. A shell's time starts afresh with each script.
func (a *Account) Foreground(is bool) {
	if stint := a.stint.Load(); (stint%2 == 1) != is {
		a.stint.CompareAndSwap(stint, stint+1)
	}
	if is && a.isShell {
		a.meter.stir()
	}
}

func (a *Account) inForeground() bool { return a.stint.Load()%2 == 1 }

// Close ends an account that has no process left.
func (a *Account) Close() {
	a.meter.mu.Lock()
	defer a.meter.mu.Unlock()
	delete(a.meter.accounts, a.serial)
	a.meter.newestEnded.Store(max(a.meter.newestEnded.Load(), a.serial))
	close(a.closed)
}

// noteProgram takes in a process that waits at its exec.
func (a *Account) noteProgram(pid int) {
	a.beginning.Do(func() { a.begin(pid) })
	a.meter.noteProgram()
}

// begin takes in the command's first process. The
// limits go on that process and not on the worker, so that the worker can always start a thread.
func (a *Account) begin(pid int) {
	m := a.meter
	tag, ceiling := m.open(a)
	if tag != 0 {
		lowerLimit(pid, tagLimit, tag)
	}
	if ceiling != 0 {
		lowerLimit(pid, unix.RLIMIT_NPROC, uint64(ceiling))
	}
	// The other limits leave the move to a count, so that a short command does not wait for it.
	if m.limits[Disk] != 0 && m.cgroup() != nil && m.cgroup().Disk {
		if a.joined.Store(true); m.cgroup().Add(pid) != nil {
			a.exceeded(Excess{Limit: Disk, Effect: Unheld})
			a.strike()
		}
	}
}

func lowerLimit(pid, resource int, to uint64) {
	var old unix.Rlimit
	if unix.Prlimit(pid, resource, nil, &old) == nil {
		_ = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: min(old.Cur, to), Max: min(old.Max, to)}, nil) // it may have been killed
	}
}

// Kill ends the account's processes, however they have detached themselves.
func (a *Account) Kill() {
	if !a.endsWithin(0) {
		a.strike()
		a.pursue()
	}
}

func (a *Account) strike() {
	a.killed.Store(true)
	a.meter.takeCensus().kill(a)
}

// pursue kills what has got away by forking, while the jail stands still.
// A process may hang in the kernel for longer than it tries.
func (a *Account) pursue() {
	const rounds, patience = 40, 50 * time.Millisecond
	for round := 0; round < rounds && !a.endsWithin(patience); round++ {
		a.meter.frozen(a.strike)
	}
}

func (a *Account) endsWithin(limit time.Duration) bool {
	select {
	case <-a.closed:
		return true
	case <-time.After(limit):
		return false
	}
}

// frozen calls f while no process of the jail runs. Those that were stopped stay so.
func (m *meter) frozen(f func()) {
	m.freezing.Lock()
	defer m.freezing.Unlock()
	stopped := slices.DeleteFunc(m.takeCensus().all, func(p process) bool { return p.state != "T" })
	thaw := m.jail.Freeze()
	f()
	thaw()
	for _, p := range stopped {
		_ = p.send(unix.SIGSTOP) // it may have been killed
	}
}

// Settle tells, when the command's first process has ended, whether the
// kernel has held it to a limit of which it was not told.
func (a *Account) Settle(failed bool) (_ Excess, met bool) {
	m := a.meter
	m.mu.Lock()
	ceiling := a.ceiling
	m.mu.Unlock()
	if a.Foreground(false); !a.joined.Load() && (!failed || ceiling == 0) {
		return Excess{}, false
	}
	m.counting.Lock()
	defer m.counting.Unlock()
	if a.killed.Load() {
		return Excess{}, false
	}
	if failed && a.told[Tasks] {
		a.evict()
	}
	if a.joined.Load() {
		m.enrolled = true
		for limit, hits := range m.hits() {
			if b := &m.blame[limit]; hits > b.explained && (failed || b.suspect == a) {
				if *b = (blame{explained: hits}); Limit(limit) == Tasks {
					a.evict()
				}
				return Excess{Limit: Limit(limit), Effect: Struck}, a.untold(Limit(limit))
			}
		}
	}
	return Excess{Limit: Tasks, Effect: PerhapsStruck}, failed && ceiling != 0 && m.mayHaveHad(ceiling) && a.untold(Tasks)
}

// evict kills what a command has left that failed for want of tasks, since that would keep the jail full.
func (a *Account) evict() {
	a.strike()
	go a.pursue()
}

// mayHaveHad tells whether enough tasks were started of late for the jail to
// have had this many at once. RLIMIT_NPROC leaves no other trace.
func (m *meter) mayHaveHad(tasks int) bool {
	if m.peak >= tasks {
		return true
	}
	// Each of them has an id of ours too, which saves asking the keeper.
	if atMost := lastProcessID() - m.ourIDAtCount; atMost >= 0 && m.allTasks+atMost < tasks {
		return false
	}
	return m.allTasks+m.lastID()-m.idAtCount >= tasks
}

// untold is true once for each limit.
func (a *Account) untold(limit Limit) bool {
	told := a.told[limit]
	a.told[limit] = true
	return !told
}

// countsByJail tells whether RLIMIT_NPROC would bound the jail's tasks alone.
// It never holds for root, and before Linux 5.14 it counts all of the user's.
func countsByJail(l Layers) bool {
	if !l.Namespaces || os.Getuid() == 0 {
		return false
	}
	var name unix.Utsname
	_ = unix.Uname(&name) // it cannot fail
	var version [2]int
	for i, part := 0, 0; part < len(version) && i < len(name.Release); i++ {
		if digit := name.Release[i] - '0'; digit <= 9 {
			version[part] = version[part]*10 + int(digit)
		} else {
			part++
		}
	}
	return slices.Compare(version[:], []int{5, 14}) >= 0
}
