package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// maxViolations is how many of one command's violations are logged, so that a
// loop of them cannot fill the disk.
const maxViolations = 20

// maxLogged bounds a command in the log, which a glob can make a megabyte long.
const maxLogged = 16 << 10

// command is one permitted program or redirection.
type command struct {
	run     *run
	text    string
	program string
	name    string // of the program, as a rule would give it
	dir     string
	env     []string // what the script has changed
	class   guard.Class
	toBash  string // why it is a whole script for bash, if it is one
	started time.Time
	route   *route

	violations atomic.Int32
}

func (c *command) event(kind string) audit.Event {
	e := c.run.event(kind)
	e.Command, e.Program, e.Dir, e.RiskLevel = c.text, c.program, c.dir, c.class.String()
	if c.toBash == "" {
		e.Command = shorten(c.text, maxLogged)
	}
	return e
}

func (c *command) finish(status int, reason string) {
	e := withOutcome(c.event(""), status, c.started)
	e.Reason = reason
	if c.run.finished.Add(1); c.run.chore {
		return // the log has its whole script
	}
	_ = c.run.w.s.record(e) // a failure refuses the next command
}

func withOutcome(e audit.Event, status int, started time.Time) audit.Event {
	e.Type, e.ExitCode, e.DurationMS = audit.Executed, &status, new(time.Since(started).Milliseconds())
	if status != 0 {
		e.Type = audit.Failed
	}
	return e
}

// watch serves the command's listener, and calls ended when its last process has gone.
func (c *command) watch(listener *os.File, ended func()) {
	defer ended()
	watcher := c.watcher()
	network, end := c.route.open()
	defer end()
	watcher.Network = network
	c.run.w.s.jail().Watch(listener, watcher)
}

func (c *command) watcher() jail.Watcher {
	return jail.Watcher{
		Violation: func(call, reason string) {
			c.violation(call, reason, fmt.Sprintf("killed a process of %s for the system call %s: %s. No setting allows it inside the jail.", quote(c.text), call, reason))
		},
		Refused: func(socket string) {
			c.violation("connect", "a socket of the host's: "+socket,
				fmt.Sprintf("refused to connect %s to %s: the jail reaches only sockets that were made inside it, and those in sandbox.unix_sockets.", quote(c.text), socket))
		},
		Attach: c.attach,
	}
}

func (c *command) violation(kind, reason, message string) {
	if c.violations.Add(1) > maxViolations {
		return
	}
	s := c.run.w.s
	e := c.event(audit.Violation)
	e.Kind, e.Reason = kind, reason
	_ = s.record(e) // a failure refuses the next command
	say(s.remarks, message)
}

// attach serves a ua that this command has started.
func (c *command) attach() (*os.File, error) {
	s := c.run.w.s
	s.mu.Lock()
	full := len(s.workers) >= maxWorkers
	s.mu.Unlock()
	if full {
		return nil, fmt.Errorf("more than %d shells are running at once", maxWorkers)
	}
	conn, peer, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	w := s.newWorker(conn, "nested", c)
	go w.listen()
	go func() {
		defer w.close()
		if hello := <-w.reports; hello.Op == wire.Hello {
			w.place = place{dir: cmp.Or(hello.Dir, "/"), path: hello.Path}
			w.setup.Kind = hello.Kind
			w.drive(hello.Kind, hello.Text)
		}
	}()
	return peer, nil
}
