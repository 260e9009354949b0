package netproxy

import (
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func (e *exchange) leave() {
	if e.transport != nil {
		e.transport.CloseIdleConnections()
	}
}

func (e *exchange) forward(w http.ResponseWriter, r *http.Request, d Destination) {
	upstream, err := upstreamFor(r.URL.Scheme, d, e.client)
	if err != nil {
		fail(w, d, err)
		return
	}
	if e.transport == nil || e.to != d {
		e.leave()
		e.to, e.transport = d, &http.Transport{
			Proxy: http.ProxyURL(upstream), DisableCompression: true, MaxResponseHeaderBytes: 16 * maxHead, TLSHandshakeTimeout: e.bounds.handshake,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return e.dialFor(ctx, d, upstream) },
		}
	}
	if r.Body != http.NoBody {
		r.Body = pacedBody{r.Body, e.conn, e.bounds.idle}
	}
	var server *metered // unless TLS lies between
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) { server, _ = got.Conn.(*metered) },
	}))
	(&httputil.ReverseProxy{
		Transport: e.transport, BufferPool: &buffers, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(reply *http.Response) error {
			if server == nil || reply.ContentLength < spliceFrom || reply.Body == http.NoBody {
				return nil
			}
			server.splice(r.Context(), w, reply)
			return errSpliced
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if !errors.Is(err, errSpliced) {
				fail(w, d, err)
			}
		},
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Host, request.Out.URL.User, request.Out.URL.RawQuery = d.String(), nil, request.In.URL.RawQuery
			request.Out.Host = strings.TrimSuffix(d.String(), ":"+defaultPort(r.URL.Scheme))
		},
	}).ServeHTTP(w, r)
}

// dialFor returns a connection that reports itself when it is closed.
func (e *exchange) dialFor(dialling context.Context, d Destination, upstream *url.URL) (net.Conn, error) {
	e.servers.Add(1)
	ctx, cancel := context.WithCancel(e.command)
	defer cancel()
	defer context.AfterFunc(dialling, cancel)()
	m := &metered{record: Record{Destination: d, Started: time.Now()}, idle: e.bounds.idle}
	m.report = sync.OnceFunc(func() {
		defer e.servers.Done()
		m.record.Sent, m.record.Received = m.sent.Load(), m.received.Load()
		e.client.Report(m.record)
	})
	if m.Conn, m.record.Err = e.connect(ctx, &m.record, e.client, upstream); m.record.Err != nil {
		m.report()
		return nil, m.record.Err
	}
	return m, nil
}

// metered is a connection to a server that counts its bytes, and fails once none has moved for too long.
type metered struct {
	net.Conn
	record         Record
	report         func()
	idle           time.Duration
	sent, received atomic.Int64
	taken          atomic.Bool // from the transport, by splice
}

// spliceFrom is the size of a body that is worth more than its connection's reuse.
const spliceFrom = 1 << 20

var errSpliced = errors.New("the body was spliced")

// splice sends a reply of known length, and has the kernel copy its body. If
// that falls short, net/http closes the client's connection.
func (m *metered) splice(ctx context.Context, w http.ResponseWriter, reply *http.Response) {
	m.taken.Store(true)
	defer m.report()
	defer m.Conn.Close()
	defer context.AfterFunc(ctx, func() { m.Conn.Close() })()
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	n, err := io.Copy(w, reply.Body) // what the transport has read ahead
	if !errors.Is(err, errSpliced) {
		return
	}
	for left := reply.ContentLength - n; left > 0; left -= n {
		_ = m.SetDeadline(time.Now().Add(m.idle)) // the read reports a closed one
		n, err = io.CopyN(w, m.Conn, min(left, spliceFrom))
		if m.received.Add(n); err != nil {
			return
		}
	}
}

func (m *metered) Read(p []byte) (int, error) {
	if m.taken.Load() {
		return 0, errSpliced
	}
	_ = m.SetDeadline(time.Now().Add(m.idle)) // the read reports a closed one
	n, err := m.Conn.Read(p)
	m.received.Add(int64(n))
	return n, err
}

func (m *metered) Write(p []byte) (int, error) {
	_ = m.SetDeadline(time.Now().Add(m.idle)) // the write reports a closed one
	n, err := m.Conn.Write(p)
	m.sent.Add(int64(n))
	return n, err
}

func (m *metered) Close() error {
	if m.taken.Load() {
		return nil
	}
	defer m.report()
	return m.Conn.Close()
}

// buffers are for the bodies of replies. Large ones halve the time of a download.
var buffers bufferPool

type bufferPool struct{ pool sync.Pool }

const bufferSize = 512 << 10

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
