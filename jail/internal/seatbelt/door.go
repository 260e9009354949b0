package seatbelt

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// Door is the one port that a profile opens. Every program on the machine can
// reach it, so a connection counts only with the secret of a command that still runs.
type Door struct {
	listeners []net.Listener
	commands  sync.Map // by secret
}

// OpenDoor takes a port for both IPv4 and IPv6, since a rule cannot tell them apart.
func OpenDoor() (d *Door, err error) {
	for range 10 {
		var first, second net.Listener
		if first, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			break
		}
		d = &Door{listeners: []net.Listener{first}}
		if second, err = net.Listen("tcp6", "[::1]:"+strconv.Itoa(d.Port())); errors.Is(err, syscall.EADDRINUSE) {
			d.Close()
			continue
		} else if err == nil {
			d.listeners = append(d.listeners, second)
		}
		for _, l := range d.listeners {
			go d.accept(l)
		}
		return d, nil
	}
	return nil, err
}

// Port is the door's, on the loopback.
func (d *Door) Port() int { return d.listeners[0].Addr().(*net.TCPAddr).Port }

// Close gives the port up.
func (d *Door) Close() {
	for _, l := range d.listeners {
		l.Close()
	}
}

// Admit returns a proxy's password whose connections go to serve, until it is revoked.
func (d *Door) Admit(serve func(net.Conn)) (secret string, revoke func()) {
	secret = rand.Text()
	d.commands.Store(secret, serve)
	return secret, func() { d.commands.Delete(secret) }
}

func (d *Door) accept(l net.Listener) {
	for {
		if conn, err := l.Accept(); err == nil {
			go d.greet(conn.(*net.TCPConn))
		} else if errors.Is(err, net.ErrClosed) {
			return
		} else {
			time.Sleep(50 * time.Millisecond) // out of descriptors
		}
	}
}

// challenge is what git waits for before it sends a password.
const challenge = "HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"ua\"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

func (d *Door) greet(conn *net.TCPConn) {
	const maxHead, patience = 64 << 10, 10 * time.Second
	var head bytes.Buffer
	_ = conn.SetDeadline(time.Now().Add(patience)) // the read reports a closed one
	if r, err := http.ReadRequest(bufio.NewReader(io.TeeReader(io.LimitReader(conn, maxHead), &head))); err == nil {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		_, secret, _ := r.BasicAuth()
		if serve, known := d.commands.Load(secret); known && conn.SetDeadline(time.Time{}) == nil {
			serve.(func(net.Conn))(replayed{conn, io.MultiReader(&head, conn)})
			return
		}
	}
	_, _ = io.WriteString(conn, challenge) // it is closed either way
	conn.Close()
}

// replayed is a connection that gives what was read from it once more.
type replayed struct {
	net.Conn
	from io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.from.Read(p) }
func (r replayed) CloseWrite() error          { return r.Conn.(*net.TCPConn).CloseWrite() }
