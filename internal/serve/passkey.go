package serve

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/unixagent/ua/guard/approval"
)

func (p *person) WebAuthnID() []byte                         { return p.Handle }
func (p *person) WebAuthnName() string                       { return p.Name }
func (p *person) WebAuthnDisplayName() string                { return p.Name }
func (p *person) WebAuthnCredentials() []webauthn.Credential { return p.Passkeys }

func (s *server) relyingParty() (*webauthn.WebAuthn, error) {
	party, err := webauthn.New(&webauthn.Config{
		RPID: s.url.Hostname(), RPDisplayName: "ua", RPOrigins: []string{s.origin()},
		AuthenticatorSelection: protocol.AuthenticatorSelection{UserVerification: protocol.VerificationRequired},
	})
	if err != nil {
		return nil, refuse(http.StatusConflict, "WebAuthn needs a host's name in serve.url: %v", err)
	}
	return party, nil
}

// challengeByPasskey has the authenticator sign the question's digest, and with it the very command.
func (s *server) challengeByPasskey(r *request, e *entry, result map[string]any) error {
	party, err := s.relyingParty()
	if err != nil {
		return err
	}
	nonce := rand.Text()
	challenge := sha256.Sum256([]byte(nonce + " " + e.ID + " " + e.Digest))
	options, session, err := party.BeginLogin(r.state.People[r.Subject], webauthn.WithChallenge(challenge[:]))
	if err != nil {
		return err
	}
	s.begin(occasion{r.Subject, e.ID, approval.WebAuthn}, ceremony{session: *session})
	result["nonce"], result["webauthn"] = nonce, options.Response
	return nil
}

func (s *server) checkPasskey(r *request, e *entry, assertion []byte) error {
	party, err := s.relyingParty()
	if err != nil {
		return err
	}
	c, err := s.conclude(occasion{r.Subject, e.ID, approval.WebAuthn})
	if err != nil {
		return err
	}
	parsed, err := protocol.ParseCredentialRequestResponseBytes(assertion)
	if err != nil {
		return refuse(http.StatusBadRequest, "that is no WebAuthn assertion: %v", err)
	}
	return s.store.change(func(st *state) error {
		who := st.People[r.Subject]
		if !who.has(approval.WebAuthn) {
			return notEnrolled(approval.WebAuthn)
		}
		used, err := party.ValidateLogin(who, c.session, parsed)
		if err != nil {
			return refuse(http.StatusForbidden, "that is not your passkey's signature on this question: %v", err)
		} else if used.Authenticator.CloneWarning {
			return refuse(http.StatusForbidden, "that passkey's counter has gone back, so it may have been copied; an admin can enrol you afresh")
		}
		who.Passkeys[slices.IndexFunc(who.Passkeys, func(k webauthn.Credential) bool { return bytes.Equal(k.ID, used.ID) })] = *used
		return nil
	})
}

func (s *server) offerPasskey(r *request) (any, error) {
	party, err := s.relyingParty()
	if err != nil {
		return nil, err
	}
	who := r.state.People[r.Subject]
	options, session, err := party.BeginRegistration(who, webauthn.WithExclusions(webauthn.Credentials(who.Passkeys).CredentialDescriptors()))
	if err != nil {
		return nil, err
	}
	s.begin(occasion{r.Subject, "", approval.WebAuthn}, ceremony{session: *session})
	return map[string]any{"webauthn": options.Response}, nil
}

func (s *server) addPasskey(who *person, c ceremony, attestation []byte) error {
	party, err := s.relyingParty()
	if err != nil {
		return err
	}
	parsed, err := protocol.ParseCredentialCreationResponseBytes(attestation)
	if err != nil {
		return refuse(http.StatusBadRequest, "that is no WebAuthn credential: %v", err)
	}
	made, err := party.CreateCredential(who, c.session, parsed)
	if err != nil {
		return refuse(http.StatusForbidden, "that passkey was not made for this enrolment: %v", err)
	}
	who.Passkeys = append(who.Passkeys, *made)
	return nil
}
