package netproxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// exchange is one client's connection to the HTTP proxy. Its requests come one after the other.
type exchange struct {
	*Proxy
	client  Client
	command context.Context
	conn    buffered

	to        Destination
	transport *http.Transport // keeps the connection to there
	servers   sync.WaitGroup  // connections that have not been reported yet
	hijacked  bool
}

func (p *Proxy) serveHTTP(ctx context.Context, conn buffered, c Client) {
	e := &exchange{Proxy: p, client: c, command: ctx, conn: conn}
	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	server := &http.Server{
		ReadHeaderTimeout: p.bounds.handshake, IdleTimeout: p.bounds.halfClosed, MaxHeaderBytes: maxHead, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if e.hijacked = state == http.StateHijacked; state == http.StateClosed {
				end()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer func() {
				if e.hijacked {
					end()
				}
			}()
			e.handle(w, r)
		}),
	}
	_ = server.Serve(&oneConnection{conn: paced{conn, p.bounds.idle}}) // it returns when it has started on that one
	<-ended
	e.leave()
	e.servers.Wait()
}

// oneConnection is a listener that has only one.
type oneConnection struct {
	conn  net.Conn
	taken bool
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }
func (*oneConnection) Close() error     { return nil }

// paced is a connection whose writes fail if the peer does not read.
type paced struct {
	buffered
	limit time.Duration
}

func (c paced) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.limit)) // the write reports a closed one
	return c.Conn.Write(p)
}

// ReadFrom lets net/http leave a reply's body to the kernel.
func (c paced) ReadFrom(r io.Reader) (int64, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.limit)) // the write reports a closed one
	return io.Copy(c.Conn, r)
}

// pacedBody is a request's body whose reads fail if the client stops sending.
type pacedBody struct {
	io.ReadCloser
	conn  net.Conn
	limit time.Duration
}

func (b pacedBody) Read(p []byte) (int, error) {
	_ = b.conn.SetReadDeadline(time.Now().Add(b.limit)) // net/http clears it at the body's end
	return b.ReadCloser.Read(p)
}

// defaultPort returns "" for a scheme that is not HTTP's.
func defaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443"}[scheme]
}

func (e *exchange) handle(w http.ResponseWriter, r *http.Request) {
	port := cmp.Or(r.URL.Port(), defaultPort(r.URL.Scheme))
	if r.Method != http.MethodConnect && r.URL.Scheme != "http" && r.URL.Scheme != "https" {
		http.Error(w, "ua: this is a proxy, which takes CONNECT or a whole http URL", http.StatusBadRequest)
		return
	}
	switch d, err := e.destination(r.URL.Hostname(), port, e.client); {
	case err != nil:
		fail(w, d, err)
	case r.Method == http.MethodConnect:
		e.tunnel(w, d)
	default:
		e.forward(w, r, d)
	}
}

func fail(w http.ResponseWriter, d Destination, err error) {
	w.Header().Set("Connection", "close")
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		http.Error(w, fmt.Sprintf("ua: refused to connect to %s: %v", d, refusal), http.StatusForbidden)
	} else {
		http.Error(w, fmt.Sprintf("ua: cannot connect to %s: %v", d, err), http.StatusBadGateway)
	}
}

func (e *exchange) tunnel(w http.ResponseWriter, d Destination) {
	t, err := e.open(e.command, d, e.client)
	if err != nil {
		fail(w, d, err)
		return
	}
	_, ahead, err := http.NewResponseController(w).Hijack()
	if err != nil {
		t.close()
		return
	}
	_, _ = io.WriteString(e.conn, "HTTP/1.1 200 Connection established\r\n\r\n") // the next read reports a failure
	t.carry(e.command, e.conn.behind(ahead.Reader))
}

// behind returns the connection with what another reader of it has read ahead put back.
func (b buffered) behind(other *bufio.Reader) buffered {
	first, _ := other.Peek(other.Buffered())
	second, _ := b.reader.Peek(b.reader.Buffered())
	ahead := string(first) + string(second)
	b.reader = bufio.NewReaderSize(io.MultiReader(strings.NewReader(ahead), b.Conn), max(len(ahead), 4096))
	if ahead != "" {
		_, _ = b.reader.Peek(len(ahead)) // from memory
	}
	return b
}
