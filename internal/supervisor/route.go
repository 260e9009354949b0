package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// route is one command's way out, for as long as it has a process.
type route struct {
	pass
	c   *command
	s   *Session
	ctx context.Context

	// sockets are the host's, by the path at which this command alone finds them.
	sockets map[string]string
	holds   bool // a token or a password, so it must not talk to a server that a command could have started
	closers []func()

	told         sync.Map
	unanswered   sync.Map // ports of the loopback that it tried
	ungranted    sync.Map // Unix sockets that it tried
	tried        atomic.Int32
	triedSockets atomic.Int32
	refusals     *rate.Limiter
}

// open returns the command's network, and what ends it.
func (r *route) open() (_ jail.Network, end func()) {
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithCancel(context.Background())
	r.refusals = rate.NewLimiter(10, 100) // so that a loop of them cannot fill the disk
	return jail.Network{Divert: r.divert, Resolving: r.s.serveNames, HostSocket: r.hostSocket}, func() {
		cancel()
		r.release()
	}
}

func (r *route) release() {
	for _, closer := range r.closers {
		closer()
	}
}

func (r *route) client() netproxy.Client {
	return netproxy.Client{Permit: r.permit, Upstream: r.s.trusted.upstream(), Report: r.report}
}

func (r *route) hostSocket(path string) string {
	granted := r.grantedSocket(path)
	if granted == "" && r.triedSockets.Add(1) <= maxArgsSeen {
		r.ungranted.Store(path, true)
	}
	return granted
}

func (r *route) grantedSocket(path string) string {
	if socket, given := r.sockets[path]; given || r.c.class == guard.ReadOnly {
		return socket
	}
	for _, socket := range r.s.Config.Sandbox.UnixSockets {
		socket = config.ExpandPath(socket, r.s.Config.Home, r.s.workspace)
		// Where commands can write, a link could lead to any other socket.
		if info, err := os.Lstat(socket); socket == filepath.Clean(path) && err == nil && (info.Mode().Type() == os.ModeSocket || !r.s.jail().Exposes(socket)) {
			return socket
		}
	}
	return ""
}

