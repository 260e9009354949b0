package netproxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// tunnel is a connection to a destination that waits for its client.
type tunnel struct {
	bounds
	server net.Conn
	record Record
	report func(Record)
	// anyName is for a program that has found the address by itself.
	anyName bool

	moved      atomic.Int64 // when a byte last did, in Unix nanoseconds
	halfClosed atomic.Bool
}

// Direct connects for a program that has dialled an address by itself, to the
// canonical name behind it if one is known. The caller must call carry, with
// the program's end or with nil.
func (p *Proxy) Direct(ctx context.Context, to netip.AddrPort, name string, c Client) (carry func(net.Conn), err error) {
	d := p.names.restore(Destination{to.Addr().Unmap().WithZone("").String(), to.Port()})
	addr, isAddress := d.Addr()
	if d.Host = cmp.Or(name, d.Host); !p.takeSlot(d, c) {
		return nil, errTooMany
	}
	t, err := p.open(ctx, d, c)
	if err != nil {
		p.freeSlot()
		return nil, err
	}
	t.anyName = isAddress && kindOf(addr) != "" // as from /etc/hosts; no CDN routes by name there
	return func(conn net.Conn) {
		defer p.freeSlot()
		if conn == nil {
			t.close()
			return
		}
		t.carry(ctx, buffered{conn, bufio.NewReader(conn)})
	}, nil
}

// open reports a failure itself.
func (p *Proxy) open(ctx context.Context, d Destination, c Client) (*tunnel, error) {
	t := &tunnel{bounds: p.bounds, record: Record{Destination: d, Started: time.Now()}, report: c.Report}
	upstream, err := upstreamFor("https", d, c)
	if err == nil {
		t.server, err = p.connect(ctx, &t.record, c, upstream)
	}
	if err == nil && upstream != nil {
		t.server, err = p.through(ctx, upstream, t.server, d)
	}
	if t.record.Err = err; err != nil {
		c.Report(t.record)
		return nil, err
	}
	return t, nil
}

func (t *tunnel) close() {
	t.server.Close()
	t.report(t.record)
}

// carry copies both ways until both have finished, and closes both ends.
func (t *tunnel) carry(ctx context.Context, client buffered) {
	finish := sync.OnceFunc(func() {
		client.Close()
		t.server.Close()
	})
	t.moved.Store(time.Now().UnixNano())
	sent, received := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(received)
		if t.pour(client.Conn, t.server, &t.record.Received) != nil {
			finish()
		}
	}()
	// The end of the command is the end of the tunnel, once its last bytes are out.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-sent:
		case <-time.After(t.parting):
		}
		finish()
	})()
	first, err := t.firstBytes(client)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		t.report(Record{Destination: t.record.Destination, Address: t.record.Address, Err: refusal, Started: t.record.Started})
		t.report = func(Record) {}
	} else if err == nil {
		n, _ := t.server.Write(first) // pour meets the same failure
		t.record.Sent = int64(n)
		err = t.pour(t.server, client.Conn, &t.record.Sent)
	}
	if close(sent); err != nil {
		finish()
	}
	<-received
	finish()
	t.close()
}

// firstBytes returns what the client begins with, once it has passed the check of its server name.
func (t *tunnel) firstBytes(client buffered) (first []byte, err error) {
	for t.await(client); ; t.await(client) {
		if first, err = client.reader.Peek(1); !t.mayGoOn(err) {
			break
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, err
	case isTLS(first[0]) && !t.anyName:
		_ = client.SetReadDeadline(time.Now().Add(t.handshake)) // the next read reports a closed one
		first, err = checkServerName(client, t.record.Host)
	default:
		first = nil
	}
	ahead, _ := client.reader.Peek(client.reader.Buffered())
	return append(first, ahead...), err
}

// await sets the time at which a read wakes to look for idleness.
func (t *tunnel) await(conn net.Conn) {
	_ = conn.SetReadDeadline(time.Now().Add(t.bounds.halfClosed / 4)) // the next read reports a closed one
}

// mayGoOn tells a wake-up from an end, and from idleness for too long.
func (t *tunnel) mayGoOn(err error) bool {
	limit := t.idle
	if t.halfClosed.Load() {
		limit = t.bounds.halfClosed
	}
	failure, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, os.ErrDeadlineExceeded) && failure != nil && time.Since(time.Unix(0, t.moved.Load())) < limit
}

// pour copies one way, and passes the end on. Between TCP sockets the kernel does the copying.
func (t *tunnel) pour(to, from net.Conn, count *int64) error {
	for {
		t.await(from)
		stalled := time.Now().Add(t.idle)
		_ = to.SetWriteDeadline(stalled) // the next write reports a closed one
		n, err := io.Copy(to, from)
		if *count += n; n > 0 {
			t.moved.Store(time.Now().UnixNano())
		}
		if err == nil {
			break
		} else if !t.mayGoOn(err) || !time.Now().Before(stalled) { // a write that timed out has lost bytes
			return err
		}
	}
	t.moved.Store(time.Now().UnixNano())
	t.halfClosed.Store(true)
	if half, ok := to.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return io.EOF
}

// Splice joins two connections until both have finished, and closes them.
func Splice(ctx context.Context, client, server net.Conn) (sent, received int64) {
	t := &tunnel{bounds: defaultBounds, server: server, report: func(Record) {}, anyName: true}
	t.carry(ctx, buffered{client, bufio.NewReader(client)})
	return t.record.Sent, t.record.Received
}
