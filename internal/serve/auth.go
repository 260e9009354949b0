package serve

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

type role string

const (
	agent    role = "agent"
	approver role = "approver"
	admin    role = "admin"
)

// roles are in the order in which groups give them. Whoever is an agent can answer nothing, whatever else they are.
var roles = []role{agent, admin, approver}

// caller is who has made a request.
type caller struct {
	Subject string `json:"subject"` // key:NAME or oidc:SUBJECT
	Name    string `json:"name"`
	Role    role   `json:"role"`
}

// method is how they have shown that.
func (c caller) method() string {
	if strings.HasPrefix(c.Subject, "key:") {
		return "api_key"
	}
	return "oidc"
}

func (s *server) identify(r *request) (caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	switch isKey := strings.HasPrefix(token, keyPrefix); {
	case !strings.EqualFold(scheme, "Bearer") || token == "":
		return caller{}, refuse(http.StatusUnauthorized, "send a key or a token as Authorization: Bearer")
	case !isKey && s.provider != nil:
		return s.identifyByToken(r, token)
	case s.Auth == "oidc":
		return caller{}, refuse(http.StatusUnauthorized, `this server takes no API keys (rule serve.auth); "hybrid" takes both`)
	}
	hash := []byte(hashOf(token))
	if subtle.ConstantTimeCompare(hash, []byte(hashOf(s.localKey))) == 1 {
		return caller{"key:" + localName, localName, agent}, nil
	}
	for _, k := range r.state.Keys {
		if subtle.ConstantTimeCompare(hash, []byte(k.SHA256)) == 1 {
			return caller{"key:" + k.Name, k.Name, k.Role}, nil
		}
	}
	return caller{}, refuse(http.StatusUnauthorized, "that key is unknown or revoked; an admin can make one with `ua serve keys add`")
}
