// Package serve is `ua serve`: supervisors submit questions, and people answer
// them over HTTP. It trusts its config and its state file, and no request. No
// cookie authorises anything, so another site has nothing to ride on. Only the
// companion links it.
package serve

import (
	"crypto/x509"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/loopback"
	"github.com/unixagent/ua/internal/serveapi"
)

//go:embed page openapi.yaml
var files embed.FS

// maxBody holds the largest script that ua judges, with its parts.
const maxBody = 4 << 20

type server struct {
	config.Serve
	url         *url.URL // at which people reach it
	certificate *x509.Certificate
	store       store
	log         func(audit.Event) error
	redact      func(string) (string, []string)
	now         func() time.Time
	localKey    string
	provider    *provider // nil without OIDC
	desk        desk
	ceremonies  ceremonies
}

// request is one to the API, from somebody who may make it.
type request struct {
	*http.Request
	caller
	state *state
	body  []byte
}

// route is one of the API. openapi.yaml describes each.
type route struct {
	pattern string
	roles   []role
	status  int
	serve   func(*server, *request) (any, error)
}

func routes() []route {
	agents, people, admins := []role{agent}, []role{approver, admin}, []role{admin}
	return []route{
		{"GET /api/v1/me", roles, http.StatusOK, (*server).me},
		{"POST /api/v1/questions", agents, http.StatusCreated, (*server).submit},
		{"GET /api/v1/questions/{id}", agents, http.StatusOK, (*server).await},
		{"DELETE /api/v1/questions/{id}", agents, http.StatusOK, (*server).withdraw},
		{"GET /api/v1/questions", people, http.StatusOK, (*server).list},
		{"POST /api/v1/questions/{id}/challenge", people, http.StatusOK, (*server).challenge},
		{"POST /api/v1/questions/{id}/answer", people, http.StatusOK, (*server).answer},
		{"GET /api/v1/history", people, http.StatusOK, (*server).history},
		{"POST /api/v1/me/enrolments/{proof}", people, http.StatusOK, (*server).beginEnrolment},
		{"PUT /api/v1/me/enrolments/{proof}", people, http.StatusNoContent, (*server).finishEnrolment},
		{"GET /api/v1/keys", admins, http.StatusOK, (*server).listKeys},
		{"POST /api/v1/keys", admins, http.StatusCreated, (*server).addKey},
		{"DELETE /api/v1/keys/{name}", admins, http.StatusNoContent, (*server).revokeKey},
		{"GET /api/v1/people", admins, http.StatusOK, (*server).listPeople},
		{"PUT /api/v1/people/{subject}/enrolments/{proof}", admins, http.StatusNoContent, (*server).invite},
		{"DELETE /api/v1/people/{subject}/enrolments/{proof}", admins, http.StatusNoContent, (*server).unenrol},
		{"GET /api/v1/proofs", admins, http.StatusOK, (*server).listProofs},
		{"PUT /api/v1/proofs/{class}", admins, http.StatusNoContent, (*server).setProof},
	}
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, r := range routes() {
		mux.HandleFunc(r.pattern, func(w http.ResponseWriter, incoming *http.Request) {
			result, err := s.dispatch(r, incoming)
			reply(w, r.status, result, err)
		})
	}
	for pattern, name := range map[string]string{"/{$}": "page/index.html", "/app.js": "page/app.js", "/admin.js": "page/admin.js", "/api.js": "page/api.js", "/style.css": "page/style.css", "/openapi.yaml": "openapi.yaml"} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, name) })
	}
	mux.HandleFunc("GET /api/v1/auth", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]bool{"api_key": s.Auth != "oidc", "oidc": s.provider != nil && s.OIDC.ClientID != ""}, nil)
	})
	mux.HandleFunc("GET /login", s.login)
	mux.HandleFunc("GET /callback", s.callback)
	return s.guard(mux)
}

// guard keeps other sites out: by a name that they have pointed here, by their own requests, and by a frame.
func (s *server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	_ = origins.AddTrustedOrigin(s.origin()) // it has been parsed
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; " +
				"frame-ancestors 'none'; require-trusted-types-for 'script'",
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		switch {
		case !loopback.Is(host) && host != s.url.Hostname() && (s.certificate == nil || s.certificate.VerifyHostname(host) != nil):
			reply(w, 0, nil, refuse(http.StatusMisdirectedRequest, "refused a request for the host %.100q (rule serve.url). If that is this server, set serve.url to it", host))
		case origins.Check(r) != nil:
			reply(w, 0, nil, refuse(http.StatusForbidden, "refused a request from another site (rule same-origin). No setting allows it"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *server) origin() string { return s.url.Scheme + "://" + s.url.Host }

func (s *server) dispatch(to route, incoming *http.Request) (_ any, err error) {
	r := &request{Request: incoming}
	if r.state, err = s.store.load(); err != nil {
		return nil, err
	} else if r.caller, err = s.identify(r); err != nil {
		return nil, err
	} else if !slices.Contains(to.roles, r.Role) {
		return nil, refuse(http.StatusForbidden, "the role %s may not do that (rule roles); it takes %v", r.Role, to.roles)
	}
	if r.ContentLength <= maxBody {
		r.body, err = io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	}
	switch kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.ContentLength > maxBody || len(r.body) > maxBody:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d MB", maxBody>>20)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "reading the body: %v", err)
	case len(r.body) > 0 && kind != "application/json":
		return nil, refuse(http.StatusUnsupportedMediaType, "send the body with Content-Type: application/json")
	}
	return to.serve(s, r)
}

func (r *request) decode(into any) error {
	if err := json.Unmarshal(r.body, into); err != nil {
		return refuse(http.StatusBadRequest, "the body is not as openapi.yaml describes it: %.200v", err)
	}
	return nil
}

// patience is how long a request is willing to wait for news.
func (r *request) patience() (time.Duration, error) {
	const longest = 60
	seconds, err := strconv.Atoi(r.URL.Query().Get("wait"))
	if r.URL.Query().Has("wait") && (err != nil || seconds < 0 || seconds > longest) {
		return 0, refuse(http.StatusBadRequest, "wait is a number of seconds, up to %d", longest)
	}
	return time.Duration(seconds) * time.Second, nil
}

// refusal is an error that is the client's.
type refusal struct {
	error
	status int
	retry  time.Duration
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{error: fmt.Errorf(format, args...), status: status}
}

func (r *refusal) until(wait time.Duration) *refusal {
	r.retry = wait.Truncate(time.Second) + time.Second
	r.error = fmt.Errorf("%w; retry in %v", r.error, r.retry)
	return r
}

func reply(w http.ResponseWriter, status int, result any, err error) {
	if no, ok := errors.AsType[*refusal](err); ok {
		if status = no.status; no.retry > 0 {
			w.Header().Set("Retry-After", fmt.Sprint(int(no.retry.Seconds())))
		} else if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
	} else if err != nil {
		status = http.StatusInternalServerError
	}
	if err != nil {
		result = serveapi.Failure{Error: err.Error()}
	} else if status == http.StatusNoContent {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // the client may have gone
}
