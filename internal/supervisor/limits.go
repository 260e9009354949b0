package supervisor

import (
	"fmt"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/jail"
)

// limit is one setting, in the words of a message.
type limit struct {
	name, key string
	value     int
	unit      string
	scope     string
	hint      string
}

const jobHint = "A server belongs in the background, with &. "

// resourceLimits are in the order of jail.Limit.
func (s *Session) resourceLimits() []limit {
	l := s.Config.Sandbox.Limits
	return []limit{
		jail.Memory: {"memory", "sandbox.max_memory_mb", l.MemoryMB, "MB", "the whole jail", "Background jobs and files in /dev/shm count too. "},
		jail.Tasks:  {"process", "sandbox.max_pids", l.Pids, "processes and threads", "the whole jail", "Background jobs count too. "},
		jail.CPU:    {"CPU", "sandbox.max_cpu_seconds", l.CPUSeconds, "s", "a foreground command", ""},
		jail.Disk:   {"disk", "sandbox.max_disk_mb_per_sec", l.DiskMBPerSec, "MB/s", "the whole jail", ""},
	}
}

func (s *Session) jailLimits() (limits jail.Limits) {
	for i, l := range s.resourceLimits() {
		limits[i] = l.value
	}
	return limits
}

// unenforced names the limits that are set and will not hold.
func (s *Session) unenforced() (notices []string) {
	var keys []string
	for i, l := range s.resourceLimits() {
		// That the jail is off, or weaker, has its own notice, which does for the defaults.
		if l.value == 0 || (s.mode() == jail.Off || !s.jail().Layers().Listens()) && !s.Config.SetsLimits() {
			continue
		}
		if why := s.jail().Unenforced(jail.Limit(i)); why != "" {
			keys = append(keys, l.key)
			notices = []string{fmt.Sprintf("not enforced: %s; %s", strings.Join(keys, ", "), why)}
		}
	}
	return notices
}

// Error makes a limit the cause for which a context ends.
func (l limit) Error() string {
	return fmt.Sprintf("the %s limit of %d %s for %s", l.name, l.value, l.unit, l.scope)
}

// report logs that the limit has led to what, and returns the line for the user.
func (l limit) report(s *Session, e audit.Event, what string) string {
	e.Kind, e.Rule, e.Reason = "limit", l.key, "reached "+l.Error()
	table, name, _ := strings.Cut(l.key, ".")
	setting := fmt.Sprintf("raise it with `%s = %d` under [%s] in %s.", name, 2*l.value, table, s.Config.FileOfLimit(l.key))
	e.Remedy = "The user can " + setting
	_ = s.record(e) // a failure refuses the next command
	line, _ := s.redactor.Redact(fmt.Sprintf("%s: it %s. %sThe same command would meet it again, so do not retry: tell the user, who can %s", what, e.Reason, l.hint, setting))
	if l.key == s.sessionLimit().key {
		s.limited.toldOfEnd.Store(true)
	}
	return line
}

func (c *command) describe(e jail.Excess) (l limit, what string) {
	l, what = c.run.w.s.resourceLimits()[e.Limit], quote(c.text)
	switch {
	case e.Effect == jail.Unheld:
		return l, "killed " + what + ", which could not be moved into the jail's cgroup"
	case e.Effect == jail.PerhapsStruck:
		return l, what + " has failed, probably because it could start no more processes"
	case e.Effect == jail.Struck && e.Limit == jail.Tasks:
		return l, "refused " + what + " a new process or thread"
	case e.Effect == jail.Struck:
		return l, "killed a process of " + what
	case e.Limit == jail.Memory:
		return l, fmt.Sprintf("killed %s, which held %d MB", what, e.Share)
	case e.Limit == jail.Tasks:
		return l, fmt.Sprintf("killed %s, whose own count was %d", what, e.Share)
	}
	return l, "killed " + what
}

func (c *command) exceeded(e jail.Excess) { c.announce(c.describe(e)) }

// maxLimitLines is how many lines the limits print for one script, which may be a loop.
const maxLimitLines = 3

// line logs a limit that the command has met, and returns what to print, if anything.
func (c *command) line(l limit, what string) string {
	s, n := c.run.w.s, c.run.bound.lines.Add(1)
	if n > maxViolations {
		return ""
	}
	line := l.report(s, c.event(audit.Violation), what)
	if n > maxLimitLines {
		return ""
	}
	s.limited.mu.Lock()
	defer s.limited.mu.Unlock()
	if s.served && s.guest.returned.Load() && len(s.limited.unheard) < maxLimitLines {
		s.limited.unheard = append(s.limited.unheard, "in an earlier call's job, "+line)
	}
	return line
}

// announce waits only briefly for the line, since the command goes on until it returns.
func (c *command) announce(l limit, what string) {
	const patience = 100 * time.Millisecond
	line := c.line(l, what)
	if line == "" {
		return
	}
	told := make(chan struct{})
	c.run.bound.telling.RLock()
	go func() {
		defer close(told)
		defer c.run.bound.telling.RUnlock()
		c.tell(line, false)
	}()
	select {
	case <-told:
	case <-time.After(patience):
	}
}

// tellOfJobs passes on the lines that no caller was there to read.
func (s *Session) tellOfJobs() {
	s.limited.mu.Lock()
	lines := s.limited.unheard
	s.limited.unheard = nil
	s.limited.mu.Unlock()
	for _, line := range lines {
		say(s.remarks, line)
	}
}

// settle names a limit that the kernel has enforced. It cannot tell, since its caller is who hears the shell's reply.
func (c *command) settle(status int) {
	a := c.account.Load()
	if a == nil {
		return
	}
	if e, met := a.Settle(status != 0); met {
		if line := c.line(c.describe(e)); line != "" {
			say(c.run.w.s.remarks, line)
		}
	}
}
