package supervisor

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/unixagent/ua/jail"
)

// limited is what a supervisor's calls share of the limits.
type limited struct {
	starting  sync.Once
	lifetime  context.Context
	toldOfEnd atomic.Bool

	mu      sync.Mutex
	unheard []string // lines about jobs whose calls had returned
}

// metered is a shell's own account.
type metered struct {
	account *jail.Account
	run     atomic.Pointer[run] // the latest
}

// bound is what the limits know of a script.
type bound struct {
	expire  context.CancelCauseFunc // stops it, for a limit
	lines   atomic.Int32
	telling sync.RWMutex // read-locked while a line is on its way

	mu       sync.Mutex
	accounts map[*jail.Account]bool // of the commands that have a process: whether they belong to a job
	ended    bool
}

// meter puts the interpreter's own process on the script's bill.
func (r *run) meter() *jail.Account {
	w, s := r.w, r.w.s
	if w.metered.run.Swap(r) != nil {
		return w.metered.account
	}
	var seat *jail.Seat
	if s.served {
		seat = s.guest.seat
	}
	w.metered.account = s.jail().ShellAccount(seat, func(e jail.Excess) {
		if r := w.metered.run.Load(); e.Effect == jail.Spent {
			r.bound.expire(s.resourceLimits()[e.Limit])
		} else { // the script stands in for a command
			(&command{run: r, text: r.script, class: r.verdict.Class}).exceeded(e)
		}
	})
	w.metered.account.JudgeFiles(w.fileJudge())
	context.AfterFunc(w.alive, w.metered.account.Close)
	if s.served && s.sessionLimit().value != 0 {
		// A job of builtins has no process but its shell.
		stop := context.AfterFunc(s.lifetime(), func() {
			if !s.guest.vacatesWithin(2 * stopGrace) {
				s.guest.end()
			}
		})
		context.AfterFunc(w.alive, func() { stop() })
	}
	return w.metered.account
}

// openAccount puts the command under the limits. Release is for when it has no process left, and calls ended.
func (c *command) openAccount(inJob bool, ended func()) (release func()) {
	r, s := c.run, c.run.w.s
	a := s.jail().Account(c.exceeded)
	a.JudgeFiles(c.fileJudge())
	c.account.Store(a)
	stop := context.AfterFunc(s.lifetime(), func() {
		if r.hasEnded() { // or else the script is told
			c.announce(s.sessionLimit(), "killed "+quote(c.text))
			a.Kill()
		}
	})
	r.bound.mu.Lock()
	defer r.bound.mu.Unlock()
	if r.bound.accounts == nil {
		r.bound.accounts = map[*jail.Account]bool{}
	}
	r.bound.accounts[a] = inJob
	a.Foreground(!inJob && !r.bound.ended)
	return func() {
		defer ended()
		stop()
		r.bound.mu.Lock()
		defer r.bound.mu.Unlock()
		delete(r.bound.accounts, a)
	}
}

func (r *run) hasEnded() bool {
	r.bound.mu.Lock()
	defer r.bound.mu.Unlock()
	return r.bound.ended
}

// leaveForeground returns the accounts that the script has left behind, as after Ctrl-Z.
func (r *run) leaveForeground() map[*jail.Account]bool {
	r.bound.telling.Lock()
	defer r.bound.telling.Unlock()
	r.bound.mu.Lock()
	defer r.bound.mu.Unlock()
	r.bound.ended = true
	for a := range r.bound.accounts {
		a.Foreground(false)
	}
	return maps.Clone(r.bound.accounts)
}
