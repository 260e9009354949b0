package supervisor

import (
	"os"
	"sync"
	"time"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// maxGuests bounds the calls and jobs of one jail.
const maxGuests = 1024

// hub is a supervisor that serves many calls in one jail.
type hub struct {
	s            *Session // holds the jail and the log
	expectsCalls bool     // also when nothing runs

	mu     sync.Mutex
	guests map[*guest]bool
	closed bool
	// spare is a worker that was started ahead, since that is half of a call's time.
	spare chan *jail.Seat
	busy  sync.WaitGroup
}

func newHub(s *Session, spec jail.Spec, expectsCalls bool) (*hub, error) {
	h := &hub{s: s, expectsCalls: expectsCalls, guests: map[*guest]bool{}, spare: make(chan *jail.Seat, 1)}
	if err := s.jail().Share(spec); err != nil {
		return nil, err
	}
	s.jail().JudgeFiles(s.strayJudge())
	s.unpublished = s.publish()
	time.AfterFunc(time.Second, kernel.UnmapReadPages)
	return h, nil
}

// session returns the session of a call from dir with this environment.
func (h *hub) session(o Options, dir string, env []string) *Session {
	s := &Session{Options: o, common: h.s.common, dir: dir, workspace: h.s.workspace, served: true, workers: map[*worker]bool{}}
	s.env, _ = s.redactor.FilterEnv(env, o.Config.Env)
	if s.trusted, s.unpublished = h.s.trusted, h.s.unpublished; o.Bare {
		s.trust(env)
	}
	return s
}

// seat returns a worker that waits for its call.
func (h *hub) seat() (*jail.Seat, error) {
	select {
	case seat := <-h.spare:
		if !seat.Conn.HungUp() { // a command may have killed it
			return seat, nil
		}
		seat.Close()
	default:
	}
	return h.s.jail().Seat()
}

// afterCall prepares for the next call, if the jail will be there for one.
func (h *hub) afterCall(g *guest) {
	// The caller waits for the client's exit, which must not wait for a core.
	select {
	case <-g.hungUp:
		time.Sleep(time.Millisecond)
	case <-time.After(settling):
	}
	if h.expectsCalls || len(h.pick(nil)) > 1 || !g.vacatesWithin(settling) {
		h.startSpare()
	}
}

// startSpare starts a worker for the next call.
func (h *hub) startSpare() {
	if len(h.spare) > 0 {
		return
	}
	seat, err := h.s.jail().Seat()
	if err != nil {
		return // the next call meets the same error, and reports it
	}
	select {
	case h.spare <- seat:
	default:
		seat.Close()
	}
}

func (h *hub) admit(g *guest) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || len(h.guests) >= maxGuests {
		return false
	}
	h.guests[g] = true
	h.busy.Add(1)
	return true
}

func (h *hub) release(g *guest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.guests, g)
	h.busy.Done()
}

// close ends all that still runs, and returns the jobs among it.
func (h *hub) close() []Job {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	jobs := h.jobs(nil, true)
	h.s.jail().Kill()
	ended := make(chan struct{})
	go func() {
		h.busy.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(2 * outputGrace): // a process hangs in the kernel
	}
	return jobs
}

// receive reads a message that should bring no files.
func receive(conn *wire.Conn, message any) error {
	files, err := conn.Receive(message)
	wire.CloseAll(files)
	return err
}

// turnAway ends a call that cannot begin.
func turnAway(conn *wire.Conn, err error) {
	_ = conn.Send(hubSays{Op: finished, Message: err.Error()}) // the client may have gone
}

func closeFiles(files ...*os.File) { wire.CloseAll(files) }
