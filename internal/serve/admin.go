package serve

import (
	"net/http"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
)

// administer makes a change only if it is logged.
func (s *server) administer(by caller, kind, what string, edit func(*state) error) error {
	defer func() { // pages show invitations and proofs
		s.desk.mu.Lock()
		defer s.desk.mu.Unlock()
		s.desk.announce()
	}()
	return s.store.change(func(st *state) error {
		if err := edit(st); err != nil {
			return err
		}
		return s.log(audit.Event{Type: audit.Administered, Source: "serve", Kind: kind, Target: what, Approver: by.Subject})
	})
}

func (s *server) listKeys(r *request) (any, error) {
	return map[string]any{"keys": r.state.listKeys()}, nil
}

func (s *server) makeKey(by caller, name string, r role) (key string, err error) {
	err = s.administer(by, "key_added", name+" "+string(r), func(st *state) (err error) {
		key, err = st.addKey(name, r)
		return err
	})
	return key, err
}

func (s *server) addKey(r *request) (any, error) {
	var wish keyListing
	if err := r.decode(&wish); err != nil {
		return nil, err
	}
	key, err := s.makeKey(r.caller, wish.Name, wish.Role)
	return map[string]any{"name": wish.Name, "role": wish.Role, "key": key}, err
}

func (s *server) dropKey(by caller, name string) error {
	return s.administer(by, "key_revoked", name, func(st *state) error { return st.revokeKey(name) })
}

func (s *server) revokeKey(r *request) (any, error) {
	return nil, s.dropKey(r.caller, r.PathValue("name"))
}

func (s *server) listProofs(r *request) (any, error) {
	proofs := map[guard.Class]approval.Proof{}
	for class := range guard.Denied {
		proofs[class] = r.state.Proofs[class]
	}
	return proofs, nil
}

func (s *server) setProof(r *request) (any, error) {
	var class guard.Class
	var wish struct{ Proof *approval.Proof }
	if class.UnmarshalText([]byte(r.PathValue("class"))) != nil || class == guard.Denied {
		return nil, refuse(http.StatusNotFound, "no question has that class")
	} else if err := r.decode(&wish); err != nil {
		return nil, err
	} else if wish.Proof == nil {
		return nil, refuse(http.StatusBadRequest, "name a proof: none, sum, totp or webauthn")
	}
	return nil, s.administer(r.caller, "proof_set", class.String()+" "+wish.Proof.String(), func(st *state) error {
		st.Proofs[class] = *wish.Proof
		return nil
	})
}
