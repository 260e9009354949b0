package supervisor

import (
	"cmp"
	"sync"
	"time"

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
			Denied: c.DeniedDomains, DeniedNetworks: c.DeniedNetworks, Networks: c.AllowedNetworks, Private: c.Network == "full", HostPorts: s.hostPorts,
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
	if n.resolves == j || !j.Layers().Namespaces {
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
