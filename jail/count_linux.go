package jail

import (
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// trend is an account's use of memory or of tasks.
type trend struct {
	now, before int
	settled     float64 // the mean of the last seconds
}

// blame is what is known of the times that the cgroup has enforced one limit.
type blame struct {
	explained int
	suspect   *Account
	since     time.Time // when one more was noticed, which a command that fails may yet explain
}

// cpuClock is an account's CPU time in one stint in the foreground.
type cpuClock struct {
	stint   int64
	ended   time.Duration         // of processes that nobody in the account waited for
	orphans map[int]time.Duration // those that may become such
}

// count measures the jail, kills the commands that have passed a limit, and plans the next count.
func (m *meter) count() {
	m.counting.Lock()
	defer m.counting.Unlock()
	m.mu.Lock()
	m.due, m.expected = time.Time{}, 0
	closed := m.closed
	m.mu.Unlock()
	if closed {
		return
	}
	if m.nproc {
		m.ourIDAtCount = lastProcessID()
		id := m.lastID()
		m.peak, m.idAtCount = m.allTasks+id-m.idAtCount, id
	}
	runtime.LockOSThread()
	began := threadTime()
	c := m.takeCensus()
	tasks := m.follow(c, time.Now())
	memory := m.memory(c)
	cost := threadTime() - began
	runtime.UnlockOSThread()
	wanted := tasks
	if m.hits()[Tasks] > m.blame[Tasks].explained { // the cgroup has refused one more
		wanted++
	}
	for limit, used := range [...]int{Memory: memory / megabyte, Tasks: wanted} {
		if m.limits[limit] != 0 && used > m.limits[limit] {
			m.punish(c, c.culprit(Limit(limit)), Limit(limit))
		}
	}
	for a, processes := range c.of {
		switch {
		case a.killed.Load():
			c.kill(a)
		case m.limits[CPU] == 0 || a.cpuTime(processes) <= time.Duration(m.limits[CPU])*time.Second:
		case a.isShell:
			a.Foreground(false)
			a.exceeded(Excess{Limit: CPU, Effect: Spent})
		case serves(processes): // agent tools keep a server in the foreground of a call that they do not wait for
			a.Foreground(false)
		default:
			m.punish(c, a, CPU)
		}
	}
	m.enrol(c)

	m.mu.Lock()
	defer m.mu.Unlock()
	const duty = 20 // counting takes one part in this many of a core, at most
	m.expected, m.reach, m.rest = m.expected+tasks, m.timeToReach(memory, tasks), cost*duty
	m.blaming = !m.blame[Memory].since.IsZero() || !m.blame[Tasks].since.IsZero()
	m.plan()
}

// threadTime does not run on while others have the cores, which is when counts matter most.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // it cannot fail
	return time.Duration(t.Nano())
}

// follow brings each account's trends up to date, and returns the tasks of all commands.
func (m *meter) follow(c census, now time.Time) (tasks int) {
	// A file in /dev/shm does not tell who wrote it, so the newest account pays.
	files := m.filesInMemory()
	ended := m.newestEnded.Swap(0)
	if a := m.newest(func(a *Account) bool { return a.serial > ended && len(c.of[a]) > 0 && (!a.isShell || a.inForeground()) }); a != nil {
		a.files = max(0, a.files+files-m.files)
	}
	const settling = 2 * time.Second
	weight := -math.Expm1(-float64(min(now.Sub(m.counted), longest)) / float64(settling))
	m.files, m.counted, m.allTasks = files, now, lookUp(m.keeper).threads
	for _, p := range c.all {
		m.allTasks += p.threads
	}
	for a, processes := range c.of {
		used := [CPU]int{Memory: a.files}
		for _, p := range processes {
			if used[Memory] += a.charged(p.private) + p.shared; !a.isShell {
				used[Tasks] += p.threads
			}
		}
		for limit, t := range a.trends {
			a.trends[limit] = trend{used[limit], t.now, t.settled + weight*(float64(t.now)-t.settled)}
		}
		if !a.killed.Load() {
			tasks += used[Tasks]
		}
	}
	return tasks
}

// memory returns the bytes that the jail holds, or any number between that and the limit.
func (m *meter) memory(c census) int {
	limit := m.limits[Memory] * megabyte
	sum := func(measure func(process) (private, shared int)) (total int) {
		// What ended commands have left in /dev/shm must leave room to remove it.
		mapped, files := 0, limit/4*3
		for a, processes := range c.of {
			if a.killed.Load() {
				continue
			}
			files += a.files
			for _, p := range processes {
				private, shared := measure(p)
				total, mapped = total+a.charged(private), mapped+shared
			}
		}
		return total + max(mapped, min(files, m.files))
	}
	if atMost := sum(func(p process) (int, int) { return p.private, p.shared }); limit == 0 || atMost <= limit {
		return atMost
	}
	return sum(process.proportional)
}

