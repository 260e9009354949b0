package serve

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/serveapi"
)

// ceremonies are the challenges and enrolments that have begun. Each can be ended once.
type ceremonies struct {
	mu   sync.Mutex
	open map[occasion]ceremony
}

// occasion is a person's question, or their enrolment if that is empty.
type occasion struct {
	subject, question string
	proof             approval.Proof
}

type ceremony struct {
	secret  string // a sum's result, or a new TOTP secret
	session webauthn.SessionData
	ends    time.Time
}

const ceremonyTime = 10 * time.Minute

func (s *server) begin(o occasion, c ceremony) {
	s.ceremonies.mu.Lock()
	defer s.ceremonies.mu.Unlock()
	c.ends = s.now().Add(ceremonyTime)
	s.ceremonies.open[o] = c
}

func (s *server) conclude(o occasion) (ceremony, error) {
	s.ceremonies.mu.Lock()
	defer s.ceremonies.mu.Unlock()
	c := s.ceremonies.open[o]
	if delete(s.ceremonies.open, o); !s.now().Before(c.ends) {
		return c, refuse(http.StatusForbidden, "no challenge is open for that, or it has been used; ask for a new one")
	}
	return c, nil
}

func (c *ceremonies) sweep(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.open, func(_ occasion, open ceremony) bool { return now.After(open.ends) })
}

// waiting needs the desk held.
func (s *server) waiting(r *request) (*entry, error) {
	e, err := s.find(r)
	if err == nil && e.State != serveapi.Waiting {
		return nil, refuse(http.StatusConflict, "it no longer waits: it was %s", e.State)
	}
	return e, err
}

// challenge is for the weakest proof that will do and that the person has.
func (s *server) challenge(r *request) (any, error) {
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	e, err := s.waiting(r)
	if err != nil {
		return nil, err
	}
	who, proof := r.state.People[r.Subject], e.needs(r.state)
	if proof == approval.TOTP && !who.has(proof) && who.has(approval.WebAuthn) {
		proof = approval.WebAuthn
	}
	result := map[string]any{"proof": proof}
	switch {
	case proof == approval.Sum:
		var c ceremony
		result["sum"], c.secret = question.NewSum()
		s.begin(occasion{r.Subject, e.ID, proof}, c)
	case proof > approval.Sum && !who.has(proof):
		return nil, notEnrolled(proof)
	case proof == approval.WebAuthn:
		err = s.challengeByPasskey(r, e, result)
	}
	return result, err
}

func notEnrolled(proof approval.Proof) error {
	return refuse(http.StatusForbidden, "a yes takes the proof %s, which you have not enrolled (rule proof); an admin can invite you to", proof)
}

type answer struct {
	Approve  *bool           `json:"approve"`
	Digest   string          `json:"digest"`
	Sum      string          `json:"sum"`
	TOTP     string          `json:"totp"`
	WebAuthn json.RawMessage `json:"webauthn"`
}

// answer holds the desk throughout, so that of two answers one counts, and a proof is not spent on the other.
func (s *server) answer(r *request) (any, error) {
	var a answer
	err := r.decode(&a)
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	e, missing := s.waiting(r)
	switch {
	case cmp.Or(err, missing) != nil:
		return nil, cmp.Or(err, missing)
	case a.Approve == nil:
		return nil, refuse(http.StatusBadRequest, "say approve: true or false")
	case !*a.Approve:
		err = s.end(e, serveapi.Denied, r.caller, approval.NoProof)
		return e.Status, err
	case a.Digest != e.Digest:
		return nil, refuse(http.StatusBadRequest, "a yes must have the digest of the question that was shown")
	}
	given, err := s.check(r, e, a)
	if err != nil {
		line := e.event(audit.Violation)
		line.Kind, line.Rule, line.Approver, line.Method, line.Proof, line.Reason = "proof", "proof", r.Subject, r.method(), given.String(), err.Error()
		_ = s.log(line) // it is refused either way
		return nil, err
	}
	err = s.end(e, serveapi.Approved, r.caller, given)
	return e.Status, err
}

// check returns the proof that a yes has.
func (s *server) check(r *request, e *entry, a answer) (given approval.Proof, err error) {
	for proof, offered := range []bool{approval.Sum: a.Sum != "", approval.TOTP: a.TOTP != "", approval.WebAuthn: a.WebAuthn != nil} {
		if offered {
			given = approval.Proof(proof)
		}
	}
	switch needed := e.needs(r.state); {
	case given < needed:
		err = refuse(http.StatusForbidden, "a yes to that takes the proof %s (rule proof); an admin sets what each class needs", needed)
	case given == approval.Sum:
		var c ceremony
		if c, err = s.conclude(occasion{r.Subject, e.ID, given}); err == nil && strings.TrimSpace(a.Sum) != c.secret {
			err = refuse(http.StatusForbidden, "that is not the sum")
		}
	case given == approval.TOTP:
		err = s.checkCode(r, a.TOTP)
	case given == approval.WebAuthn:
		err = s.checkPasskey(r, e, a.WebAuthn)
	}
	return given, err
}
