package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/credential"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/registry"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// defaultProxyPort lies above the ports that the kernel hands out.
const defaultProxyPort = 61080

// network is a supervisor's way out. It is made when a command first needs it.
type network struct {
	start sync.Once
	proxy *netproxy.Proxy
	busy  sync.WaitGroup // connections that are not logged yet

	mu       sync.Mutex
	resolves *jail.Jail // the one whose name server runs
	opened   []interface{ Close() error }

	publishing sync.Once
	declined   sync.Map // credentials, to which the user has said no
}

func (s *Session) proxyPort() int {
	if s.Config.Sandbox.Network == "none" {
		return 0
	}
	return cmp.Or(s.Config.Sandbox.ProxyPort, defaultProxyPort)
}

func (s *Session) proxy() *netproxy.Proxy {
	s.network.start.Do(func() {
		c := s.Config.Sandbox
		s.network.proxy = netproxy.New(netproxy.Options{
			Denied: c.DeniedDomains, DeniedNetworks: c.DeniedNetworks, Networks: c.AllowedNetworks, Private: c.Network == "full", HostPorts: c.HostPorts,
			PerMinute: c.ConnectionsPerMinute, Burst: c.ConnectionBurst, DomainRates: c.DomainRates,
		})
	})
	return s.network.proxy
}

// serveNames starts the jail's name server, unless it runs or a command has taken its port.
func (s *Session) serveNames() {
	n, j := &s.network, s.jail()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.resolves == j {
		return
	}
	if conn, err := j.ListenForNames(); err == nil {
		n.resolves, n.opened = j, append(n.opened, conn)
		go s.proxy().ServeDNS(conn)
	}
}

// close waits until the last connections are in the log. The jail has ended.
func (n *network) close() {
	n.mu.Lock()
	for _, open := range n.opened {
		open.Close()
	}
	n.mu.Unlock()
	logged := make(chan struct{})
	go func() {
		n.busy.Wait()
		close(logged)
	}()
	select {
	case <-logged:
	case <-time.After(3 * time.Second): // a process hangs in the kernel
	}
}

// trusted is what the user started ua with, read when a command first needs it.
type trusted struct {
	user     *credential.User
	upstream func() func(*url.URL) (*url.URL, error)
	settings func() registry.Settings
}

// trust takes an environment with its secrets. Under `ua run` that is the launch's, and never a call's.
func (s *Session) trust(env []string) {
	isOwn := func(path string) bool {
		return !s.jail().Exposes(path) && (s.toolJail == nil || !s.toolJail.Exposes(path))
	}
	s.trusted = &trusted{user: &credential.User{Home: s.Config.Home, Env: env, IsOwn: isOwn}}
	s.trusted.upstream = sync.OnceValue(func() func(*url.URL) (*url.URL, error) {
		get := func(name string) string {
			return cmp.Or(environ.Get(env, strings.ToLower(name)), environ.Get(env, name))
		}
		return (&httpproxy.Config{
			HTTPProxy: cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")), HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")), NoProxy: get("NO_PROXY"),
		}).ProxyFunc()
	})
	s.trusted.settings = sync.OnceValue(func() registry.Settings {
		settings := registry.Read(s.Config.Home, env, jail.SettingsDir, isOwn)
		if err := s.copySettings(settings.Files); err != nil {
			say(s.remarks, "the jail's package managers do not get your mirrors: "+err.Error())
		}
		return settings
	})
}

func hasProxyPassword(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasSuffix(strings.ToLower(name), "_proxy") && strings.Contains(value, "@")
}

func (s *Session) copySettings(files map[string]string) (err error) {
	for name, text := range files {
		if name != registry.CargoConfig {
			_, failure := s.putSetting(name, text)
			err = cmp.Or(err, failure)
		}
	}
	if _, has := files[registry.MavenSettings]; !has {
		_ = os.Remove(filepath.Join(s.settingsDir(), registry.MavenSettings)) // no variable names it, so an old copy would count
	}
	cache, failure := s.jail().Files().OpenRoot(jail.CacheDir)
	if failure != nil {
		return cmp.Or(err, failure)
	}
	defer cache.Close()
	path, next := filepath.Join(registry.CargoHome, registry.CargoConfig), "next-"+rand.Text()
	if text, has := files[registry.CargoConfig]; has {
		return cmp.Or(err, cache.MkdirAll(registry.CargoHome, 0o700), cache.WriteFile(next, []byte(text), 0o600), cache.Rename(next, path))
	}
	_ = cache.Remove(path) // there is mostly none
	return err
}

func (s *Session) settingsDir() string {
	return filepath.Join(s.stateDir(), filepath.Base(jail.SettingsDir))
}

// putSetting writes a file that every command of the workspace can read and none can change, and returns its path for them.
func (s *Session) putSetting(name, text string) (string, error) {
	path := filepath.Join(s.settingsDir(), name)
	if old, err := os.ReadFile(path); err != nil || string(old) != text {
		next := filepath.Join(s.settingsDir(), "next-"+rand.Text())
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(next, []byte(text), 0o600), os.Rename(next, path)); err != nil {
			return "", err
		}
	}
	return filepath.Join(jail.SettingsDir, name), nil
}

// publish makes ports of the jail's loopback appear on the host's, and returns what went wrong.
func (s *Session) publish() (notices []string) {
	for _, p := range slices.Concat(s.Config.Sandbox.PublishedPorts, s.Publish) {
		if s.mode() == jail.Off {
			break // its servers are the host's already
		}
		l, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(p.Host))
		if err != nil {
			notices = append(notices, fmt.Sprintf("the jail's port %d is not published: %v", p.Jail, err))
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		s.network.opened = append(s.network.opened, l)
		go func() {
			defer cancel()
			for {
				conn, err := l.Accept()
				if errors.Is(err, net.ErrClosed) {
					return
				} else if err != nil {
					time.Sleep(10 * time.Millisecond) // out of descriptors
					continue
				}
				s.network.busy.Go(func() { s.letIn(ctx, conn, p.Jail) })
			}
		}()
	}
	return notices
}

func (s *Session) letIn(ctx context.Context, conn net.Conn, port int) {
	started := time.Now()
	server, err := s.jail().DialLoopback(port)
	if err != nil {
		conn.Close()
		return
	}
	in, out := netproxy.Splice(ctx, conn, server)
	_ = s.record(audit.Event{ // a failure refuses the next command
		Type: audit.Connection, Kind: "inbound", Host: "localhost", Port: port, Verdict: "allowed", Rule: "published_ports",
		BytesSent: &out, BytesReceived: &in, DurationMS: new(time.Since(started).Milliseconds()),
	})
}
