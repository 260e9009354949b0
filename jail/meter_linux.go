package jail

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/cgroup"
)

// meter holds a jail to its limits by counting its processes from outside. No
// resource limit gives a total, spares the programs that reserve more than they use, or
// tells that it was met. A cgroup and RLIMIT_NPROC stand behind it, for what happens between two counts.
type meter struct {
	jail     *Jail
	keeper   int
	layers   Layers
	limits   Limits
	untagged uint64 // the tagLimit of ua's own processes
	firstTag uint64 // or 0, if that leaves no room for tags
	nproc    bool   // RLIMIT_NPROC is of use
	strays   *Account

	making   sync.Once
	group    *cgroup.Group
	whyNone  error
	freezing sync.Mutex

	newestEnded atomic.Uint64 // the serial, since the last count

	mu       sync.Mutex
	accounts map[uint64]*Account // by serial
	serial   uint64
	expected int // tasks at the last count, and programs since
	stirred  time.Time
	timer    *time.Timer
	due      time.Time     // of the next count, if one is planned
	reach    time.Duration // how soon a limit could be passed
	rest     time.Duration // how soon another count can be afforded
	blaming  bool          // one more count is needed, even with no account
	closed   bool

	counting     sync.Mutex
	counted      time.Time
	files        int // bytes in /dev/shm
	allTasks     int // ua's own too
	idAtCount    int // the last that the jail had given out
	ourIDAtCount int
	peak         int // the most that there can have been between the last two counts
	blame        [CPU]blame
	enrolled     bool // a command is or was in the cgroup
}

// The time between two counts grows from usual to longest while no program
// starts, and shrinks to shortest near a limit.
const (
	shortest = 10 * time.Millisecond
	usual    = 50 * time.Millisecond
	longest  = 500 * time.Millisecond
)

// tagSpan is how many tags a jail has.
const tagSpan = 1 << 32

func (j *Jail) newMeter(limits Limits) *meter {
	m := &meter{jail: j, keeper: j.keeper, layers: j.layers, limits: limits, accounts: map[uint64]*Account{}}
	m.strays = &Account{meter: m, exceeded: m.tellNewest}
	var own unix.Rlimit
	_ = unix.Getrlimit(tagLimit, &own) // it cannot fail
	if m.untagged = own.Max; own.Max > 4*tagSpan {
		m.firstTag = tagSpan + rand.N(min(own.Max, 1<<62)-2*tagSpan)
	}
	m.nproc = limits[Tasks] != 0 && countsByJail(j.layers)
	m.reach = m.timeToReach(0, 0)
	return m
}

// unable says why no limit can be held, or returns "".
func (m *meter) unable() string {
	switch {
	case m.jail.mode == Off:
		return "the jail is off"
	case !m.layers.Listens():
		return "there is no seccomp listener"
	case m.firstTag == 0:
		return "ua tells commands apart by their limit on file locks, and was started under one (ulimit -Hx)"
	}
	return ""
}

// open returns the resource limits that a command's first process must get.
func (m *meter) open(a *Account) (tag uint64, ceiling int) {
	if m.unable() != "" {
		return 0, 0
	}
	defer m.stir()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	a.serial, m.accounts[m.serial] = m.serial, a
	if m.nproc { // it counts ua's own threads too
		const keeperAndSpares, forEach = 64, 12
		a.ceiling = m.limits[Tasks] + keeperAndSpares + forEach*len(m.accounts)
	}
	return m.firstTag + a.serial, a.ceiling
}

func (m *meter) tagged(tag uint64) *Account {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.accounts[tag-m.firstTag]; a != nil && !a.isShell {
		return a
	}
	return nil
}

func (m *meter) shell(worker int) *Account {
	return m.newest(func(a *Account) bool { return a.isShell && (a.worker == worker || a.worker == 0) })
}

func (m *meter) newest(matches func(*Account) bool) (newest *Account) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.accounts {
		if matches(a) && (newest == nil || a.serial > newest.serial) {
			newest = a
		}
	}
	return newest
}

