package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/terminal"
)

// provider is the one whose tokens count.
type provider struct {
	client   *http.Client
	verifier *oidc.IDTokenVerifier
	flow     oauth2.Config
}

func (s *server) discover(ctx context.Context) error {
	o, client := s.OIDC, &http.Client{Timeout: 15 * time.Second}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, client), o.Issuer)
	if err != nil {
		return fmt.Errorf("serve.oidc.issuer: %.400s", err.Error())
	}
	s.provider = &provider{
		client:   client,
		verifier: found.Verifier(&oidc.Config{SkipClientIDCheck: true, Now: func() time.Time { return s.now() }}), // verify takes either of two audiences
		flow:     oauth2.Config{ClientID: o.ClientID, ClientSecret: os.Getenv(config.OIDCSecretVariable), Endpoint: found.Endpoint(), RedirectURL: s.origin() + "/callback", Scopes: o.Scopes},
	}
	return nil
}

func (s *server) verify(ctx context.Context, raw string) (*oidc.IDToken, error) {
	token, err := s.provider.verifier.Verify(ctx, raw)
	if err != nil {
		return nil, refuse(http.StatusUnauthorized, "the token is not valid: %.200v", err)
	} else if token.Subject == "" || !slices.ContainsFunc(token.Audience, func(a string) bool { return a != "" && (a == s.OIDC.Audience || a == s.OIDC.ClientID) }) {
		return nil, refuse(http.StatusUnauthorized, "the token is for another audience, or for nobody (rule serve.oidc.audience)")
	}
	return token, nil
}

func (s *server) identifyByToken(r *request, raw string) (c caller, err error) {
	token, err := s.verify(r.Context(), raw)
	if err != nil {
		return c, err
	}
	var claims map[string]any
	_ = token.Claims(&claims) // it has been parsed
	groups := groupsIn(claims, s.OIDC.GroupsClaim)
	if allowed := s.OIDC.AllowedGroups; len(allowed) > 0 && !slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(allowed, g) }) {
		return c, refuse(http.StatusForbidden, "you are in none of the groups that may come here (rule serve.oidc.allowed_groups)")
	}
	i := slices.IndexFunc(roles, func(r role) bool {
		return slices.ContainsFunc(groups, func(g string) bool { return s.OIDC.Roles[g] == string(r) })
	})
	if i < 0 {
		return c, refuse(http.StatusForbidden, "none of the groups in your token's claim %q has a role (rule serve.oidc.roles)", s.OIDC.GroupsClaim)
	}
	email, _ := claims["email"].(string)
	c = caller{"oidc:" + token.Subject, terminal.Escape(cmp.Or(email, token.Subject)), roles[i]}
	if known := r.state.People[c.Subject]; c.Role != agent && (known == nil || known.Name != c.Name) { // so that an admin can invite them
		err = s.store.change(func(st *state) error {
			st.meet(c.Subject, c.Name)
			r.state = st
			return nil
		})
	}
	return c, err
}

// groupsIn takes a claim by its whole name, or else as a path such as realm_access.roles.
func groupsIn(claims map[string]any, name string) (groups []string) {
	value, found := claims[name]
	if first, rest, _ := strings.Cut(name, "."); !found && rest != "" {
		inner, _ := claims[first].(map[string]any)
		return groupsIn(inner, rest)
	}
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if group, ok := item.(string); ok {
			groups = append(groups, group)
		}
	}
	return groups
}

// loginCookie ties a callback to the browser that began the login. It holds the state, which is the nonce too, and the PKCE verifier.
const loginCookie = "ua-login"

func (s *server) login(w http.ResponseWriter, r *http.Request) {
	if s.provider == nil || s.OIDC.ClientID == "" {
		reply(w, 0, nil, refuse(http.StatusNotFound, "signing in needs serve.oidc.client_id"))
		return
	} else if !r.URL.Query().Has("home") { // the cookie must be for the host of the callback
		http.Redirect(w, r, s.origin()+"/login?home", http.StatusSeeOther)
		return
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	http.SetCookie(w, &http.Cookie{Name: loginCookie, Value: state + "." + verifier, Path: "/callback", MaxAge: 600, HttpOnly: true, Secure: s.url.Scheme == "https", SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, s.provider.flow.AuthCodeURL(state, oidc.Nonce(state), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
}

// callback hands the page its token in the fragment, which no server sees.
func (s *server) callback(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: loginCookie, Path: "/callback", MaxAge: -1})
	token, err := s.redeem(r)
	if err != nil {
		reply(w, 0, nil, err)
		return
	}
	http.Redirect(w, r, "/#"+url.Values{"token": {token}}.Encode(), http.StatusSeeOther)
}

func (s *server) redeem(r *http.Request) (string, error) {
	var state, verifier string
	if cookie, err := r.Cookie(loginCookie); err == nil {
		state, verifier, _ = strings.Cut(cookie.Value, ".")
	}
	query := r.URL.Query()
	if s.provider == nil || state == "" || state != query.Get("state") {
		return "", refuse(http.StatusBadRequest, "this browser has not begun that login; start again at /login")
	} else if query.Has("error") {
		return "", refuse(http.StatusUnauthorized, "the provider says: %.100s %.300s", query.Get("error"), query.Get("error_description"))
	}
	tokens, err := s.provider.flow.Exchange(oidc.ClientContext(r.Context(), s.provider.client), query.Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return "", refuse(http.StatusUnauthorized, "the provider gave no token; check serve.oidc.client_id and %s", config.OIDCSecretVariable)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := s.verify(r.Context(), raw)
	if err == nil && token.Nonce != state {
		return "", refuse(http.StatusUnauthorized, "the token is from another login")
	}
	return raw, err
}