// charged leaves out what an interpreter needs anyway, so that it dies only of its own script's variables.
func (a *Account) charged(private int) int {
	const interpreter = 32 * megabyte
	if a.isShell {
		return max(private-interpreter, 0)
	}
	return private
}

// culprit picks, of the accounts that are growing, the one that has grown most
// of late. So a server outlives a runaway beside it, even a smaller one.
func (c census) culprit(limit Limit) (worst *Account) {
	rank := func(a *Account) []int {
		t := a.trends[limit]
		return []int{min(max(t.now-t.before, 0), 1), t.now - int(t.settled), int(a.serial)}
	}
	for a := range c.of {
		if !a.killed.Load() && a.trends[limit].now > 0 && (worst == nil || slices.Compare(rank(a), rank(worst)) > 0) {
			worst = a
		}
	}
	return worst
}

func (m *meter) punish(c census, a *Account, limit Limit) {
	if a == nil {
		return
	}
	e := Excess{Limit: limit}
	switch limit {
	case Memory:
		e.Share = a.trends[limit].now / megabyte
	case Tasks:
		e.Share = a.trends[limit].now
	}
	a.exceeded(e)
	a.killed.Store(true)
	if c.kill(a); a == m.strays { // a listener of their own would tell when they have gone
		m.frozen(a.strike)
		a.killed.Store(false)
	} else {
		go a.pursue()
	}
	if limit < CPU {
		m.blame[limit] = blame{explained: m.hits()[limit]}
	}
}

// cpuTime returns what the account has used since it came to the foreground.
func (a *Account) cpuTime(processes []process) time.Duration {
	stint, clock := a.stint.Load(), &a.clock
	if !a.inForeground() {
		return 0
	}
	if a.isShell { // its children have accounts of their own
		own, _ := processes[0].cpuTime()
		if clock.stint != stint {
			*clock = cpuClock{stint: stint, ended: -own}
		}
		return clock.ended + own
	}
	members := map[int]bool{}
	for _, p := range processes {
		members[p.pid] = true
	}
	var alive time.Duration
	orphans := map[int]time.Duration{}
	for _, p := range processes { // parents first, or a child that is reaped meanwhile would count twice
		own, children := p.cpuTime()
		if alive += own + children; !members[p.parent] {
			orphans[p.pid] = own + children
		}
	}
	for pid, used := range clock.orphans {
		if !members[pid] {
			clock.ended += used
		}
	}
	clock.orphans = orphans
	return clock.ended + alive
}

// enrol moves the commands into the cgroup, and tells of what it has done to
// those that live on. The keeper and the workers stay outside, out of its reach.
func (m *meter) enrol(c census) {
	var pids []int
	for a, processes := range c.of {
		if a.isShell || m.cgroup() == nil {
			continue
		}
		a.joined.Store(true)
		for _, p := range processes {
			if !p.dead() {
				pids = append(pids, p.pid)
			}
		}
	}
	if len(pids) > 0 {
		_ = m.cgroup().Add(pids...) // counting goes on either way
		m.enrolled = true
	}
	for limit, hits := range m.hits() {
		switch b := &m.blame[limit]; {
		case hits == b.explained:
			b.suspect = c.heaviest(Limit(limit))
		case b.since.IsZero():
			if b.since = time.Now(); b.suspect == nil {
				b.suspect = c.heaviest(Limit(limit))
			}
		case time.Since(b.since) >= longest:
			if b.suspect != nil && !b.suspect.killed.Load() && b.suspect.untold(Limit(limit)) {
				b.suspect.exceeded(Excess{Limit: Limit(limit), Effect: Struck})
			}
			*b = blame{explained: hits}
		}
	}
}

func (c census) heaviest(limit Limit) (most *Account) {
	for a := range c.of {
		if !a.isShell && (most == nil || a.trends[limit].now > most.trends[limit].now) {
			most = a
		}
	}
	return most
}

// hits returns how often the cgroup has enforced each limit.
func (m *meter) hits() (hits [CPU]int) {
	if m.enrolled {
		hits[Memory], hits[Tasks] = m.group.Kills(), m.group.Refusals()
	}
	return hits
}