func (m *meter) tellNewest(e Excess) {
	if a := m.newest(func(a *Account) bool { return !a.isShell }); a != nil {
		a.exceeded(e)
	}
}

// noteProgram counts at once if the program that waits to start may be one too many.
func (m *meter) noteProgram() {
	m.mu.Lock()
	m.expected++
	crowded := m.limits[Tasks] != 0 && m.expected > m.limits[Tasks] && len(m.accounts) > 0
	m.mu.Unlock()
	if m.stir(); crowded {
		m.count()
	}
}

// stir has the next count come soon.
func (m *meter) stir() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stirred = time.Now()
	m.plan()
}

// plan needs mu.
func (m *meter) plan() {
	wait := min(max(time.Since(m.stirred)/20, usual), m.reach)
	wait = min(max(wait, m.rest), longest)
	due := time.Now().Add(wait)
	if m.closed || len(m.accounts) == 0 && !m.blaming || m.limits == (Limits{}) || !m.due.IsZero() && m.due.Before(due) {
		return
	}
	if m.due = due; m.timer == nil {
		m.timer = time.AfterFunc(wait, m.count)
	} else {
		m.timer.Reset(wait)
	}
}

// timeToReach is how soon a program that does nothing else could get from here to a limit.
func (m *meter) timeToReach(memory, tasks int) time.Duration {
	const perMegabyte, perTask = 250 * time.Microsecond, 250 * time.Microsecond
	reach := longest
	if m.limits[Memory] != 0 {
		reach = min(reach, time.Duration(m.limits[Memory]-memory/megabyte)*perMegabyte)
	}
	if m.limits[Tasks] != 0 {
		reach = min(reach, time.Duration(m.limits[Tasks]-tasks)*perTask)
	}
	return max(reach, shortest)
}

// cgroup makes the jail's at its first use, and returns nil if it can have none.
func (m *meter) cgroup() *cgroup.Group {
	m.making.Do(func() {
		l := cgroup.Limits{Memory: m.limits[Memory] * megabyte, Disk: m.limits[Disk] * megabyte}
		if m.limits[Tasks] != 0 {
			l.Tasks = m.limits[Tasks] + 1 // so that a count sees the excess, and ends its cause
		}
		m.group, m.whyNone = cgroup.Make(l)
	})
	return m.group
}

// lastID returns the process id that the jail has given out last.
func (m *meter) lastID() int {
	a, _, _ := m.jail.ask(order{Op: opLastID}) // the jail may have ended
	return a.Worker
}

// close comes after the jail's commands have ended.
func (m *meter) close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	if m.closed = true; m.timer != nil {
		m.timer.Stop()
	}
	m.mu.Unlock()
	if m.making.Do(func() {}); m.group != nil {
		m.group.Remove()
	}
}

// Enforcement tells how a limit that is set is held.
func (j *Jail) Enforcement(limit Limit) (e Enforcement) {
	m := j.meter
	if e.Note = m.unable(); e.Note != "" {
		return e
	}
	g := m.cgroup()
	switch {
	case limit == CPU:
	case g == nil && m.whyNone != nil:
		e.Note = "no cgroup: " + m.whyNone.Error()
	case g == nil:
	case limit == Memory && g.Memory, limit == Tasks && g.Tasks, limit == Disk && g.Disk:
		if e.Mechanisms = []string{"cgroup"}; limit == Memory && !g.NoSwap {
			e.Note = "the kernel does not account for swap"
		}
	default:
		e.Note = "the delegated cgroup lacks the controller"
	}
	if limit == Tasks && m.nproc {
		e.Mechanisms = append(e.Mechanisms, "rlimit")
	}
	if limit != Disk {
		e.Mechanisms = append(e.Mechanisms, "polling")
	}
	return e
}

// Unenforced says why a limit is not held, or returns "". It is cheaper than Enforcement.
func (j *Jail) Unenforced(limit Limit) string {
	if limit != Disk {
		return j.meter.unable()
	} else if e := j.Enforcement(limit); len(e.Mechanisms) == 0 {
		return e.Note
	}
	return ""
}
