package supervisor

import (
	"context"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/internal/wrapper"
)

// These bound what one worker can make the supervisor hold.
const (
	maxOpenRequests = 256
	maxCommands     = 1 << 14
	maxWorkers      = 256
)

// worker is the supervisor's side of one shell.
type worker struct {
	s        *Session
	conn     *wire.Conn
	source   string
	caller   *command   // of a nested shell: what started it, and caps it
	place    place      // where its last script left it
	setup    wire.Setup // as far as it bears on a verdict
	standing approval.Standing
	wrapped  *wrapper.Call // if its script came in a wrapper
	metered  metered

	reports chan wire.Request // closed when the worker has gone
	alive   context.Context   // ends with the worker, and withdraws its questions
	hangUp  context.CancelFunc
	gone    chan struct{}

	remarking sync.Mutex
	remarked  chan struct{}

	mu       sync.Mutex
	runs     map[uint64]*run
	commands map[uint64]*command
}

// place is the state of a shell that a verdict depends on.
type place struct {
	dir, path string
	functions []string
}

func (s *Session) newWorker(conn *wire.Conn, source string, caller *command) *worker {
	w := &worker{
		s: s, conn: conn, source: source, caller: caller,
		reports: make(chan wire.Request, 1), gone: make(chan struct{}), remarked: make(chan struct{}, 1),
		runs: map[uint64]*run{}, commands: map[uint64]*command{},
	}
	w.alive, w.hangUp = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workers[w] = true
	return w
}

// listen serves everything that a worker can ask, until it hangs up.
func (w *worker) listen() {
	defer close(w.gone)
	defer close(w.reports)
	defer w.abandonCommands()
	var replies sync.WaitGroup
	defer replies.Wait()
	defer w.hangUp()
	slots := make(chan struct{}, maxOpenRequests)
	for {
		var request wire.Request
		files, err := w.conn.Receive(&request)
		if err != nil {
			return
		}
		switch request.Op {
		case wire.MayRun, wire.MayWrite, wire.MayRead, wire.MayEval, wire.MayHandOver, wire.Suspended, wire.MaySignal:
			slots <- struct{}{}
			replies.Go(func() {
				w.reply(request)
				<-slots
			})
		case wire.RunOutside:
			streams := files
			files = nil
			replies.Go(func() { w.answer(request, w.goOutside(request, streams)) })
		case wire.StopOutside:
			if c := w.command(request.Command, false); c != nil && c.outing.Load() != nil {
				offer(c.outing.Load().signals, syscall.Signal(request.Signal))
			}
		case wire.Missed:
			if r := w.run(request.Run); r != nil {
				(&command{run: r, text: request.Text, dir: request.Dir}).noteName(request.Path)
			}
		case wire.Remarked:
			offer(w.remarked, struct{}{})
		case wire.Listening:
			if c := w.command(request.ID, false); c != nil && len(files) == 1 && w.caller == nil {
				release, leave := c.holdWatch(), w.s.guest.enter(c)
				ended := c.openAccount(request.Jobs, func() { release(); leave() })
				go c.watch(files[0], c.account.Load(), ended)
				files = nil
			}
		case wire.Finished:
			if c := w.command(request.ID, true); c != nil {
				c.settle(request.Status)
				c.finish(request.Status, "")
			}
		case wire.Hello, wire.Line, wire.Done, wire.Exited:
			select {
			case w.reports <- request:
			default: // nobody asked for it
			}
		}
		wire.CloseAll(files)
	}
}

func (w *worker) run(id uint64) *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs[id]
}

func (w *worker) reply(request wire.Request) {
	r := w.run(request.Run)
	reply, grant := wire.Order{}, []*os.File(nil)
	switch {
	case request.Op == wire.Suspended:
		if w.s.served {
			w.s.guest.suspend()
		} else if w.s.relay != nil {
			w.s.suspend()
		}
	case r == nil, request.Op == wire.MaySignal && w.caller != nil:
		reply.Refused = true
	case request.Op == wire.MaySignal:
		reply = r.signalForShell(request)
	default:
		reply, grant = r.decide(request)
	}
	w.answer(request, reply, grant...)
}

func (w *worker) answer(request wire.Request, reply wire.Order, grant ...*os.File) {
	reply.Kind, reply.ID = wire.Reply, request.ID
	_ = w.conn.Send(reply, grant...) // listen notices a worker that has gone
}

func (w *worker) command(id uint64, remove bool) *command {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.commands[id]
	if remove {
		delete(w.commands, id)
	}
	return c
}

func (w *worker) track(id uint64, c *command) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.commands[id] != nil || len(w.commands) == maxCommands {
		return fmt.Errorf("more than %d commands are running at once", maxCommands)
	}
	w.commands[id] = c
	return nil
}

func (w *worker) abandonCommands() {
	w.mu.Lock()
	commands := w.commands
	w.commands = map[uint64]*command{}
	w.mu.Unlock()
	for _, c := range commands {
		c.finish(128+int(unix.SIGKILL), "still running when its shell ended")
	}
}

// order sends an order and waits for the report on it. A worker that dies
// instead is reported as one that exited.
func (w *worker) order(o wire.Order) wire.Request {
	if err := w.conn.Send(o); err != nil {
		w.conn.Close()
	}
	report, ok := <-w.reports
	if ok {
		if report.Op == wire.Done {
			w.place = place{dir: report.Dir, path: report.Path, functions: report.Functions}
		}
		return report
	}
	report = wire.Request{Op: wire.Exited, Status: StatusFailed}
	if w.caller != nil {
		return report
	}
	kill := w.s.jail().KillWorker
	if w.s.served {
		kill = w.s.guest.seat.KillWorker
	}
	if status, err := kill(); err == nil && status.Signaled() {
		report.Status, report.Signal = 128+int(status.Signal()), int(status.Signal())
	} else {
		say(w.s.remarks, "the shell in the jail ended unexpectedly")
	}
	return report
}

func (w *worker) close() {
	w.conn.Close()
	<-w.gone
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	delete(w.s.workers, w)
}
