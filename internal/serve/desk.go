package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/serveapi"
)

// These bound what agents can make a server hold.
const (
	maxEach     = 1000 // waiting questions of one agent
	maxEachSize = 64 << 20
	maxEntries  = 20_000
)

const (
	lease      = 30 * time.Second // without a poll, after which a question's supervisor counts as gone
	shortLease = 2 * time.Second  // after a poll that was cut off
	afterlife  = 2 * time.Minute  // in which an answer can be fetched
)

// desk holds the questions. They end with the server, which their supervisors take for a no.
type desk struct {
	mu      sync.Mutex
	entries map[string]*entry
	version int64
	news    chan struct{} // is closed at each change
	recent  []decision
	pesters throttle
}

type entry struct {
	serveapi.Status
	Asked    time.Time         `json:"asked"`
	AskedBy  string            `json:"asked_by"`
	Refusals int               `json:"refusals"` // lately, of this command or of many from its place
	Question serveapi.Question `json:"question"`

	size      int
	pollers   int
	leaseEnds time.Time
	ended     chan struct{}
	collected bool
}

func newDesk() desk {
	return desk{entries: map[string]*entry{}, version: time.Now().UnixMicro(), news: make(chan struct{}), recent: []decision{}, pesters: throttle{}}
}

func (d *desk) announce() {
	close(d.news)
	d.version, d.news = d.version+1, make(chan struct{})
}

func (s *server) submit(r *request) (any, error) {
	const longestWait = 366 * 24 * 60 * 60
	e := &entry{Asked: s.now().UTC(), AskedBy: r.Subject, size: len(r.body), ended: make(chan struct{})}
	q := &e.Question
	if err := r.decode(q); err != nil {
		return nil, err
	} else if len(q.Items) == 0 || slices.ContainsFunc(q.Items, func(i serveapi.Item) bool { return i.Script == "" }) || q.TimeoutSecs < 1 || q.TimeoutSecs > longestWait {
		return nil, refuse(http.StatusBadRequest, "a question needs items, each with a script, and timeout_secs from 1 to %d", longestWait)
	}
	q.MakeVisible()
	e.Status = serveapi.Status{ID: rand.Text(), Digest: hashOf(string(r.body)), State: serveapi.Waiting, Expires: e.Asked.Add(time.Duration(q.TimeoutSecs) * time.Second)}
	e.Proof, e.leaseEnds = e.needs(r.state), e.Asked.Add(lease)
	d := &s.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	var count, size int
	for _, other := range d.entries {
		if other.AskedBy == e.AskedBy && other.State == serveapi.Waiting {
			count, size = count+1, size+other.size
		}
	}
	if count >= maxEach || size > maxEachSize || len(d.entries) >= maxEntries {
		return nil, refuse(http.StatusTooManyRequests, "too many questions are waiting").until(lease)
	} else if err := s.holdBack(e); err != nil {
		return nil, err
	}
	d.entries[e.ID] = e
	d.announce()
	return e.Status, nil
}

// needs goes by the policy as it is now.
func (e *entry) needs(st *state) approval.Proof {
	return max(e.Question.Proof, st.proofs().For(e.Question.Classes()...))
}

// find needs the desk held. An agent finds only its own.
func (s *server) find(r *request) (*entry, error) {
	e := s.desk.entries[r.PathValue("id")]
	if e == nil || r.Role == agent && e.AskedBy != r.Subject {
		return nil, refuse(http.StatusNotFound, "there is no such question")
	}
	s.expire(e)
	return e, nil
}

func (s *server) await(r *request) (any, error) {
	patience, err := r.patience()
	d := &s.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	e, missing := s.find(r)
	if err = cmp.Or(err, missing); err != nil {
		return nil, err
	}
	e.pollers++
	d.waitFor(r.Context(), e.ended, patience)
	e.pollers--
	if err := s.identifyAgain(r); err != nil {
		return nil, err
	} else if e.State == serveapi.Waiting {
		if e.leaseEnds = s.now().Add(lease); r.Context().Err() != nil {
			e.leaseEnds = s.now().Add(shortLease)
		}
	} else if e.collected {
		return nil, refuse(http.StatusGone, "its answer has been fetched already, and counts once")
	}
	e.collected = e.State != serveapi.Waiting
	return e.Status, nil
}

