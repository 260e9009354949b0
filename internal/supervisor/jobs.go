package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/wire"
)

// Job is a call of a shared jail that has processes left.
type Job struct {
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	Source    string `json:"source"`
	// Background tells that the call has returned.
	Background bool `json:"background"`
	// Started is in RFC 3339's form.
	Started string `json:"started"`
	Command string `json:"command"`
	// Running are the commands that still have a process.
	Running []string `json:"running"`
}

func newJob(s *Session, source, command string) Job {
	return Job{Command: command, ID: fmt.Sprintf("%06x", rand.N(1<<24)), Workspace: s.workspace, Source: source, Started: time.Now().UTC().Format(time.RFC3339)}
}

// settling is how long the shell of a call that left no job may take to go.
const settling = 50 * time.Millisecond

// maxListed bounds a command, and the commands of one job, in a listing.
const maxListed = 256

func (g *guest) describe() Job {
	clean := func(text string) string {
		text, _ = g.s.redactor.Redact(secrets.Shorten(text, maxListed))
		return text
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	job := g.job
	job.Background, job.Command = g.returned.Load(), clean(job.Command)
	for c := range g.alive {
		if len(job.Running) < maxListed {
			job.Running = append(job.Running, clean(c.text))
		}
	}
	slices.Sort(job.Running)
	return job
}

// rename lists a call under the command within its wrapper.
func (g *guest) rename(command string) {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.job.Command = command
	}
}

// pick returns the guests with these ids, or all for none.
func (h *hub) pick(ids []string) (picked []*guest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for g := range h.guests {
		if len(ids) == 0 || slices.Contains(ids, g.job.ID) {
			picked = append(picked, g)
		}
	}
	return picked
}

// jobs returns the jobs with these ids, and with stop ends them: with SIGTERM, and then for good.
func (h *hub) jobs(ids []string, stop bool) (jobs []Job) {
	const grace = 2 * time.Second
	var work sync.WaitGroup
	var mu sync.Mutex
	for _, g := range h.pick(ids) {
		work.Go(func() {
			if g.returned.Load() && g.vacatesWithin(settling) {
				return // only its shell was left, on its way out
			}
			job := g.describe()
			mu.Lock()
			jobs = append(jobs, job)
			mu.Unlock()
			if !stop {
				return
			}
			_ = g.s.record(audit.Event{Type: audit.Stopped, Source: job.Source, Command: job.Command, Commands: job.Running}) // it ends either way
			g.condemned.Store(true)
			g.seat.Signal(unix.SIGTERM)
			if g.seat.Signal(unix.SIGCONT); !g.vacatesWithin(grace) {
				g.end()
			}
		})
	}
	work.Wait()
	return jobs
}

// report answers `ua jobs`. A supervisor that has no jail yet has no hub.
func (h *hub) report(conn *wire.Conn, hi hello) {
	reply := hubSays{Op: listed}
	if h != nil && (hi.Wants == toList || hi.Wants == toStop) {
		reply.Jobs = h.jobs(hi.Jobs, hi.Wants == toStop)
	}
	_ = conn.Send(reply) // the client may have gone
}

// Jobs returns the user's jobs that have these ids, or all for none, oldest
// first. With stop it ends them. An error leaves out only that supervisor's.
func Jobs(c *config.Config, ids []string, stop bool) (jobs []Job, err error) {
	dir, err := openSocketDir(c, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	hi := hello{Wants: toList, Jobs: ids}
	if stop {
		hi.Wants = toStop
	}
	for _, name := range names {
		var conn *wire.Conn
		if strings.HasPrefix(name, lentPrefix) || dir.Locked(func() (err error) { conn, err = dir.DialOrClear(name); return err }) != nil {
			continue
		}
		const patience = 10 * time.Second
		timer := time.AfterFunc(patience, func() { conn.Close() })
		var reply hubSays
		if conn.Send(hi) == nil && receive(conn, &reply) == nil {
			jobs = append(jobs, reply.Jobs...)
		}
		if conn.Close(); !timer.Stop() {
			err = errors.Join(err, fmt.Errorf("the supervisor %s does not answer; it may be a suspended `ua run`", name))
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.ID, b.ID)) })
	return jobs, err
}
