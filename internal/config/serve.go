package config

import (
	"errors"
	"net"
	"net/url"
	"slices"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/loopback"
)

// Serve is the [serve] table.
type Serve struct {
	Listen, URL     string
	TLSCert, TLSKey string
	Auth            string
	OIDC            OIDC
}

// OIDC is the provider that `ua serve` believes.
type OIDC struct {
	Issuer, ClientID, Audience string
	Scopes                     []string
	GroupsClaim                string
	AllowedGroups              []string
	Roles                      map[string]string // by group
}

// LocalServer stands for the `ua serve` of this user on this machine.
const LocalServer = "local"

func (c *Config) serveKeys() []key {
	s, o := &c.Serve, &c.Serve.OIDC
	return []key{
		{"approval.server", checked(&c.Approval.Server, func(s string) error {
			if s == LocalServer {
				return nil
			}
			return checkSafeURL(s)
		})},
		{"approval.server_key_file", c.ownFile(&c.Approval.ServerKeyFile)},
		{"approval.server_ca_file", c.ownFile(&c.Approval.ServerCAFile)},
		{"serve.listen", checked(&s.Listen, CheckListen)},
		{"serve.url", checked(&s.URL, checkSafeURL)},
		{"serve.tls_cert", c.ownFile(&s.TLSCert)},
		{"serve.tls_key", c.ownFile(&s.TLSKey)},
		{"serve.auth", oneOf(&s.Auth, "api_key", "oidc", "hybrid")},
		{"serve.oidc.issuer", checked(&o.Issuer, checkSafeURL)},
		{"serve.oidc.client_id", text(&o.ClientID)},
		{"serve.oidc.audience", text(&o.Audience)},
		{"serve.oidc.scopes", list(&o.Scopes, text)},
		{"serve.oidc.groups_claim", text(&o.GroupsClaim)},
		{"serve.oidc.allowed_groups", list(&o.AllowedGroups, text)},
		{"serve.oidc.roles", o.setRoles},
	}
}

func (o *OIDC) setRoles(table *node, name string) error {
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, `a table of groups, such as { "on-call" = "approver" }`)
	}
	o.Roles = nil
	for _, n := range table.children {
		var role string
		if err := oneOf(&role, "agent", "approver", "admin")(n, name+"."+n.name); err != nil {
			return err
		} else if o.Roles == nil {
			o.Roles = map[string]string{}
		}
		o.Roles[n.name] = role
	}
	return nil
}

// CheckListen takes an address to listen on.
func CheckListen(s string) error {
	if _, _, err := net.SplitHostPort(s); err != nil {
		return errors.New("give HOST:PORT, such as 127.0.0.1:8740")
	}
	return nil
}

// checkSafeURL is for one whose answers are believed.
func checkSafeURL(s string) error {
	if err := checkURL(s); err != nil || s == "" {
		return err
	} else if u, _ := url.Parse(s); u.Scheme != "https" && !loopback.Is(u.Hostname()) {
		return errors.New("use https://, since anyone on the way could answer over http://")
	}
	return nil
}

func (p *policy) setProofs(table *node, name string) error {
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, `a table, such as { destructive = "sum" }`)
	}
	for _, n := range table.children {
		var proof string
		class, err := parseClass(n.name, guard.Denied-1)
		if err != nil {
			return n.errorf("%s: %v", name, err)
		} else if err := oneOf(&proof, approval.ProofNames()...)(n, name+"."+n.name); err != nil {
			return err
		}
		p.proofs[class] = max(p.proofs[class], approval.Proof(slices.Index(approval.ProofNames(), proof)))
	}
	return nil
}
