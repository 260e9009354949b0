package serve

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/unixagent/ua/guard/approval"
)

// invitationTime is how long a person may enrol after an admin has said so. Without that, a stolen key could enrol its own proof.
const invitationTime = time.Hour

func (p *person) has(proof approval.Proof) bool {
	return p != nil && (proof == approval.TOTP && p.TOTP.Secret != "" || proof == approval.WebAuthn && len(p.Passkeys) > 0)
}

// standing is what a person has enrolled, and may.
type standing struct {
	Enrolled []string `json:"enrolled"`
	Invited  []string `json:"invited"`
}

func (s *server) standingOf(p *person) standing {
	result := standing{[]string{}, []string{}}
	for _, proof := range []approval.Proof{approval.TOTP, approval.WebAuthn} {
		if p.has(proof) {
			result.Enrolled = append(result.Enrolled, proof.String())
		}
		if s.mayEnrol(p, proof) == nil {
			result.Invited = append(result.Invited, proof.String())
		}
	}
	return result
}

func (s *server) mayEnrol(p *person, proof approval.Proof) error {
	if p == nil || !s.now().Before(p.Invited[proof]) {
		return refuse(http.StatusForbidden, "you have no invitation to enrol %s (rule enrolment); an admin can give you one", proof)
	}
	return nil
}

func (s *server) me(r *request) (any, error) {
	return struct {
		caller
		standing
	}{r.caller, s.standingOf(r.state.People[r.Subject])}, nil
}

func (s *server) listPeople(r *request) (any, error) {
	type listing struct {
		Subject string `json:"subject"`
		Name    string `json:"name"`
		standing
	}
	people := []listing{}
	for _, subject := range slices.Sorted(maps.Keys(r.state.People)) {
		people = append(people, listing{subject, r.state.People[subject].Name, s.standingOf(r.state.People[subject])})
	}
	return map[string]any{"people": people}, nil
}

func (r *request) enrollable() (proof approval.Proof, err error) {
	if proof.UnmarshalText([]byte(r.PathValue("proof"))) != nil || proof <= approval.Sum {
		err = refuse(http.StatusNotFound, "only totp and webauthn are enrolled")
	}
	return proof, err
}

// changePerson is for the one in a request's path.
func (s *server) changePerson(r *request, kind string, change func(*person, approval.Proof)) (any, error) {
	proof, err := r.enrollable()
	if err != nil {
		return nil, err
	}
	subject := r.PathValue("subject")
	return nil, s.administer(r.caller, kind, subject+" "+proof.String(), func(st *state) error {
		if st.People[subject] == nil {
			return refuse(http.StatusNotFound, "there is no such person; one who signs in by OIDC is known from their first visit")
		}
		change(st.People[subject], proof)
		return nil
	})
}

func (s *server) invite(r *request) (any, error) {
	return s.changePerson(r, "invited", func(p *person, proof approval.Proof) {
		if p.Invited == nil {
			p.Invited = map[approval.Proof]time.Time{}
		}
		p.Invited[proof] = s.now().Add(invitationTime).UTC()
	})
}

func (s *server) unenrol(r *request) (any, error) {
	return s.changePerson(r, "unenrolled", func(p *person, proof approval.Proof) {
		if delete(p.Invited, proof); proof == approval.TOTP {
			p.TOTP = totpState{}
		} else {
			p.Passkeys = nil
		}
	})
}

func (s *server) beginEnrolment(r *request) (any, error) {
	proof, err := r.enrollable()
	if err == nil {
		err = s.mayEnrol(r.state.People[r.Subject], proof)
	}
	if err != nil {
		return nil, err
	} else if proof == approval.TOTP {
		return s.offerSecret(r)
	}
	return s.offerPasskey(r)
}

func (s *server) finishEnrolment(r *request) (any, error) {
	var a answer
	proof, err := r.enrollable()
	if err == nil {
		err = r.decode(&a)
	}
	if err != nil {
		return nil, err
	}
	return nil, s.administer(r.caller, "enrolled", r.Subject+" "+proof.String(), func(st *state) error {
		who, o := st.People[r.Subject], occasion{r.Subject, "", proof}
		if err := s.mayEnrol(who, proof); err != nil {
			return err
		}
		c, err := s.conclude(o)
		if delete(who.Invited, proof); err != nil {
			return err
		} else if proof == approval.WebAuthn {
			return s.addPasskey(who, c, a.WebAuthn)
		}
		who.TOTP = totpState{Secret: c.secret}
		if err = who.TOTP.take(a.TOTP, s.now()); err != nil {
			s.begin(o, c) // they know the secret, and have only mistyped
		}
		return err
	})
}
