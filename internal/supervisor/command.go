package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/undo"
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
	run       *run
	id        uint64 // by which its shell knows it
	text      string
	program   string
	name      string // of the program, as a rule would give it
	dir       string
	env       []string // what the script has changed
	class     guard.Class
	toBash    string // why it is a whole script for bash, if it is one
	started   time.Time
	route     *route
	grant     jail.Grant
	span      *span // if it may write
	watched   *watch
	journal   *undo.Recorder // if its changes are recorded
	undoable  bool           // it was not asked about because they are
	targets   []string
	named     []string // its arguments, as paths
	drives    bool     // it may run other programs
	beginning []string // of its arguments, as a grant of a secret would name it
	account   atomic.Pointer[jail.Account]

	askedRules []string               // that the user has answered for it
	kills      bool                   // it may signal the jobs of the jail
	outing     atomic.Pointer[outing] // if it runs on the host
	wentOut    atomic.Bool

	violations  atomic.Int32
	expected    tickets      // programs that a nested shell has been permitted
	lastRefused atomic.Value // the last attempt
	stopped     atomic.Bool  // a refusal has ended its script
}

// tickets counts names.
type tickets struct {
	mu    sync.Mutex
	count map[string]int
}

func (t *tickets) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count == nil {
		t.count = map[string]int{}
	}
	t.count[name]++
}

func (t *tickets) take(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.count[name] > 0
	if found {
		t.count[name]--
	}
	return found
}

// root returns the command whose listener sees this one's system calls.
func (c *command) root() *command {
	for c.run.w.caller != nil {
		c = c.run.w.caller
	}
	return c
}

func (c *command) event(kind string) audit.Event {
	e := c.run.event(kind)
	e.Command, e.Program, e.Dir, e.RiskLevel = c.text, c.program, c.dir, c.class.String()
	if c.outing.Load() != nil {
		e.Kind = "outside"
	}
	if c.toBash == "" {
		e.Command = secrets.Shorten(c.text, maxLogged)
	}
	return e
}

func (c *command) finish(status int, reason string) {
	e := withOutcome(c.event(""), status, c.started)
	e.Reason = reason
	if c.endWriting(); c.journal != nil {
		c.run.recorded.Add(-1)
	}
	c.noteEnd(status)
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
func (c *command) watch(listener *os.File, account *jail.Account, ended func()) {
	defer ended()
	watcher := c.watcher()
	network, end := c.route.open()
	defer end()
	watcher.Network, watcher.Account, watcher.Changing = network, account, c.changes()
	c.run.w.s.jail().Watch(listener, watcher)
}

// changes returns what must hear of each change to a file, or nil.
func (c *command) changes() func(filechange.Touch) error {
	if v := c.run.w.s.server; v != nil && len(v.WritablePaths) > 0 {
		return v.changing
	} else if c.journal != nil {
		return c.changing
	}
	return nil
}

func (c *command) watcher() jail.Watcher {
	return jail.Watcher{
		Violation: func(call, reason string) {
			c.violation(call, reason, fmt.Sprintf("killed a process of %s for the system call %s: %s. No setting allows it inside the jail.", quote(c.text), call, reason))
		},
		Refused: func(socket string) {
			c.violation("connect", "a socket of the host's: "+socket,
				fmt.Sprintf("refused to connect %s to %s: the jail reaches only sockets that were made inside it, and those that are granted. The user can add it to sandbox.unix_sockets in %s.", quote(c.text), socket, c.run.w.s.Config.File))
		},
		Grant: c.grant, Attach: c.attach, Exec: c.exec, Signal: c.judgeSignal, Touched: c.noteTouch,
	}
}

func (c *command) violation(kind, reason, message string) {
	if c.violations.Add(1) > maxViolations {
		return
	}
	s := c.run.w.s
	e := c.event(audit.Violation)
	e.Kind, e.Reason, e.Remedy = kind, reason, remedyIn(message)
	_ = s.record(e) // a failure refuses the next command
	c.tell(message, false)
}

// remedyIn returns a message's last sentence.
func remedyIn(message string) string {
	return strings.TrimSpace(message[strings.LastIndex(message, ". ")+1:])
}

// tell has the shell print a refusal on the command's standard error, and end
// the script if need be. It waits for that, so that the line comes before
// whatever the command makes of the refusal.
func (c *command) tell(message string, ends bool) {
	const patience = time.Second // the stream may be full, or the shell stopped
	w := c.run.w
	order := wire.Order{Kind: wire.Remark, ID: c.id, Refused: ends}
	if message, _ = w.s.redactor.Redact(message); message != "" && w.s.server != nil {
		say(w.s.remarks, message)
		message = ""
	} else if message != "" {
		order.Remark = remark(message)
	}
	w.remarking.Lock()
	defer w.remarking.Unlock()
	select {
	case <-w.remarked: // a late one
	default:
	}
	if w.conn.Send(order) == nil {
		select {
		case <-w.remarked:
			return
		case <-time.After(patience):
			return
		case <-w.alive.Done():
		}
	}
	if message != "" && len(w.remarked) == 0 {
		say(w.s.remarks, message)
	}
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