// waitFor lets go of the desk meanwhile.
func (d *desk) waitFor(ctx context.Context, event <-chan struct{}, patience time.Duration) {
	d.mu.Unlock()
	defer d.mu.Lock()
	select {
	case <-event:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

func (s *server) withdraw(r *request) (any, error) {
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	e, err := s.find(r)
	if err != nil {
		return nil, err
	} else if e.State != serveapi.Waiting {
		return nil, refuse(http.StatusConflict, "it no longer waits")
	}
	err = s.end(e, serveapi.Withdrawn, caller{}, approval.NoProof)
	return e.Status, err
}

// list waits for a change if it is told the version that the client has.
func (s *server) list(r *request) (any, error) {
	patience, err := r.patience()
	if err != nil {
		return nil, err
	}
	d := &s.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.URL.Query().Get("after") == strconv.FormatInt(d.version, 10) {
		d.waitFor(r.Context(), d.news, patience)
		err = s.identifyAgain(r)
	}
	waiting := []entry{}
	for _, e := range d.entries {
		if e.State == serveapi.Waiting && err == nil {
			e.Proof = e.needs(r.state)
			waiting = append(waiting, *e)
		}
	}
	slices.SortFunc(waiting, func(a, b entry) int { return cmp.Or(a.Asked.Compare(b.Asked), cmp.Compare(a.ID, b.ID)) })
	return map[string]any{"version": strconv.FormatInt(d.version, 10), "questions": waiting}, err
}

// identifyAgain is for a key that was revoked during a wait. It leaves out tokens, which could take a round trip.
func (s *server) identifyAgain(r *request) (err error) {
	if r.state, err = s.store.load(); err == nil && r.method() != "oidc" {
		_, err = s.identify(r)
	}
	return err
}

// end gives a question its outcome. A yes that cannot be logged does not count. It needs the desk held.
func (s *server) end(e *entry, outcome string, by caller, proof approval.Proof) error {
	line := e.event(audit.Answered)
	if line.Verdict = outcome; by.Subject != "" {
		line.Approver, line.ApproverName, line.Method, line.Proof = by.Subject, by.Name, by.method(), proof.String()
	}
	if err := s.log(line); err != nil && outcome == serveapi.Approved {
		return err
	}
	e.State, e.Approver, e.Name, e.Proof, e.leaseEnds = outcome, by.Subject, by.Name, proof, s.now().Add(afterlife)
	s.desk.pesters.note(e, s.now())
	e.Question = serveapi.Question{}
	line.Time = s.now().UTC()
	s.remember(line)
	close(e.ended)
	s.desk.announce()
	return nil
}

func (e *entry) event(kind string) audit.Event {
	q := e.Question
	return audit.Event{
		Type: kind, Source: "serve", Question: e.ID, SHA256: e.Digest, Command: q.Scripts(), RiskLevel: slices.Max(q.Classes()).String(),
		Host: q.Host, Dir: q.Dir, Workspace: q.Workspace, AskedBy: e.AskedBy,
	}
}

// expire needs the desk held.
func (s *server) expire(e *entry) {
	switch now := s.now(); {
	case e.State != serveapi.Waiting:
		if now.After(e.leaseEnds) {
			delete(s.desk.entries, e.ID)
		}
	case now.After(e.Expires):
		_ = s.end(e, serveapi.Expired, caller{}, approval.NoProof) // only a yes can fail
	case e.pollers == 0 && now.After(e.leaseEnds):
		_ = s.end(e, serveapi.Withdrawn, caller{}, approval.NoProof)
	}
}

func (s *server) sweep() {
	s.ceremonies.sweep(s.now())
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	s.desk.pesters.sweep(s.now())
	for _, e := range s.desk.entries {
		s.expire(e)
	}
}
