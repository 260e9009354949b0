package supervisor

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// publish makes ports of the jail's loopback appear on the host's, and returns what went wrong.
func (s *Session) publish() (notices []string) {
	for _, p := range slices.Concat(s.Config.Sandbox.PublishedPorts, s.Publish) {
		if s.mode() == jail.Off {
			break // its servers are the host's already
		}
		if s.jail().Layers().Seatbelt() {
			return []string{"no port is published: on macOS commands cannot listen"}
		}
		if s.jail().Layers().OnHost() && p.Host == p.Jail {
			continue // likewise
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
			for conn := range accepted(l.Accept) {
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
