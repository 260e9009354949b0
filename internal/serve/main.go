package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/loopback"
	"github.com/unixagent/ua/internal/serveapi"
)

const defaultPort = "8740"

// owner is whoever runs `ua serve` itself.
var owner = caller{Subject: "local"}

// Main is the companion's job.
func Main([]string) error {
	var call serveapi.Invocation
	if err := companion.Settings(&call); err != nil {
		return err
	}
	c, err := config.Load(call.Config)
	if err != nil {
		return err
	}
	_, _, redactor := secrets.FilterEnv(os.Environ(), c.Env)
	record, err := auditlog.Of(c).Open(redactor.Redact)
	if err != nil {
		return err
	}
	defer record.Close()
	s := newServer(c.Serve, c.DataDir)
	if s.log, s.redact, s.Listen = record.Write, redactor.Redact, cmp.Or(call.Listen, s.Listen); call.Keys != "" {
		return s.manageKeys(call)
	}
	for _, warning := range c.Warnings {
		say("%s", warning)
	}
	s.recall(c.Audit.Path)
	return s.run(c.DataDir)
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "ua: "+format+"\n", args...) }

func newServer(settings config.Serve, dataDir string) *server {
	return &server{Serve: settings, store: storeIn(dataDir), now: time.Now, localKey: newKey(), desk: newDesk(), ceremonies: ceremonies{open: map[occasion]ceremony{}}}
}

func (s *server) run(dataDir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 3 * time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0)}
	l, local, err := s.listen(web)
	if err != nil {
		return err
	}
	defer l.Close()
	if err := s.prepareAuth(ctx); err != nil {
		return err
	}
	if s.Auth != "oidc" {
		announced, err := local.Announce(dataDir)
		if err != nil {
			return err
		}
		defer announced.Close()
		if err := s.makeFirstKey(); err != nil {
			return err
		}
	}
	say("serving questions at %s", s.origin())
	go func() {
		for range time.Tick(250 * time.Millisecond) {
			s.sweep()
		}
	}()
	context.AfterFunc(ctx, func() { web.Close() })
	if web.Handler = s.handler(); s.certificate != nil {
		err = web.ServeTLS(l, "", "")
	} else {
		err = web.Serve(l)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// listen also returns the way to it from this machine.
func (s *server) listen(web *http.Server) (l net.Listener, local serveapi.Client, err error) {
	scheme, address, name := "http", cmp.Or(s.Listen, "127.0.0.1:"+defaultPort), "localhost"
	if s.TLSCert != "" || s.TLSKey != "" {
		pair, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
		if err != nil {
			return nil, local, fmt.Errorf("serve.tls_cert and serve.tls_key: %w", err)
		}
		web.TLSConfig, s.certificate = &tls.Config{Certificates: []tls.Certificate{pair}}, pair.Leaf
		scheme, address = "https", cmp.Or(s.Listen, ":"+defaultPort)
		if i := slices.IndexFunc(pair.Leaf.DNSNames, func(name string) bool { return !strings.Contains(name, "*") }); i >= 0 {
			name = pair.Leaf.DNSNames[i]
		} else if len(pair.Leaf.IPAddresses) > 0 {
			name = pair.Leaf.IPAddresses[0].String()
		}
	} else if host, _, _ := net.SplitHostPort(address); !loopback.Is(host) {
		return nil, local, fmt.Errorf("refusing to listen on %s without TLS, where anyone on the way could answer: set serve.tls_cert and serve.tls_key, or listen on 127.0.0.1", address)
	}
	if l, err = net.Listen("tcp", address); err != nil {
		return nil, local, fmt.Errorf("%w; choose another address with --listen", err)
	}
	_, port, _ := net.SplitHostPort(l.Addr().String())
	if s.url, err = url.Parse(strings.ToLower(cmp.Or(s.URL, scheme+"://"+net.JoinHostPort(name, port)))); err != nil || strings.Trim(s.url.Path, "/") != "" {
		l.Close()
		return nil, local, errors.New("serve.url must be a host with no path, such as https://ua.example.com")
	}
	if local = (serveapi.Client{URL: "http://" + l.Addr().String(), Key: s.localKey}); s.certificate != nil {
		local.URL, local.CAFile = "https://"+net.JoinHostPort(s.hostInCertificate(name), port), s.TLSCert
	}
	return l, local, nil
}

func (s *server) hostInCertificate(otherwise string) string {
	if s.certificate.VerifyHostname(s.url.Hostname()) == nil {
		return s.url.Hostname()
	}
	return otherwise
}

func (s *server) prepareAuth(ctx context.Context) error {
	switch o := s.OIDC; {
	case s.Auth == "api_key" && o.Issuer != "":
		say(`serve.oidc has no effect unless serve.auth is "oidc" or "hybrid"`)
		return nil
	case s.Auth == "api_key":
		return nil
	case o.Issuer == "" || o.ClientID == "" && o.Audience == "" || len(o.Roles) == 0:
		return fmt.Errorf("serve.auth = %q needs oidc.issuer, oidc.roles, and oidc.client_id or oidc.audience", s.Auth)
	}
	return s.discover(ctx)
}

// makeFirstKey lets somebody in. It prints the key only to a terminal, since other output is mostly kept.
func (s *server) makeFirstKey() error {
	st, err := s.store.load()
	if err != nil || s.Auth != "api_key" || slices.ContainsFunc(st.Keys, func(k apiKey) bool { return k.Role != agent }) {
		return err
	} else if !term.IsTerminal(2) || len(st.Keys) > 0 {
		say("nobody can answer yet: make a key with `ua serve keys add NAME --role admin`")
		return nil
	}
	key, err := s.makeKey(owner, "admin", admin)
	if err == nil {
		say("made the admin key %s\nIt is shown only now. To sign in with it, open %s/#token=%[1]s", key, s.origin())
	}
	return err
}

func (s *server) manageKeys(call serveapi.Invocation) error {
	switch call.Keys {
	case "add":
		key, err := s.makeKey(owner, call.Name, role(call.Role))
		if err == nil {
			fmt.Println(key)
		}
		return err
	case "revoke":
		return s.dropKey(owner, call.Name)
	}
	st, err := s.store.load()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if !call.JSON {
		fmt.Fprintln(table, "NAME\tROLE\tCREATED")
	}
	for _, k := range st.listKeys() {
		if call.JSON {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(k))
		} else {
			fmt.Fprintf(table, "%s\t%s\t%s\n", k.Name, k.Role, k.Created.Local().Format(time.DateTime))
		}
	}
	return errors.Join(err, table.Flush())
}
