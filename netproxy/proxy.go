// Package netproxy is the only way out of a jail: an HTTP, CONNECT and SOCKS5
// proxy, and tunnels for programs that know no proxy. It trusts nothing that a
// client sends. A name is made canonical and judged before it is resolved; it
// is resolved once, and the address that was checked is the one that is dialled.
package netproxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Options hold for all of a proxy's clients.
type Options struct {
	// Denied and DeniedNetworks outrank everything.
	Denied         []Pattern
	DeniedNetworks []netip.Prefix
	// Networks are the ranges beside the public ones that a permitted client may reach.
	Networks []netip.Prefix
	// Private adds all others but the link-local and metadata addresses.
	Private bool
	// HostPorts, if set, returns the ports of the loopback that any client may reach.
	HostPorts func() []int

	// PerMinute and Burst limit new connections, and DomainRates those to some hosts. Zero is no limit.
	PerMinute, Burst int
	DomainRates      []DomainRate

	// Resolve and Dial are the system's if they are nil.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address string) (net.Conn, error)
}

// Proxy serves the commands of one jail.
type Proxy struct {
	Options
	bounds bounds
	rates  rates
	slots  chan struct{}
	names  names
}

// New returns a proxy, which holds nothing open.
func New(o Options) *Proxy {
	if o.Resolve == nil {
		o.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if o.Dial == nil {
		o.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	return &Proxy{Options: o, bounds: defaultBounds, rates: newRates(o), slots: make(chan struct{}, maxClients)}
}

// Client is one command. Its functions run concurrently.
type Client struct {
	// Permit returns the rule that lets it reach a destination, or else a *Refusal.
	Permit func(context.Context, Destination) (rule string, err error)
	// Upstream returns the user's own proxy for a URL, if there is one. It may be nil.
	Upstream func(*url.URL) (*url.URL, error)
	// Report is told of each connection when it has ended, and of a refusal before the client is.
	Report func(Record)
}

// Refusal is why a connection is not made.
type Refusal struct {
	Rule   string
	Reason string
	// Setting is the config line that would allow it, if one would.
	Setting string
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("%s (rule %s).", r.Reason, r.Rule)
	if r.Setting != "" {
		text += " The user can allow it with " + r.Setting + "."
	}
	return text
}

// Record is one connection, or one attempt.
type Record struct {
	Destination
	Address        string // that was dialled
	Rule           string // that allowed it
	Err            error  // a *Refusal, or why it failed
	Sent, Received int64
	Started        time.Time
}

var errProtocol = &Refusal{Rule: "bad-protocol", Reason: "the proxy speaks only plain HTTP and SOCKS5"}

// Serve serves one connection to the proxy's port, and closes it. When ctx
// ends, what the client has sent is still delivered.
func (p *Proxy) Serve(ctx context.Context, conn net.Conn, c Client) {
	defer conn.Close()
	if !p.takeSlot(Destination{}, c) {
		return
	}
	defer p.freeSlot()
	_ = conn.SetReadDeadline(time.Now().Add(p.bounds.handshake)) // the next read reports a closed one
	in := buffered{conn, bufio.NewReader(conn)}
	switch first, err := in.reader.Peek(1); {
	case err != nil:
	case first[0] == socksVersion:
		p.serveSOCKS(ctx, in, c)
	case first[0] == 4, isTLS(first[0]): // SOCKS4 or TLS, which would wait for a reply
		c.Report(Record{Err: errProtocol, Started: time.Now()})
	default:
		p.serveHTTP(ctx, in, c)
	}
}

// buffered is a connection of which some has been read ahead.
type buffered struct {
	net.Conn
	reader *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.reader.Read(p) }

// destination reads what a client names, and reports what is no destination.
func (p *Proxy) destination(host, port string, c Client) (Destination, error) {
	d, err := parseDestination(host, port)
	if err != nil {
		err = &Refusal{Rule: "bad-destination", Reason: err.Error()}
		c.Report(Record{Err: err, Started: time.Now()})
	}
	return p.names.restore(d), err
}

// connect judges a destination and dials it, or the upstream proxy if there is one.
func (p *Proxy) connect(ctx context.Context, r *Record, c Client, upstream *url.URL) (net.Conn, error) {
	addrs, err := p.admit(ctx, r, c, upstream != nil)
	if err != nil {
		return nil, err
	}
	if upstream != nil {
		r.Address = addressOf(upstream)
		return p.dial(ctx, r.Address, p.bounds.dial)
	}
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() }) // IPv6 is the one that is often broken
	addrs = addrs[:min(len(addrs), maxAddresses)]
	for _, addr := range addrs {
		r.Address = netip.AddrPortFrom(addr, r.Port).String()
		conn, failure := p.dial(ctx, r.Address, p.bounds.dial/time.Duration(len(addrs)))
		if failure == nil {
			return conn, nil
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}

func (p *Proxy) dial(ctx context.Context, address string, limit time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.Dial(ctx, address)
}

// isHostPort tells a port of the host's own loopback that is open to all.
func (p *Proxy) isHostPort(d Destination) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, d.Host) && p.HostPorts != nil && slices.Contains(p.HostPorts(), int(d.Port))
}

func localhost() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

func isLocalhost(name string) bool { return strings.HasSuffix("."+name, ".localhost") }

// admit returns the addresses that a client may dial for a destination.
func (p *Proxy) admit(ctx context.Context, r *Record, c Client, byUpstream bool) (addrs []netip.Addr, err error) {
	if pattern, denied := Match(p.Denied, r.Destination); denied {
		return nil, &Refusal{Rule: "denied_domains", Reason: fmt.Sprintf("it matches %q in sandbox.denied_domains", pattern)}
	} else if p.isHostPort(r.Destination) {
		r.Rule = "host_ports"
		return localhost(), nil
	}
	if addr, ok := r.Addr(); ok {
		addrs = []netip.Addr{addr}
	} else if isLocalhost(r.Host) {
		addrs = localhost()
	}
	// First, so that nobody is asked about what no answer could allow.
	if _, err = p.usable(addrs, r.Port); err != nil {
		return nil, err
	}
	if r.Rule, err = c.Permit(ctx, r.Destination); err != nil {
		return nil, err
	}
	if err := p.rates.wait(ctx, r.Destination); err != nil {
		return nil, err
	}
	if addrs == nil {
		resolving, cancel := context.WithTimeout(ctx, p.bounds.resolve(byUpstream))
		defer cancel()
		// Behind a company's proxy, often only that can resolve a public name.
		if addrs, err = p.Resolve(resolving, r.Host); len(addrs) == 0 && !byUpstream {
			return nil, cmp.Or(err, errors.New("the name has no address"))
		}
	}
	return p.usable(addrs, r.Port)
}

// usable drops the addresses that are refused, and fails if that is all of them.
func (p *Proxy) usable(addrs []netip.Addr, port uint16) (kept []netip.Addr, err error) {
	for _, addr := range addrs {
		addr = addr.Unmap()
		no := p.checkAddress(addr)
		if pattern, denied := Match(p.Denied, Destination{addr.String(), port}); denied {
			no = &Refusal{Rule: "denied_domains", Reason: fmt.Sprintf("its address matches %q in sandbox.denied_domains", pattern)}
		}
		if no == nil {
			kept = append(kept, addr)
		} else if err == nil {
			err = no
		}
	}
	if len(kept) > 0 {
		return kept, nil
	}
	return nil, err
}
