package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// guest is the supervisor's side of a thin client's call, from its first
// command until its last job has ended.
type guest struct {
	s     *Session
	conn  *wire.Conn
	ahead *beginning // if the call has begun without its client's word
	seat  *jail.Seat
	ports ports
	job   Job // as far as it is known from the start

	answers   chan clientSays
	resumed   chan struct{}
	hungUp    chan struct{} // the client has gone
	vacated   chan struct{} // so has every process of the call
	returned  atomic.Bool   // the client has been told its status
	condemned atomic.Bool   // its caller wants it ended, jobs and all
	last      atomic.Int32  // signal

	processes sync.WaitGroup
	mu        sync.Mutex
	alive     map[*command]bool
}

// serve runs one call, and returns when nothing of it is left.
func (h *hub) serve(g *guest, hi hello, source string, notices []string) {
	s, conn := g.s, g.conn
	g.alive, g.answers, g.resumed = map[*command]bool{}, make(chan clientSays, 1), make(chan struct{}, 1)
	g.hungUp, g.vacated = make(chan struct{}), make(chan struct{})
	s.guest, g.ports.heard = g, &s.heard
	defer g.ports.close()
	start, err := g.greet(hi)
	if err == nil {
		g.seat, err = h.seat()
	}
	if err != nil {
		turnAway(conn, err)
		return
	}
	defer g.seat.Close()
	var notice string
	if s.dir, notice = s.jail().StartDir(s.dir); notice != "" {
		notices = append(notices, notice)
	}
	g.job = newJob(s, source, hi.Text+hi.File)
	if !h.admit(g) {
		turnAway(conn, fmt.Errorf("the jail is ending, or has %d calls and jobs already; see `ua jobs`", maxGuests))
		return
	}
	defer h.release(g)
	start.Setup.Shared = true
	w, err := s.startWorker(g.seat.Conn, start.Setup, source, g.ports.forJail[:]...)
	g.ports.handedOver()
	go g.listen(w)
	var exit Exit
	var spares bool
	if err == nil {
		for _, notice := range notices {
			say(s.remarks, notice)
		}
		exit, spares = g.run(w, hi, start)
	}
	go func() {
		<-w.gone
		g.processes.Wait()
		s.closeWorkers()
		close(g.vacated)
	}()
	if !spares || g.condemned.Load() {
		g.end()
	}
	g.ports.drain(g.hungUp)
	g.finish(exit, errors.Join(err, s.logFailure()))
	h.afterCall(g)
	<-g.vacated
}

// greet takes the client's streams.
func (g *guest) greet(hi hello) (start clientSays, err error) {
	s := g.s
	var pty []*os.File
	if hi.Terminal {
		master, slave, err := s.jail().OpenPty()
		if err != nil {
			return start, err
		}
		defer slave.Close()
		g.ports.master, pty = master, []*os.File{master, slave}
	}
	var streams []*os.File
	if err = g.conn.Send(hubSays{Op: welcome}, pty...); g.ahead != nil {
		start, streams = g.ahead.start, g.ahead.streams
	} else if err == nil {
		streams, err = g.conn.Receive(&start)
	}
	if err != nil || start.Op != begin || len(streams) != 3 {
		wire.CloseAll(streams)
		return start, errors.New("the call did not begin")
	}
	if err := g.ports.open(streams, s.jail().Files()); err != nil {
		return start, err
	}
	if s.remarks = g.ports.remarks; start.CanAsk && s.Bare {
		s.asker.remote = func(ctx context.Context, q question.Question) response { return g.ask(ctx, q, start.Piped) }
	}
	return start, nil
}