func (r *route) divert(to netip.AddrPort, jailListens func() bool) (serve func(net.Conn), err error) {
	s, addr := r.s, to.Addr()
	if addr.IsUnspecified() {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	switch d := (netproxy.Destination{Host: addr.String(), Port: to.Port()}); {
	case d.Port == 53 && s.jail().Layers().OnHost() && !jailListens():
		return r.inBackground(func(conn net.Conn) {
			if conn != nil {
				s.proxy().ServeDNSOverTCP(conn)
			}
		}), nil
	case !addr.IsLoopback():
	case int(d.Port) == s.proxyPort():
		return r.inBackground(func(conn net.Conn) {
			if conn != nil {
				s.proxy().Serve(r.ctx, conn, r.client())
			}
		}), nil
	case r.holds && jailListens():
		r.report(netproxy.Record{Destination: d, Err: &netproxy.Refusal{Rule: "credential", Reason: "it holds a credential of yours, and that server runs in the jail"}})
		return nil, unix.EACCES
	// The jail's own servers come first. Where it has none, the host's may be meant.
	case !r.meansHost(d, addr):
		if r.tried.Add(1) <= maxViolations && !jailListens() {
			r.unanswered.Store(d.Port, true)
		}
		return nil, nil
	case jailListens():
		return nil, nil
	}
	to = netip.AddrPortFrom(addr, to.Port())
	carry, err := s.proxy().Direct(r.ctx, to, r.pinnedName(to), r.client())
	switch {
	case err == nil:
		return r.inBackground(carry), nil
	case errors.As(err, new(*netproxy.Refusal)):
		return nil, unix.EACCES
	case errors.Is(err, context.DeadlineExceeded):
		return nil, unix.ETIMEDOUT
	}
	return nil, errors.Join(err, unix.EHOSTUNREACH) // the first errno counts
}

// pinnedName returns the name in /etc/hosts by which an address is allowed, or
// else denied, or "". A program that finds it there asks no name server.
func (r *route) pinnedName(to netip.AddrPort) (denied string) {
	if to.Addr().IsLoopback() {
		return ""
	}
	hosts, _ := os.ReadFile("/etc/hosts") // without it no name is pinned
	for line := range strings.Lines(string(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		} else if addr, _ := netip.ParseAddr(fields[0]); addr.Unmap() != to.Addr().Unmap() {
			continue
		}
		for _, name := range fields[1:] {
			host, err := netproxy.CanonicalHost(name)
			d := netproxy.Destination{Host: host, Port: to.Port()}
			if _, isDenied := netproxy.Match(r.s.Config.Sandbox.DeniedDomains, d); isDenied {
				denied = host
			} else if rule := r.listed(d); err == nil && rule != "" && rule != "full" {
				return host
			}
		}
	}
	return denied
}

// meansHost tells a port of the loopback that the user has named, as the host's.
func (r *route) meansHost(d netproxy.Destination, addr netip.Addr) bool {
	if slices.Contains(r.s.hostPorts(), int(d.Port)) {
		return true
	}
	return r.reach != nothing && (r.isRegistry(d) || r.s.proxy().Admits(addr) && r.listed(d) != "")
}

func (r *route) inBackground(serve func(net.Conn)) func(net.Conn) {
	return func(conn net.Conn) { r.s.network.busy.Go(func() { serve(conn) }) }
}

// report logs a connection. Of one that was refused, or whose name has no
// address, it tells the user too, since many programs swallow a proxy's reply.
func (r *route) report(record netproxy.Record) {
	e := r.c.event(audit.Connection)
	e.Host, e.Port, e.Address, e.Rule, e.Verdict = record.Host, int(record.Port), record.Address, record.Rule, "allowed"
	e.BytesSent, e.BytesReceived = &record.Sent, &record.Received
	if !record.Started.IsZero() {
		e.DurationMS = new(time.Since(record.Started).Milliseconds())
	}
	var message string
	if no, refused := errors.AsType[*netproxy.Refusal](record.Err); refused {
		if v := r.s.server; v != nil && (strings.HasPrefix(no.Setting, "sandbox.allowed_networks") || strings.HasPrefix(no.Setting, "sandbox.host_ports")) {
			no.Setting = "mcp.servers." + v.name + strings.TrimPrefix(no.Setting, "sandbox")
		}
		_ = r.refusals.Wait(r.ctx) // the last ones of a command that has ended need not wait
		e.Type, e.Kind, e.Verdict, e.Rule, e.Reason = audit.Violation, "network", "refused", no.Rule, no.Reason
		if message = fmt.Sprintf("refused to connect %s to %s: %v", quote(r.c.text), record.Destination, no); record.Host == "" {
			message = fmt.Sprintf("refused to connect %s: %v", quote(r.c.text), no)
		}
		if no.Setting != "" {
			message = strings.TrimSuffix(message, ".") + " in " + r.s.Config.File + "."
			e.Remedy = remedyIn(message)
		}
		if no.Rule == "allowed_domains" || no.Rule == "registries" {
			narrowest := r.s.askFor("host", record.Host)
			message, e.Remedy = message+" "+narrowest, narrowest
		}
	} else if record.Err != nil {
		if e.Verdict, e.Reason = "failed", record.Err.Error(); !errors.Is(record.Err, context.Canceled) && !errors.Is(record.Err, unix.ECONNREFUSED) {
			message = fmt.Sprintf("cannot connect %s to %s: %v", quote(r.c.text), record.Destination, record.Err)
		}
	}
	_ = r.s.record(e) // a failure refuses the next command
	if message == "" || r.c.violations.Load() >= maxViolations {
		return
	}
	if _, again := r.told.LoadOrStore(record.Host+" "+e.Rule, true); !again {
		r.c.violations.Add(1)
		r.c.tell(message, false)
	}
}