// run tells whether what the call leaves running may stay.
func (g *guest) run(w *worker, hi hello, start clientSays) (_ Exit, spares bool) {
	s, text := g.s, hi.Text+start.Text
	if hi.File != "" {
		var err error
		text, err = Script{File: fspath.Join(s.dir, hi.File)}.Read(s.jail().Files().Open)
		if err != nil {
			say(s.remarks, err.Error())
			return Exit{Status: ReadStatus(err)}, false
		}
	}
	report := w.drive(start.Setup.Kind, text)
	exit := Exit{Status: report.Status, Signal: syscall.Signal(report.Signal)}
	exit.Typed = exit.Signal == unix.SIGINT && g.last.Load() != int32(unix.SIGINT)
	return exit, report.Spares
}

func (g *guest) finish(exit Exit, err error) {
	g.returned.Store(true)
	if err != nil {
		turnAway(g.conn, err)
	} else {
		_ = g.conn.Send(hubSays{Op: finished, Exit: exit}) // the client may have been killed
		if g.ahead != nil && exit.Signal == 0 {
			g.ahead.exited <- exit.Status
		}
	}
	g.ports.detach(g.hungUp)
}

// listen serves the client. If it goes before the call has returned, it was killed.
func (g *guest) listen(w *worker) {
	defer close(g.hungUp)
	if g.ahead != nil {
		_ = receive(g.conn, new(hello)) // the next one fails too
	}
	for {
		var m clientSays
		if receive(g.conn, &m) != nil {
			break
		}
		switch sig := syscall.Signal(m.Signal); {
		case m.Op == answered:
			offer(g.answers, m)
		case g.returned.Load() || m.Op != signalled:
		case sig == unix.SIGSTOP:
			g.seat.Signal(sig)
		case sig == unix.SIGCONT:
			g.seat.Signal(sig)
			offer(g.resumed, struct{}{})
		default:
			if sig == unix.SIGTERM || sig == unix.SIGHUP {
				g.condemned.Store(true)
			}
			g.last.Store(int32(sig))
			g.s.signal(w, sig)
		}
	}
	if !g.returned.Load() {
		g.condemned.Store(true)
		g.seat.Signal(unix.SIGKILL)
	}
}

// ask puts a question on the client's terminal.
func (g *guest) ask(ctx context.Context, q question.Question, piped bool) response {
	// What goes down a pipe could reach the terminal through the program at the other end.
	if piped {
		defer g.ports.hold()()
	}
	if g.returned.Load() || g.conn.Send(hubSays{Op: asking, Question: q}) != nil {
		return response{err: errNoTerminal}
	}
	defer context.AfterFunc(ctx, func() { _ = g.conn.Send(hubSays{Op: withdrawn}) })()
	select {
	case <-g.hungUp:
		return response{err: errNoTerminal}
	case m := <-g.answers:
		switch m.Error {
		case "":
			return response{Answer: m.Answer, edited: m.Edited}
		case context.Canceled.Error():
			return response{err: context.Canceled}
		case question.ErrBackground.Error():
			return response{err: question.ErrBackground}
		}
		return response{err: errors.New(m.Error)}
	}
}

// suspend stops the client after a Ctrl-Z on its terminal, and waits until it goes on.
func (g *guest) suspend() {
	if g.ports.master == nil || g.conn.Send(hubSays{Op: suspend}) != nil {
		return
	}
	select {
	case <-g.resumed:
	case <-g.hungUp:
	}
}

// enter counts a command until all of its processes have ended. The kernel
// tells that by hanging up its listener. A lone call has no guest to count for.
func (g *guest) enter(c *command) (leave func()) {
	if g == nil {
		return func() {}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.alive[c] = true
	g.processes.Add(1)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.alive, c)
		g.processes.Done()
	}
}

// end kills the call's processes. Some may hang in the kernel for longer than it waits.
func (g *guest) end() {
	const rounds, patience = 40, 50 * time.Millisecond
	g.seat.Signal(unix.SIGKILL)
	for range rounds {
		if g.vacatesWithin(patience) {
			return
		}
		g.seat.KillAll()
	}
}

func (g *guest) vacatesWithin(limit time.Duration) bool {
	select {
	case <-g.vacated:
		return true
	case <-time.After(limit):
		return false
	}
}
